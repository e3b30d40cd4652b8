"""What the program's variables hold at a moment."""

from bisect import bisect_right

from .episode import Episode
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
        if in_view(moment, frame.call, binding):
            latest.pop(binding.name, None)
            latest[binding.name] = binding
    return {name: bound_value(episode, binding) for name, binding in latest.items()}


def is_skipped(trace: Trace, skipped: range, index: int, binding: Binding) -> bool:
    """Whether a binding of call `index` is among an episode's `skipped` visits."""
    if not (skipped and index):
        return binding.visit in skipped
    return trace.calls[0].visit_of(trace.calls[index].starts[0]) in skipped


def in_view(moment: Moment, index: int, binding: Binding) -> bool:
    episode = moment.episode
    call = episode.trace.calls[index]
    if is_skipped(episode.trace, episode.skipped, index, binding):
        return False
    if isinstance(binding.value, Marks) or moment.phase is not episode.first_phase:
        return True
    end = call.span(binding.visit).stop  # a plain value appears when its line is done
    return end <= moment.mark or (moment.draw is not None and end == moment.mark + 1)


def bound_value(episode: Episode, binding: Binding) -> object:
    if isinstance(binding.value, Marks):
        return Nodes(binding.value.nested, episode.node_of)
    return episode.plain(binding.name, binding.value)
