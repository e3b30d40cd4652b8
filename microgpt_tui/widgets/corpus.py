"""The documents of the run on screen."""

from ..engine.analysis.corpus import Corpus
from .scene import Scene


def corpus_of(scene: Scene) -> Corpus | None:
    """None while it is being indexed. Without the data set, it holds what has been trained on."""
    run = scene.original
    if (docs := run.documents) is not None and (planned := run.num_iterations) is not None:
        found = scene.later("corpus", run, lambda _: Corpus(docs, planned))
    else:
        seen = tuple(run.doc(step) or "" for step in range(len(run.losses)))
        found = scene.later("corpus", seen, lambda _: Corpus(seen, len(seen)))
    return found.value if found.fresh else None
