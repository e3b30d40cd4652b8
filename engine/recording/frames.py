"""Reading a running frame's variables."""

import dis
from collections.abc import Callable, Mapping
from types import CodeType, FrameType
from typing import Any, TypeVar

from ..addresses import address

T = TypeVar("T")


def cached_by_code(function: Callable[[CodeType], T]) -> Callable[[CodeType], T]:
    """Cached by the code's address, since hashing a code object is slow."""
    known: dict[int, tuple[CodeType, T]] = {}

    def cached(code: CodeType) -> T:
        key = address(code)
        return (known.get(key) or known.setdefault(key, (code, function(code))))[1]

    return cached


def variables_of(frame: FrameType) -> Mapping[str, Any]:
    """Less any whose cell a comprehension has borrowed: reading one crashes Python 3.13."""
    code, variables = frame.f_code, frame.f_locals
    if type(variables) is dict or not code.co_cellvars:
        return variables
    unsafe = {name for name, span in _borrowings(code) if frame.f_lasti in span}
    return {n: variables[n] for n in variables if n not in unsafe} if unsafe else variables


@cached_by_code
def _borrowings(code: CodeType) -> list[tuple[str, range]]:
    """Each such name, and the instructions from its being put aside to its being put back."""
    steps, found = list(dis.get_instructions(code)), []
    for place, step in enumerate(steps):
        if step.opname == "LOAD_FAST_AND_CLEAR" and (name := step.argval) in code.co_cellvars:
            end = next(later.argval for later in steps[place:] if later.opname == "FOR_ITER")
            stores = (s for s in steps if s.offset >= end and s.opname.startswith("STORE_FAST"))
            back = next(s for s in stores if name in s.argrepr.split(", "))
            found.append((name, range(step.offset, back.offset + 1)))
    return found
