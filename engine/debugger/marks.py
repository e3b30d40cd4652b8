"""Marks: moments that the user has named, each with the screen as it was."""

import re

from ..errors import CommandError
from ..recording.episode import Phase
from ..recording.moment import Moment
from ..recording.timeline import Timeline
from ..storage.presentation import MOST_MARKS, Mark
from .command import Result, did_you_mean
from .debugger import Debugger
from .location import where
from .moves import moment_at

PLACE = re.compile(r"(start|end|sample|prompt|mark|[\d,_]+)( .*)?")
"""What `goto` takes for something else."""


def add_mark(debugger: Debugger, name: str) -> None:
    """A name that is in use moves here."""
    check_name(name)
    if len(debugger.marks.keys() | {name}) > MOST_MARKS:
        raise CommandError(f"there can be {MOST_MARKS} marks: unmark one first")
    moment = debugger.timeline.in_run(debugger.moment)
    debugger.marks[name] = Mark(
        name=name,
        episode=moment.episode.index,
        phase=moment.phase,
        event=moment.event,
        prompt=debugger.timeline.prompt,
        prompt_event=debugger.moment.event * debugger.moment.episode.is_prompt,
        selected=debugger.selected,
        grain=debugger.grain,
        look=debugger.look,
    )
    debugger.last_mark = name


def check_name(name: str) -> None:
    if not (0 < len(name) <= 40 and name.isprintable() and name == name.strip()):
        raise CommandError("a mark's name is up to 40 visible characters")
    if PLACE.fullmatch(name):
        raise CommandError(f"`goto {name}` already means something: give the mark another name")


def find_mark(debugger: Debugger, name: str) -> Mark:
    if name not in debugger.marks:
        hint = did_you_mean(name, debugger.marks) or "; `mark` lists them"
        raise CommandError(f"no mark {name!r:.40}{hint}")
    return debugger.marks[name]


def in_order(debugger: Debugger) -> list[Mark]:
    return sorted(debugger.marks.values(), key=lambda mark: mark.key)


def neighbour(debugger: Debugger, way: int) -> Mark:
    """Marks on one event take their turns in the order that they were made."""
    if not (marks := in_order(debugger)[::way]):
        raise CommandError("there are no marks: `mark NAME` makes one")
    here = debugger.timeline.in_run(debugger.moment).key
    last = debugger.marks.get(debugger.last_mark)
    if last and last.key == here:
        return marks[(marks.index(last) + 1) % len(marks)]
    ahead = (each for each in marks if (each.key >= here if way > 0 else each.key <= here))
    return next(ahead, marks[0])


def visit_mark(debugger: Debugger, mark: Mark) -> Result:
    timeline: Timeline = debugger.run
    moment = moment_at(timeline, mark.episode, mark.phase, mark.event, debugger.progress)
    if moment is None:
        raise CommandError(f"this run no longer reaches the mark {mark.name}")
    if mark.prompt is not None:
        timeline = opened = debugger.prompted(moment, mark.prompt)
        event = max(1, min(mark.prompt_event, opened.only.phases[Phase.SAMPLE]))
        moment = Moment(opened.only, Phase.SAMPLE, event)
    debugger.timeline = timeline
    debugger.move_to(moment)
    exists = mark.selected is not None and 0 <= mark.selected < len(moment.episode.graph)
    debugger.selected = mark.selected if exists else None
    debugger.grain, debugger.look, debugger.last_mark = mark.grain, mark.look, mark.name
    marks = in_order(debugger)
    arrival = where(debugger, note=f"Mark {marks.index(mark) + 1} of {len(marks)}: {mark.name}")
    return Result(arrival.data | {"mark": mark.name}, arrival.text)
