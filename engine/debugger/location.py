"""Saying where the cursor is."""

from typing import Any

from ..recording.cells import line_fields, line_label, line_words
from ..recording.labels import label
from ..recording.moment import Moment
from .command import Result
from .debugger import Debugger
from .moves import place_words
from .pins import displayed


def place_in_run(moment: Moment) -> str:
    """Such as `iteration 2, forward 17/62,457`."""
    episode, count = moment.episode, f"{moment.event:,}/{moment.events:,}"
    if episode.is_prompt:
        return f"prompt, event {count}"
    step = "event" if episode.is_sample else moment.phase
    return f"{episode.kind} {episode.number}, {step} {count}"


def goto_command(moment: Moment) -> str:
    """The command that comes back to a moment."""
    if moment.episode.is_prompt:
        return f"goto prompt {moment.event}"
    return f"goto {place_words(moment.episode.number, moment.phase, moment.event)}"


def line_text(moment: Moment) -> str:
    frame = moment.stack[-1] if moment.stack else None
    return f"{line_words(*frame.site[:2])} in {frame.function}" if frame else "no line"


def where(debugger: Debugger, stop: str | None = None, note: str = "") -> Result:
    """What every move gives back. `stop` says why it ended here, and `note` says it to people."""
    moment = debugger.moment
    episode, node, stack = moment.episode, moment.node, moment.stack
    what = "draw" if node is None else label(episode, node)
    data: dict[str, Any] = {
        "phase": str(moment.phase),
        "event": moment.event,
        "events": moment.events,
        episode.kind: episode.number,
        **(line_fields(*stack[-1].site[:2]) if stack else {"line": None}),
        "stack": [{"function": frame.function, **line_fields(*frame.site[:2])} for frame in stack],
        "position": moment.position,
        "node": node,
        "name": what,
    }
    calls = " › ".join(f"{frame.function}:{line_label(*frame.site[:2])}" for frame in stack)
    text = f"{place_in_run(moment)}  {calls}  {what}"
    if episode.is_prompt:
        text += f"  (with the weights at {place_in_run(debugger.timeline.in_run(moment))})"
    if shown := displayed(debugger, debugger.pins):
        data["displays"] = [each._asdict() for each in shown]
        text += "".join(f"  │ {each.text}" for each in shown)
    if moment.fault:
        data["fault"] = moment.fault.message
        note = f"fault: {moment.fault.message}"
        stop = stop and ("fault" if stop == "end" else stop)
    if notice := debugger.timeline.notice:
        data["notice"], debugger.timeline.notice = notice, ""
        note = f"{notice} {note}".strip()
    if stop:
        data["stop"] = stop
    return Result(data, f"{text}\n{note}" if note else text, routine=not note)


def at_edge(debugger: Debugger, way: int) -> Result:
    """What a move gives back when it can go no further."""
    edge = "end" if way > 0 else "start"
    if debugger.timeline.prompt is None:
        return where(debugger, edge, f"This is the {edge} of the run.")
    return where(debugger, edge, f"This is the {edge} of your prompt; `prompt` alone leaves it.")
