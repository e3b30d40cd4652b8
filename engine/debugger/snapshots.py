"""From a debugger to a saved moment, and back."""

import shlex
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..data.dataset import Dataset
from ..data.holdout import hold_out
from ..data.loading import Source
from ..errors import CommandError, InputError, NeedsConsent
from ..progress import Progress, silent
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..recording.prompt import Prompt, check_text
from ..recording.recipe import Invocation, Recipe
from ..recording.timeline import Run, Timeline
from ..start import Launcher, run_from, shown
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
from ..storage.presentation import LONGEST_NOTE, MOST_MARKS, Presentation
from ..storage.schema import Damaged, reporting_damage
from ..storage.script_record import check_repeats, find_script, script_record
from ..storage.statements import at_todays_line, statement_at
from ..text import visible
from .debugger import Debugger
from .expressions.syntax import Expression
from .marks import check_name, in_order
from .moves import moment_at
from .pins import MOST_DISPLAYS, Pins


def snapshot(debugger: Debugger, folder: Path) -> Saved:
    """For a file in `folder`."""
    run, timeline, prompt = debugger.run, debugger.timeline, None
    recipe, moment = run.recipe, timeline.in_run(debugger.moment)
    iteration = run.trained(moment) if moment.episode.is_sample else moment.episode.number
    if isinstance(timeline, Prompt):
        prompt = SavedPrompt(timeline.prompt, timeline.temperature, debugger.moment.event)
    return Saved(
        data=record_of(recipe.dataset.whole, folder) if recipe else None,
        settings=recipe.settings if recipe else None,
        script=None if recipe else script_record(debugger.original, iteration, folder),
        holdout=recipe.dataset.holdout.share if recipe and recipe.dataset.holdout else 0,
        cursor=Cursor(moment.episode.index, moment.phase, moment.event),
        depth=debugger.depth,
        selected=debugger.selected,
        temperature=debugger.temperature,
        cut=debugger.cut,
        prompt=prompt,
        breakpoints=[
            SavedBreakpoint(
                at.number,
                at.command,
                at.enabled,
                at.hits,
                statement_at(at.line) if recipe else None,
            )
            for at in debugger.breakpoints
        ],
        edits=list(run.edits),
        weights=pack_weights(recipe.weights) if recipe and recipe.weights is not None else None,
        trained_on=recipe.trained_on if recipe else None,
        presentation=Presentation(
            look=debugger.look,
            grain=debugger.grain,
            note=debugger.note,
            marks=list(debugger.marks.values()),
            displays=list(debugger.pins.displays),
            pinned_text=debugger.pins.prompt,
            plot=debugger.pins.plot,
            hits=list(debugger.pins.hits),
        ),
    )


class Opened(NamedTuple):
    path: Path
    saved: Saved
    original: Run | Invocation
    """A script isn't started until the user agrees."""

    @property
    def title(self) -> str:
        made = self.original
        return made.title if isinstance(made, Run) else Path(made.script).name


def load(
    path: Path,
    data: Source | Dataset | None = None,
    encoding: str | None = None,
    column: str | int | None = None,
    script: str | None = None,
) -> Opened:
    """The quick half of opening: read the file, and find the data or script that fits it."""
    with reporting_damage(path):
        saved = read_saved(path)
        if saved.script:
            if (data and not isinstance(data, Dataset)) or encoding or column is not None:
                raise InputError(f"{path} was saved on a script, which reads its own data")
            return Opened(path, saved, find_script(saved.script, path, script))
        if script:
            raise InputError(f"{path} was saved on the built-in model, not on a script")
        assert saved.data and saved.settings
        if not isinstance(data, Dataset):
            data = find_data(saved.data, path, data, encoding, column)
        elif data.whole.fingerprint != saved.data.fingerprint:
            data = find_data(saved.data, path)
        weights = None if saved.weights is None else unpack_weights(saved.weights)
        try:
            run = run_from(
                Recipe(hold_out(data, saved.holdout), saved.settings, weights, saved.trained_on)
            )
        except InputError as error:
            raise Damaged(str(error)) from error
        check_against(saved, run)
    return Opened(path, saved, run)


