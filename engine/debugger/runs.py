"""The debugger's runs, numbered as the screen lists them, and going from one to another."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..analysis.memo import memo
from ..compare.results import Results, Standing, results_of
from ..compare.shelf import Kept, Shelf
from ..compare.trial import Trend, Trial, examine, run_trial
from ..errors import CommandError
from ..progress import Progress
from ..recording.edits import Edit
from ..recording.timeline import Run
from .debugger import Debugger
from .experiments import EDITED, edits_label, nearest


class ListedRun(NamedTuple):
    standing: Standing
    make: Callable[[int], Run] | None
    """Its run for a seed, without `edits`. None for the run under the cursor."""
    edits: Sequence[Edit] = ()
    seeds: int = 0
    """0 unless it belongs to the study."""
    kept: Kept | None = None


def entries(shelf: Shelf, run: Run, original: Run) -> tuple[list[ListedRun], Results | None]:
    """The study's, those that were left, the original and the edited one; as far as is known."""
    found, results = [], None
    if study := shelf.study:
        results = results_of(study)
        for standing, each in zip(results.standings, study.plan.contenders):
            found.append(ListedRun(standing, each.make, each.edits, study.seeds))
    for kept in shelf.kept:
        standing = Standing(kept.label, {0: kept.trial or Trial(Trend.of(kept.losses), 0, 0)})
        found.append(ListedRun(standing, partial(_again, kept), kept.edits, kept=kept))
    for live in dict.fromkeys([original, run]):
        trial = memo(live, "trial").get(None) or Trial(Trend.of(live.losses), 0, 0)
        standing = Standing(label_of(shelf, live, original), {0: trial})
        found.append(ListedRun(standing, None if live is run else lambda seed: original))
    return found, results


def _again(kept: Kept, seed: int) -> Run:
    return kept.make()


def label_of(shelf: Shelf, run: Run, original: Run) -> str:
    name = shelf.label_of(original)
    return name if run is original else edits_label(run, name)


def complete(shelf: Shelf, run: Run, original: Run, progress: Progress) -> None:
    """Take the single runs to their ends, for their samples and their faults."""
    for live in original, run:
        if not (known := memo(live, "trial")):
            known[None] = examine(live, (), True, progress)._replace(seconds=0)
    for kept in shelf.kept:
        with suppress(CommandError):
            kept.trial = kept.trial or run_trial(kept.make, kept.edits, (), True, progress)


def switch_to(debugger: Debugger, entry: ListedRun, seed: int) -> None:
    """The cursor keeps its place if it can, and the run that is left stays on the shelf."""
    shelf, left, left_original = debugger.runs, debugger.run, debugger.original
    if entry.make is None:
        return
    is_an_edit = entry.kept and entry.kept.original() is left_original
    run = original = left_original if is_an_edit else entry.make(seed)
    try:
        run = original.edited(entry.edits) if entry.edits else original
        landing = nearest(run, debugger.timeline.in_run(debugger.moment), debugger.progress)
    except BaseException:
        for each in {run, original} - {left_original}:
            each.close()
        raise
    shelf.kept = tuple(each for each in shelf.kept if each is not entry.kept)
    for each in dict.fromkeys([left_original, left]):
        if each is not original:
            label = label_of(shelf, each, left_original)
            shelf.keep(each, left_original, label, unsaved=debugger.is_unsaved(each))
    for each in (original, run) * left.in_background:
        each.start()
    for each in {left, left_original} - {original}:
        each.close()
    if original is not left_original:
        name = entry.standing.label.partition(EDITED)[0] if entry.edits else entry.standing.label
        shelf.opened = original, name + f", seed {seed + 1}" * bool(entry.seeds)
        debugger.selected = None
    debugger.original, debugger.timeline = original, run
    debugger.move_to(landing)
