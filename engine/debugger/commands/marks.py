"""Named moments to move between, and a note to go with a saved moment."""

from ...errors import CommandError
from ...recording.episode import Phase
from ...storage.presentation import LONGEST_NOTE, Mark
from ..command import Result, command, unquoted
from ..debugger import Debugger
from ..marks import add_mark, find_mark, in_order, neighbour, visit_mark


@command("mark [NAME]", "name this moment, so that `goto NAME` comes back; alone, list the marks")
def mark(debugger: Debugger, text: str) -> Result:
    if name := unquoted(text):
        add_mark(debugger, name)
    listed = [
        {"name": each.name, "episode": each.episode, "phase": str(each.phase), "event": each.event}
        for each in in_order(debugger)
    ]
    if name:
        return Result({"mark": name, "marks": listed}, f"Marked {name}: `goto {name}` comes back")
    lines = [f"{each.name}: {_place(debugger, each)}" for each in in_order(debugger)]
    return Result({"marks": listed}, "\n".join(lines) or "there are no marks")


def _place(debugger: Debugger, mark: Mark) -> str:
    samples = len(debugger.run.samples_before(mark.episode))
    place = f"iteration {mark.episode - samples + 1}, {mark.phase} {mark.event:,}"
    place = f"sample {samples + 1}, event {mark.event:,}" if mark.phase is Phase.SAMPLE else place
    return place if mark.prompt is None else f"{place}, prompt {mark.prompt!r}"


@command("unmark NAME", "forget a mark")
def unmark(debugger: Debugger, text: str) -> Result:
    name = find_mark(debugger, unquoted(text)).name
    del debugger.marks[name]
    return Result({"unmarked": name}, f"Forgot the mark {name}")


@command("next-mark", "go to the next mark; after the last comes the first")
def next_mark(debugger: Debugger, text: str) -> Result:
    return visit_mark(debugger, neighbour(debugger, 1))


@command("previous-mark", "go to the mark before")
def previous_mark(debugger: Debugger, text: str) -> Result:
    return visit_mark(debugger, neighbour(debugger, -1))


@command("note [TEXT]", "set what a saved moment says when it is opened; alone, show it")
def note(debugger: Debugger, text: str) -> Result:
    if len(text) > LONGEST_NOTE:
        raise CommandError(f"a note can have at most {LONGEST_NOTE:,} characters")
    if text:
        debugger.note = unquoted(text)
    said = f"Note: {debugger.note}" if debugger.note else "there is no note"
    return Result({"note": debugger.note}, said)
