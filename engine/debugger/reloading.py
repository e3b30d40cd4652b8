"""Running a script again after an edit, with the cursor and the breakpoints on the same code."""

import ast
import os
import warnings
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..data.loading import BUILTIN
from ..errors import CommandError, InputError, MicrogptError, NeedsConsent
from ..progress import Progress
from ..recording.episode import Episode, Phase
from ..recording.moment import Moment
from ..recording.recipe import Invocation
from ..recording.timeline import Run
from ..start import line_in_copy, remember, source_text, write_standalone
from ..storage.presentation import Mark
from .breakpoints.kinds import Breakpoint, Breakpoints, Located
from .breakpoints.locations import LineLocation
from .breakpoints.parse import parse_location
from .breakpoints.validate import validate
from .debugger import Copy, Debugger
from .expressions.phase_events import PhaseEvents
from .moves import Mover, last_moment, moment_at

Line = tuple[str, int]
Follow = Callable[[str, int], Line | None]
"""Where a line of the old run stands in the new one, if it is still there."""


class Reloaded(NamedTuple):
    changed: list[str]
    lost: list[tuple[Breakpoint, str]]
    """Breakpoints that the new code has no place for, each with the reason."""


def make_copy(debugger: Debugger, name: str) -> Copy:
    """Write out the built-in model, with its settings and data, for `reload` to run."""
    recipe = debugger.original.recipe
    assert recipe
    if name:
        path = Path(os.path.expanduser(name))
    else:
        stems = ("my_microgpt" + f"_{n}" * (n > 1) for n in count(1))
        free = (s for s in stems if not any(map(os.path.lexists, (f"{s}.py", f"{s}-data.txt"))))
        path = Path(f"{next(free)}.py")
    is_whole_list = recipe.dataset.source == BUILTIN and not recipe.dataset.holdout
    is_written_in = is_whole_list and not os.path.exists("input.txt")
    write_standalone(path, recipe.settings, None if is_written_in else recipe.dataset.docs)
    return Copy(Invocation(str(path), (), os.getcwd()), source_text(str(path)))


def line_to_edit(debugger: Debugger) -> Line:
    """The cursor's line, in the file as it is now; or else that of a syntax error."""
    how, frame = debugger.invocation, debugger.frame
    assert how
    for file in debugger.changed:
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(source_text(file))
        except (SyntaxError, ValueError) as error:
            return file, getattr(error, "lineno", None) or 1
    file, line = frame.site[:2] if frame else (how.file, 1)
    if debugger.copy:
        file, line = how.file, line_in_copy(file, line)
    old = debugger.files.get(file) or debugger.timeline.source(file)
    try:
        moved = moved_lines(old, source_text(file))
    except InputError:  # let the user see what has become of it
        return file, line
    return file, moved.get(line) or moved.get(max(filter(line.__gt__, moved), default=0), 0) + 1


def reload(debugger: Debugger, even_if_broken: bool) -> Reloaded:
    """If it fails, nothing has changed."""
    how, before, progress = debugger.invocation, debugger.files, debugger.progress
    assert how
    try:
        with debugger.launcher.trying(how) as run:
            crash = Mover(run, -1, progress).edge().episode.crash
            if crash and not (even_if_broken or _begins_broken(debugger.original)):
                raise CommandError(f"{crash} (`reload!` goes to the crash)")
            follow = _follower(debugger, run)
            moment = _same_place(debugger.timeline.in_run(debugger.moment), run, follow, progress)
            new = copy(debugger)
            new.timeline = new.original = run
            new.copy, new.saved, new.breakpoints = None, {}, Breakpoints()
            new.move_to(moment, debugger.depth)
            lost = _carry_breakpoints(debugger, new, follow)
            new.marks = {
                name: _moved_mark(debugger, mark, run, follow)
                for name, mark in debugger.marks.items()
            }
    except MicrogptError as error:
        if not debugger.copy:
            remember(how.file, before[how.file])
        if isinstance(error, NeedsConsent):
            raise
        raise CommandError(f"Not reloaded, so this is still the last good run: {error}") from error
    new.selected = _same_weight(debugger, new)
    numbers = {point.number for point in new.breakpoints}
    new.pins = debugger.pins._replace(hits=tuple(n for n in debugger.pins.hits if n in numbers))
    debugger.runs.keep(debugger.original, debugger.original, "before the reload", overlaid=True)
    debugger.adopt(new)
    changed = [file for file, text in run.files.items() if before.get(file) != text]
    return Reloaded(changed, lost)


