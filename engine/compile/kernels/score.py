"""The built-in model's loss on many documents, without coming back to Python."""

from ...arrays import Floats, Ints
from ...compiler import kernel
from ..plan import TOKENS
from .passes import forward


@kernel
def score(
    code: Ints,
    pool: Ints,
    cuts: Ints,
    surprises: Ints,
    tokens: Ints,
    offsets: Ints,
    choices: Ints,
    data: Floats,
    losses: Floats,
) -> None:
    """A document keeps the positions that it shares with the one before."""
    known = 0
    for doc in range(len(losses)):
        n, shared = min(len(cuts) - 1, offsets[doc + 1] - offsets[doc]), 0
        while (
            shared < min(n, known)
            and choices[TOKENS + shared + 1] == tokens[offsets[doc] + shared + 1]
        ):
            shared += 1
        for i in range(n + 1):
            choices[TOKENS + i] = tokens[offsets[doc] + i]
        forward(code, pool, 0 + cuts[shared], 0 + cuts[n], choices, data)
        total, known = 0.0, n
        for i in range(n):
            total += data[surprises[i]]
        losses[doc] = total * (1 / n)
