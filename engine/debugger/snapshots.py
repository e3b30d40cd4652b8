"""From a debugger to a saved moment, and back."""

from pathlib import Path
from typing import NamedTuple

from ..data.dataset import Dataset
from ..data.loading import Source
from ..errors import CommandError, InputError
from ..progress import Progress, silent
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..recording.prompt import Prompt
from ..recording.recipe import Recipe
from ..recording.timeline import Run, Timeline
from ..start import run_from
from ..storage.data_record import find_data, record_of
from ..storage.moments import (
    Cursor,
    Saved,
    SavedBreakpoint,
    SavedPrompt,
    check_against,
    pack_weights,
    read_saved,
    unpack_weights,
)
from ..storage.schema import Damaged, reporting_damage
from ..storage.statements import at_todays_line, statement_at
from .debugger import Debugger


def snapshot(debugger: Debugger, folder: Path) -> Saved:
    """For a file in `folder`."""
    run, timeline, prompt = debugger.run, debugger.timeline, None
    if (recipe := run.recipe) is None:
        raise CommandError("save works on the built-in model, not on a script")
    moment = timeline.in_run(debugger.moment)
    if isinstance(timeline, Prompt):
        prompt = SavedPrompt(timeline.prompt or "", timeline.temperature, debugger.moment.event)
    return Saved(
        data=record_of(recipe.dataset, folder),
        settings=recipe.settings,
        cursor=Cursor(moment.episode.index, moment.phase, moment.event),
        depth=debugger.depth,
        selected=debugger.selected,
        temperature=debugger.temperature,
        prompt=prompt,
        breakpoints=[
            SavedBreakpoint(at.number, at.command, at.enabled, at.hits, statement_at(at.line))
            for at in debugger.breakpoints
        ],
        edits=list(run.edits),
        weights=None if recipe.weights is None else pack_weights(recipe.weights),
        trained_on=recipe.trained_on,
    )


class Opened(NamedTuple):
    path: Path
    saved: Saved
    original: Run


def load(
    path: Path,
    data: Source | Dataset | None = None,
    encoding: str | None = None,
    column: str | int | None = None,
) -> Opened:
    """The quick half of opening: read the file, find its data, and check that they fit."""
    with reporting_damage(path):
        saved = read_saved(path)
        if not isinstance(data, Dataset):
            data = find_data(saved.data, path, data, encoding, column)
        elif data.fingerprint != saved.data.fingerprint:
            data = find_data(saved.data, path)
        weights = None if saved.weights is None else unpack_weights(saved.weights)
        try:
            run = run_from(Recipe(data, saved.settings, weights, saved.trained_on))
        except InputError as error:
            raise Damaged(str(error)) from error
        check_against(saved, run)
    return Opened(path, saved, run)


def restore(opened: Opened, progress: Progress = silent) -> Debugger:
    """The slow half: train up to the cursor."""
    path, saved, original = opened
    debugger, cursor = Debugger(original, progress), saved.cursor
    debugger.timeline = run = original.edited(saved.edits) if saved.edits else original
    debugger.temperature = saved.temperature
    with reporting_damage(path):
        moment = _exactly(run, cursor, progress)
        debugger.move_to(moment)
        try:
            _make_breakpoints(debugger, saved.breakpoints, progress)
            if prompt := saved.prompt:
                debugger.timeline = Prompt(run, moment, prompt.text, prompt.temperature, progress)
                moment = _exactly(
                    debugger.timeline, Cursor(0, Phase.SAMPLE, prompt.event), progress
                )
        except CommandError as error:
            raise Damaged(str(error)) from error
    debugger.move_to(moment, max(0, min(saved.depth, len(moment.stack) - 1)))
    if saved.selected is not None and 0 <= saved.selected < len(moment.episode.graph):
        debugger.selected = saved.selected
    debugger.saved[path.resolve()] = run.edits
    return debugger


def adopt(debugger: Debugger, other: Debugger) -> None:
    """Copy `other`'s run and cursor into `debugger`, since the screen keeps a reference to it."""
    if debugger.run.in_background:
        for run in other.original, other.run:
            run.start()
    debugger.close()
    debugger.timeline, debugger.original = other.timeline, other.original
    debugger.move_to(other.moment, other.depth)
    debugger.selected, debugger.temperature = other.selected, other.temperature
    debugger.breakpoints, debugger.saved = other.breakpoints, other.saved
    debugger.pins = other.pins


def _exactly(timeline: Timeline, cursor: Cursor, progress: Progress) -> Moment:
    episode = timeline.episode(cursor.episode, progress)
    if episode is None or not 1 <= cursor.event <= episode.phases.get(cursor.phase, 0):
        raise Damaged("its cursor is outside the run")
    return Moment(episode, cursor.phase, cursor.event)


def _make_breakpoints(
    debugger: Debugger, breakpoints: list[SavedBreakpoint], progress: Progress
) -> None:
    """Saved files are shared, so only their `break` and `watch` commands are run."""
    for wanted in breakpoints:
        if wanted.command.partition(" ")[0] not in ("break", "watch"):
            raise Damaged(f"{wanted.command!r:.40} isn't a breakpoint")
        if not (0 < wanted.number < 10**18 and 0 <= wanted.hits < 10**18):
            raise Damaged(f"{wanted.command!r:.40} has an impossible number or count of hits")
        debugger.breakpoints.skip_to(wanted.number)
        debugger.execute(at_todays_line(wanted.command, wanted.statement), progress)
        *_, made = debugger.breakpoints
        made.enabled, made.hits = wanted.enabled, wanted.hits
