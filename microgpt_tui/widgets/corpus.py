"""The documents of the run on screen, as panels get at them."""

from ..engine.analysis.corpus import Corpus
from .scene import Scene


def corpus_of(scene: Scene) -> Corpus | None:
    """None while it is being indexed. Of a script, only what it has trained on is known."""
    if run := scene.run:
        job = run.job
        found = scene.later("corpus", job, lambda _: Corpus(job.docs, job.settings.num_steps))
    else:
        docs = tuple(
            doc or "" for doc in map(scene.timeline.run.doc, range(len(scene.timeline.losses)))
        )
        found = scene.later("corpus", docs, lambda _: Corpus(docs, len(docs)))
    return found.value if found.fresh else None
