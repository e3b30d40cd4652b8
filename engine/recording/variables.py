"""What the program's variables hold at a moment."""

from bisect import bisect_right

from .episode import Episode, Phase
from .moment import Frame, Moment
from .nodes import Nodes
from .trace import Binding, Marks, Trace


def variables(moment: Moment, frame: Frame) -> dict[str, object]:
    """A frame's variables, oldest first: Nodes, or plain numbers, strings and tuples.

    What the running line is building is included, so that it can be watched filling up.
    """
    episode = moment.episode
    if frame.call is None:
        update = episode.update
        if update is None or update.working is None or moment.node is None:
            return {}
        return dict(update.working(moment.node))
    call = episode.trace.calls[frame.call]
    visit = call.visit_of(moment.mark)
    latest: dict[str, Binding] = {}
    for binding in call.bindings[: bisect_right(call.bindings, visit, key=lambda b: b.visit)]:
        if _in_view(moment, frame.call, binding):
            latest.pop(binding.name, None)
            latest[binding.name] = binding
    return {name: bound_value(moment, binding) for name, binding in latest.items()}


def lookup(moment: Moment, name: str, depth: int = 0) -> object:
    """A variable of the frame `depth` calls out from the innermost, or else of its callers.

    Failing those, the last value that the name had in a call that has returned. None if it has
    had none yet, and KeyError if it never will.
    """
    if moment.phase is Phase.ADAM and name in (working := variables(moment, moment.stack[-1])):
        return working[name]
    binding = binding_of(moment, name, depth)
    return binding and bound_value(moment, binding)


def binding_of(moment: Moment, name: str, depth: int = 0) -> Binding | None:
    """The traced binding that `lookup` reads."""
    trace, mark = moment.episode.trace, moment.mark
    history = trace.history[name]
    begun = [(i, b) for i, b in reversed(history) if trace.calls[i].starts[b.visit] <= mark]
    for frame in moment.stack[::-1][depth:] if moment.phase is not Phase.ADAM else ():
        for index, binding in begun:
            if index == frame.call and _in_view(moment, index, binding):
                return binding
    for index, binding in begun:
        if _in_view(moment, index, binding):
            value = bound_value(moment, binding)
            if not (isinstance(value, Nodes) and (value.flat < 0).any()):
                return binding
    return None


def is_skipped(episode: Episode, index: int, binding: Binding) -> bool:
    """Whether the trace has this binding of call `index` only for longer episodes."""
    return bool(episode.skipped) and (
        root_visit(episode.trace, index, binding.visit) in episode.skipped
    )


def root_visit(trace: Trace, index: int, visit: int) -> int:
    """The visit of the outermost call during which call `index` makes this visit."""
    call = outermost = trace.calls[index]
    while outermost.parent >= 0:
        outermost = trace.calls[outermost.parent]
    return visit if outermost is call else outermost.visit_of(call.starts[0])


def _in_view(moment: Moment, index: int, binding: Binding) -> bool:
    episode = moment.episode
    call = episode.trace.calls[index]
    if is_skipped(episode, index, binding):
        return False
    if isinstance(binding.value, Marks) or moment.phase is not episode.first_phase:
        return True
    end = call.span(binding.visit).stop  # a plain value appears when its line is done
    return end <= moment.mark or (moment.draw is not None and end == moment.mark + 1)


def bound_value(moment: Moment, binding: Binding) -> object:
    if isinstance(binding.value, Marks):
        return Nodes(binding.value.nested, moment.episode.node_of)
    return moment.episode.plain(binding.name, binding.value)
