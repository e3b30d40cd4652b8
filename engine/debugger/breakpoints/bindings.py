"""Everything that a variable holds in the course of the training tape."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints, Mask
from ...compile.symbols import Plain
from ...compile.tape import SELECT, Tape
from ...recording.nodes import Nodes
from ...recording.trace import Marks
from ...recording.variables import root_visit
from ..expressions.values import SINGLE, numbered


class Alike(NamedTuple):
    """Those of a variable's bindings that are of one kind and one shape."""

    kind: type
    layout: Nodes
    held: NDArray[Any]
    """[binding, item]: slots, places in the document, or else the numbers themselves."""
    occurs: Mask
    """[the document's number of positions, binding]"""


@lru_cache(maxsize=8)
def bindings(tape: Tape, name: str) -> Sequence[Alike]:
    """Empty if it ever holds a parameter, which Adam changes, or anything but numbers."""
    groups = dict[tuple[type, object], list[tuple[Nodes, NDArray[Any], int]]]()
    for call, (visit, _, value) in tape.trace.history[name]:
        if isinstance(value, Marks):
            layout, held = numbered(Nodes(value.nested)), Nodes(value.nested).flat
            if holds_parameters(tape, held):
                return []
        elif isinstance(value, int | float):
            layout, held = SINGLE, np.array([value.slot if isinstance(value, Plain) else value])
        else:
            return []
        found = layout, held, root_visit(tape.trace, call, visit)
        groups.setdefault((type(value), layout.nested), []).append(found)
    skipped = [tape.skipped(length) for length in range(tape.positions + 1)]
    return [
        Alike(
            kind,
            group[0][0],
            np.array([held for _, held, _ in group]),
            np.array([[visit not in gap for *_, visit in group] for gap in skipped]),
        )
        for (kind, _), group in groups.items()
    ]


def holds_parameters(tape: Tape, slots: Ints) -> bool:
    """Whether any of these slots is a parameter, or stands for one."""
    code = tape.program.code
    sources = np.where(code[slots, 0] == SELECT, code[slots, 1], slots)
    return bool((sources < tape.program.cuts[0]).any())
