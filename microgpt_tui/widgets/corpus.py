"""The documents of the run on screen."""

from collections.abc import Sequence

from ..engine.analysis.corpus import Corpus
from ..engine.recording.timeline import Run
from .scene import Scene


def corpus_of(scene: Scene) -> Corpus | None:
    """None while it is being indexed. Unless the run is known to go round its data set in order,
    it holds only what has been trained on."""
    run = scene.original
    if (docs := run.documents) and (planned := run.num_iterations) and _reads_in_order(run, docs):
        holdout, planned = (
            run.recipe and run.recipe.dataset.holdout,
            scene.run.num_iterations or planned,
        )
        aside = holdout.docs if holdout else ()
        found = scene.later("corpus", (run, planned), lambda _: Corpus(docs, planned, aside))
    else:
        seen = tuple(run.doc(step) or "" for step in range(len(run.losses)))
        found = scene.later("corpus", seen, lambda _: Corpus(seen, len(seen)))
    return found.current


def is_whole(corpus: Corpus, scene: Scene) -> bool:
    return corpus.docs is scene.original.documents


def _reads_in_order(run: Run, docs: Sequence[str]) -> bool:
    """Judged by the first and the latest iterations."""
    steps = range(len(run.losses))
    return all(run.doc(step) == docs[step % len(docs)] for step in (*steps[:8], *steps[-8:]))