def restore(
    opened: Opened, progress: Progress = silent, launcher: Launcher | None = None
) -> Debugger:
    """The slow half: train up to the cursor. It can be called again after a NeedsConsent."""
    (path, saved, made), launcher = opened, launcher or Launcher()
    if isinstance(made, Run):
        return _restore(path, saved, made, launcher, progress)
    assert saved.script
    _need_consent(opened, made, launcher)
    with launcher.trying(made) as original:
        with reporting_damage(path):
            check_against(saved, original, progress)
        check_repeats(saved.script, path, original, progress)
        return _restore(path, saved, original, launcher, progress)


def _need_consent(opened: Opened, how: Invocation, launcher: Launcher) -> None:
    record = opened.saved.script
    assert record
    code = how.file, how.arguments, how.folder, record.sha256, *record.modules
    if not (launcher.run_saved or code in launcher.agreed):
        line = visible(shlex.join(["python", shown(how.file), *how.arguments]))
        fact = f"opening {opened.path} runs `{line}`, with your permissions"
        raise NeedsConsent(
            f"{fact}; --run-script, or run_script=True in Python, allows that",
            f"O{fact[1:]}. Run it only if you trust that code. Go ahead?",
            partial(launcher.agreed.add, code),
        )


def _restore(
    path: Path, saved: Saved, original: Run, launcher: Launcher, progress: Progress
) -> Debugger:
    debugger = Debugger(original, progress, launcher)
    try:
        debugger.timeline = original.edited(saved.edits) if saved.edits else original
        _put_back(debugger, path, saved, progress)
    except BaseException:
        if debugger.run is not original:
            debugger.run.close()
        raise
    return debugger


def _put_back(debugger: Debugger, path: Path, saved: Saved, progress: Progress) -> None:
    run, cursor = debugger.run, saved.cursor
    debugger.temperature, debugger.cut = saved.temperature, saved.cut
    with reporting_damage(path):
        moment = _exactly(run, cursor, progress)
        debugger.move_to(moment)
        try:
            _make_breakpoints(debugger, saved.breakpoints, progress)
            if saved.presentation:
                _present(debugger, path, saved.presentation)
            if prompt := saved.prompt:
                debugger.timeline = Prompt(
                    run, moment, prompt.text, prompt.temperature, progress, saved.cut
                )
                moment = _exactly(
                    debugger.timeline, Cursor(0, Phase.SAMPLE, prompt.event), progress
                )
        except CommandError as error:
            raise Damaged(str(error)) from error
    debugger.move_to(moment, saved.depth)
    if saved.selected is not None and 0 <= saved.selected < len(moment.episode.graph):
        debugger.selected = saved.selected
    debugger.saved[path.resolve()] = run.edits


def _present(debugger: Debugger, path: Path, shown: Presentation) -> None:
    if len(shown.marks) > MOST_MARKS or len(shown.displays) > MOST_DISPLAYS:
        raise Damaged("it has too many marks or displays")
    if len(shown.note) > LONGEST_NOTE:
        raise Damaged("its note is too long")
    for mark in shown.marks:
        check_name(mark.name)
    for text in *shown.displays, *filter(None, [shown.plot]):
        Expression(text)
    if shown.pinned_text is not None:
        check_text(debugger.run, shown.pinned_text)
    debugger.look, debugger.grain, debugger.note = shown.look, shown.grain, shown.note
    debugger.marks = {mark.name: mark for mark in shown.marks}
    debugger.pins = Pins(tuple(shown.displays), shown.pinned_text, shown.plot, tuple(shown.hits))
    if shown.note:
        debugger.run.notice = f"The note in {path.name} says: {shown.note}"
        if names := [mark.name for mark in in_order(debugger)]:
            debugger.run.notice += f"\n\nIts marks, which ' goes through: {', '.join(names)}"


def _exactly(timeline: Timeline, cursor: Cursor, progress: Progress) -> Moment:
    if moment := moment_at(timeline, cursor.episode, cursor.phase, cursor.event, progress):
        return moment
    raise Damaged("its cursor is outside the run")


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