def moved_lines(old: str, new: str) -> dict[int, int]:
    """Each line's number after an edit. One that was rewritten goes to the most like it."""
    ours, theirs = ([line.strip() for line in text.split("\n")] for text in (old, new))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    added = {theirs[j]: j for tag, *_, c, d in blocks if tag != "equal" for j in range(c, d)}
    moved: dict[int, int] = {}
    for tag, a, b, c, d in blocks:
        for i in range(a, b):
            if tag == "equal":
                moved[i] = c + i - a
            elif ours[i] in added:
                moved[i] = added[ours[i]]
            elif c < d:
                near = min(c + i - a, d - 1)
                nearby = sorted(range(c, d), key=lambda j: abs(j - near))[:20]
                like = {j: SequenceMatcher(None, ours[i], theirs[j]).ratio() for j in nearby}
                if like[best := max(like, key=like.__getitem__)] > 0.5 or b - a == d - c:
                    moved[i] = best if like[best] > 0.5 else near
    return {i + 1: j + 1 for i, j in moved.items()}


def _begins_broken(run: Run) -> bool:
    first = run.episode(0)
    return bool(first and first.crash)


def _follower(debugger: Debugger, run: Run) -> Follow:
    made, before = debugger.copy, debugger.files
    maps: Mapping[str, dict[int, int]] = {
        file: moved_lines(before[file], text) for file, text in run.files.items() if file in before
    }

    def follow(file: str, line: int) -> Line | None:
        if made:
            file, line = made.invocation.file, line_in_copy(file, line)
        found = maps[file].get(line) if file in maps else line
        return (file, found) if found else None

    return follow


def _same_place(old: Moment, run: Run, follow: Follow, progress: Progress) -> Moment:
    """As far through the events of the same lines, in the same iteration or sample."""
    number, phase = old.episode.number, old.phase
    index = run.index_of(number, old.episode.is_sample, progress)
    if index is None or (episode := run.episode(index, progress)) is None:
        return Mover(run, 1, progress).edge()
    if phase not in episode.phases or (episode.crash and not episode.update):
        return last_moment(episode)
    ours: Ints = np.arange(old.events) + 1
    theirs: Ints = np.arange(episode.phases[phase]) + 1
    if phase is not Phase.ADAM and 1 < old.event < old.events:
        for frame in old.stack:
            there = follow(*frame.site[:2])
            these = np.intersect1d(ours, _events_on(old.episode, phase, frame.site[:2]), True)
            if there and old.event in these:
                those = np.intersect1d(theirs, _events_on(episode, phase, there), True)
                ours, theirs = (these, those) if len(those) else (ours, theirs)
    place = np.searchsorted(ours, old.event) * (len(theirs) - 1) // max(1, len(ours) - 1)
    return Moment(episode, phase, int(theirs[place]))


def _moved_mark(debugger: Debugger, mark: Mark, run: Run, follow: Follow) -> Mark:
    old = moment_at(debugger.run, mark.episode, mark.phase, mark.event, debugger.progress)
    if old is None:
        return mark
    now = _same_place(old, run, follow, debugger.progress)
    return replace(mark, episode=now.episode.index, phase=now.phase, event=now.event, selected=None)


def _events_on(episode: Episode, phase: Phase, line: Line) -> Ints:
    return LineLocation("", *line).events(PhaseEvents(episode, phase), every=True)


def _same_weight(old: Debugger, new: Debugger) -> int | None:
    ours, theirs = old.moment.episode.parameters, new.moment.episode.parameters
    if (node := old.selected) is None or node >= ours.count:
        return None
    name, indices = ours.locate(node)
    is_there = name in theirs and theirs[name].shape == ours[name].shape
    return int(theirs[name][tuple(indices)]) if is_there else None


def _carry_breakpoints(
    old: Debugger, new: Debugger, follow: Follow
) -> list[tuple[Breakpoint, str]]:
    lost = []
    for point in old.breakpoints:
        new.breakpoints.skip_to(point.number)
        try:
            if isinstance(point, Located) and point.file and point.line:
                if not (there := follow(point.file, point.line)):
                    raise CommandError("its line is gone")
                place = parse_location(new, "{}:{}".format(*there))
                if point.condition:
                    validate(new, point.condition, True, place)
                new.breakpoints.add(Located(point.condition, place=place))
            else:
                new.execute(point.command, old.progress)
        except NeedsConsent:
            raise
        except CommandError as error:
            lost.append((point, str(error)))
            new.breakpoints.skip_to(point.number + 1)
        for made in new.breakpoints:
            if made.number == point.number:
                made.enabled = point.enabled
    return lost
