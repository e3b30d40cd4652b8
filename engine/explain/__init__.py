"""Each event in plain words, with its own numbers.

A sentence about a number is chosen by looking at that number, so it stays true of an edited node,
an ablated head or a script whose backward pass is wrong.
"""

from ..analysis.grains import Grain
from ..recording.episode import Phase
from ..recording.moment import Moment
from .backward import explain_backward
from .draws import explain_draw
from .explanation import Explanation, compose
from .forward import explain_forward
from .operation import Operation
from .stages import explain_stage
from .update import explain_update
from .vectors import explain_vector

__all__ = ["Explanation", "explain"]

FAULT = (
    "Nothing after this event could be trusted, so the timeline ends here. Step backwards, or "
    "follow the operands, to see where the numbers first went astray."
)


def explain(moment: Moment, grain: Grain = Grain.SCALAR) -> Explanation:
    if fault := moment.fault:
        return compose(f"The run stops here: {fault.message}.", "", [fault.message], FAULT)
    if moment.node is None:
        return explain_draw(moment)
    if grain is not Grain.SCALAR:
        return explain_vector(moment) if grain is Grain.VECTOR else explain_stage(moment)
    if moment.phase is Phase.ADAM:
        return explain_update(moment.episode, moment.node)
    operation = Operation(moment.episode, moment.node)
    if moment.phase is Phase.BACKWARD:
        return explain_backward(operation)
    return explain_forward(operation)
