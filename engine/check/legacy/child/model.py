"""Finding the script's weights, Adam's averages and its vocabulary among its variables."""

import re
from typing import Any, NamedTuple

from ..messages import Plan, Tokens
from .nodes import Node, NodeClass, real
from .scope import Path, named

Members = list[tuple[Path, Any]]

PARAMS = ("params", "parameters", "trainable", "trainable_params", "all_params")
NOT_WEIGHTS = re.compile(
    r"(^|_)(xs?|ys?|[xy]b|inputs?|targets?|labels?|data|batch|loss(es)?|total|sum|acc|zeros?|ones?"
    r"|eps|cos|sin|rope|mask|const\w*|keys|values|cache|logits|probs|state|hidden|pe|self|other|out)($|_)",
    re.IGNORECASE,
)
"""Variables that hold inputs, running totals and fixed tables, which may be nodes too."""
MOMENTS = [
    {letter, f"adam_{letter}", f"{letter}_adam", f"{letter}_buf", f"{letter}_state", *others}
    for letter, *others in (("m", "exp_avg", "moment1"), ("v", "exp_avg_sq", "moment2"))
]
STEPS = ("num_steps", "n_steps", "steps", "max_steps", "max_iters", "num_iters", "train_steps")


class Group(NamedTuple):
    """A matrix, a vector or a lone weight."""

    name: str
    shape: tuple[int, ...]
    nodes: list[Node]


def find_weights(found: Members, kind: NodeClass, known: set[str] | None) -> list[Group]:
    """Leaves that variables hold, each under its best name.

    Once training is under way, `known` keeps out leaves that only look like new weights.
    """
    listed = [p for value in named(found, PARAMS) for p in _block(value, kind)[1]]
    trained = set(map(id, listed))
    candidates, inputs = [], set()
    for place, (path, value) in enumerate(found):
        shape, nodes = _block(value, kind)
        if not nodes or str(path[-1]).lower() in PARAMS:
            continue
        declared = "state_dict" in path[:-1]
        name = _name(path[path.index("state_dict") + 1 :] if declared else path)
        plausible = not NOT_WEIGHTS.search(name.rpartition(".")[2].rstrip("0123456789_"))
        if declared or id(nodes[0]) in trained or (plausible if known is None else name in known):
            rank = not declared, -len(nodes), len(path) == 1 and not shape
            candidates.append((rank, place, Group(name, shape or (1,), nodes)))
        elif not plausible:
            inputs |= set(map(id, nodes))
    taken: set[int] = set()
    groups: dict[str, tuple[bool, int, Group]] = {}
    for rank, place, group in sorted(candidates, key=lambda candidate: candidate[:2]):
        ids = set(map(id, group.nodes))
        if rank[0] and not ids & trained and ids <= inputs:
            continue
        if group.name not in groups and len(ids) == len(group.nodes) and taken.isdisjoint(ids):
            taken |= ids
            groups[group.name] = rank[0], place, group
    weights = [group for *_, group in sorted(groups.values(), key=lambda entry: entry[:2])]
    rest = list({id(p): p for p in listed if id(p) not in taken}.values())
    return [*weights, Group("params", (len(rest),), rest)] if rest else weights


def find_moments(found: Members, updated: list[Node], kind: NodeClass) -> list[dict[int, float]]:
    """Adam's m and v, each by the id of the weight; fewer than two if they aren't there."""
    orders = [*(_block(value, kind)[1] for value in named(found, PARAMS)), updated]
    moments = []
    for names in MOMENTS:
        pairs = (
            zip(map(id, order), map(real, numbers))
            for numbers in named(found, names)
            for order in orders
            if isinstance(numbers, list) and order and len(numbers) == len(order)
            if isinstance(numbers[0], float | int)
        )
        if matched := dict(next(pairs, ())):
            moments.append(matched)
    return moments


def find_plan(found: Members) -> Plan:
    steps = next((count for count in named(found, STEPS) if type(count) is int), None)
    return Plan(steps, _vocabulary(found))


def _vocabulary(found: Members) -> Tokens | None:
    bos = next((token for token in named(found, ("bos", "bos_id")) if type(token) is int), None)
    for name in "itos", "uchars", "chars", "vocab":
        for table in named(found, (name,)):
            if isinstance(table, dict):
                table = [table.get(token) for token in range(len(table))]
            if isinstance(table, list | tuple | str) and {*map(type, table)} == {str}:
                if bos is None or bos == len(table):
                    return Tokens((*table, "BOS"), len(table))
                if 0 <= bos < len(table):
                    return Tokens(tuple(table), bos)
    return None


def _block(value: Any, kind: NodeClass) -> tuple[tuple[int, ...], list[Node]]:
    """The shape and nodes of a leaf, a list of leaves, or a list of equal lists of them."""
    shape: tuple[int, ...] = ()
    nodes = [value]
    while len(shape) < 2 and isinstance(nodes[0], list | tuple) and nodes[0]:
        width, first = len(nodes[0]), nodes[0][0]
        if not isinstance(first, list | tuple | kind.cls) or any(
            not isinstance(row, list | tuple) or len(row) != width for row in nodes
        ):
            return (), []
        shape, nodes = (*shape, width), [item for row in nodes for item in row]
    if not all(issubclass(cls, kind.cls) for cls in {*map(type, nodes)}):
        return (), []
    if any(map(kind.operands, nodes[:: -1 - len(nodes) // 32])):  # a spread of them will do
        return (), []
    return shape, nodes


def _name(path: Path) -> str:
    """`layers[0].w` is called `layers0.w`, which an expression can index."""
    parts = path[1:] if path[0] == "self" and len(path) > 1 else path
    name = ""
    for part in parts:
        joint = "." if isinstance(part, str) else "_" * name[-1:].isdigit()
        name += f"{joint}{part}"
    return name.lstrip(".")
