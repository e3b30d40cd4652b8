"""A variable's value at one moment, found the plain way: frame by frame, binding by binding."""

from microgpt_tui.engine.recording.nodes import Nodes
from microgpt_tui.engine.recording.variables import bound_value, in_view, variables


def lookup(moment, name, depth=0):
    """A variable of the frame `depth` calls out from the innermost, or else of its callers.

    Failing those, the last value that the name had in a call that has returned.
    """
    for frame in moment.stack[::-1][depth:]:
        if name in (held := variables(moment, frame)):
            return held[name]
    trace = moment.episode.trace
    for index, binding in reversed(trace.in_order(trace.history[name])):
        has_begun = trace.calls[index].starts[binding.visit] <= moment.mark
        if has_begun and in_view(moment, index, binding):
            value = bound_value(moment.episode, binding)
            if not (isinstance(value, Nodes) and (value.flat < 0).any()):
                return value
    return None
