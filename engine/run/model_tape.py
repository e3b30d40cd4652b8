"""The built-in model as one tape, which serves every document."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Ints
from ..compile.plan import LAST_POSITION, TOKENS, BackwardPlan, make_plan
from ..compile.tape import Operator, Tape, sizes
from ..compile.unfolding import Layout
from ..errors import InputError
from ..recording.names import Variable
from ..recording.trace import Trace


def refusal(reason: str) -> InputError:
    return InputError(
        f"the built-in model has been edited, and {reason}. Put it back, and make the edit in a "
        "copy: `microgpt-tui new mine.py`, then `microgpt-tui run mine.py`"
    )


@dataclass(frozen=True, eq=False)
class ModelTape:
    """A document of n positions runs the first n, and the first n additions of the mean."""

    tape: Tape
    trace: Trace
    operators: Sequence[Operator]
    cuts: Ints
    """The first instruction of each position, then the first after them all."""
    input: int
    """The slot for the one plain number that varies: 1 / n, or the temperature."""
    is_edited: bool
    """The model's source isn't as it ships."""

    @property
    def positions(self) -> int:
        return len(self.cuts) - 1

    @cached_property
    def plan(self) -> BackwardPlan:
        return make_plan(self.tape, self.cuts, self.input, self.vectors(Variable.LOGITS))

    def choices(self, tokens: Sequence[int]) -> Ints:
        choices = np.zeros(TOKENS + self.positions + 1, np.int32)
        choices[LAST_POSITION] = len(tokens) - 2
        choices[TOKENS : TOKENS + len(tokens)] = tokens
        return choices

    def layout(self, positions: int) -> Layout:
        """The instructions that a document of this length runs."""
        if (layout := self._layouts.get(positions)) is None:
            tail, end = int(self.cuts[-1]), self.tape.end
            spans = [(self.cuts[0], self.cuts[positions])]
            if tail < end:
                spans += (tail, tail + positions), (tail + self.positions, end)
            marks = np.concatenate([np.arange(*span, dtype=np.int32) for span in spans])
            layout = Layout.of(marks, self._sizes, self.tape.inputs)
            if len(layout.origin) < 200_000:
                self._layouts[positions] = layout
        return layout

    def skipped(self, positions: int) -> range:
        """The outermost call's visits that a document of this length leaves out."""
        root = self.trace.calls[0]
        loop = [b.visit for b in root.bindings if b.name == Variable.POSITION]
        if positions == len(loop):
            return range(0)
        return range(loop[positions], root.visit_of(int(self.cuts[-1])))

    def vectors(self, name: str) -> list[Ints]:
        """The slots of each list that a variable of the outermost call held."""
        if name not in self._vectors:
            held = (b.value for b in self.trace.calls[0].bindings if b.name == name)
            self._vectors[name] = [np.array(marks, np.int32).ravel() for marks in held]
        return self._vectors[name]

    @cached_property
    def _vectors(self) -> dict[str, list[Ints]]:
        return {}

    @cached_property
    def _sizes(self) -> tuple[Ints, Ints]:
        return sizes(self.tape.code, self.tape.inputs)

    @cached_property
    def _layouts(self) -> dict[int, Layout]:
        return {}
