"""Your prompt, run through the script's own model."""

from collections.abc import Callable
from typing import Any


def divide(logits: list[Any], temperature: float) -> list[Any]:
    return [z * temperature**-1 for z in logits]


def softmax(scores: list[Any], exp: Callable[[Any], Any]) -> list[Any]:
    max_val = max(score.data for score in scores)
    exps = [exp(score + -max_val) for score in scores]
    total: Any = sum(exps[1:], exps[0])
    return [share * total**-1 for share in exps]


def complete(
    model: Callable[[int], list[Any]],
    draw: Callable[[list[float]], int],
    exp: Callable[[Any], Any],
    bos: int,
    temperature: float,
    block_size: int,
) -> None:
    token_id = bos
    for pos_id in range(block_size):  # noqa: B007
        logits = model(token_id)
        scaled = divide(logits, temperature) if temperature else logits
        probs = softmax(scaled, exp)
        token_id = draw([p.data for p in probs])
        if token_id == bos:
            break
