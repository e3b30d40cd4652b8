"""Finding the script's weights, its documents and its vocabulary among its variables."""

import linecache
import os
import re
import sys
from types import ModuleType
from typing import Any, NamedTuple

from ...addresses import address
from ..messages import ScriptPlan, Tokens
from ..nodes import Node, NodeClass
from .scope import DictKey, Path, is_own, named

Members = list[tuple[Path, Any]]

PARAMS = ("params", "parameters", "trainable", "trainable_params", "all_params")
NOT_WEIGHTS = re.compile(
    r"(^|_)(xs?|ys?|[xy]b|inputs?|targets?|labels?|data|batch|loss(es)?|total|sum|acc|zeros?|ones?"
    r"|eps|cos|sin|rope|mask|const\w*|keys|values|cache|logits|probs|state|hidden|pe|self|other|out)($|_)",
    re.IGNORECASE,
)
"""Variables that hold inputs, running totals and fixed tables, which may be nodes too."""
NOT_MATRICES = re.compile(r"^[xy][sb]?$|input|target|label|data|batch|cos|sin|rope|mask|cache|^pe$")
"""Any other matrix of leaves is weights, even if it is called `w_out`."""
STEPS = ("num_steps", "n_steps", "steps", "max_steps", "max_iters", "num_iters", "train_steps")
BLOCK_SIZES = ("block_size", "context_length", "max_seq_len", "n_ctx")
BOS = ("bos", "bos_id", "bos_token", "bos_token_id")
TABLES = ("itos", "uchars", "chars", "vocab")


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
    trained = set(map(address, listed))
    candidates, inputs = [], set()
    for place, (path, value) in enumerate(found):
        shape, nodes = _block(value, kind)
        if not nodes or str(path[-1]).lower() in PARAMS:
            continue
        declared = "state_dict" in path[:-1]
        name = _name(path[path.index("state_dict") + 1 :] if declared else path)
        plausible = not NOT_WEIGHTS.search(
            name.rpartition(".")[2].rstrip("[0123456789_]'").rpartition("'")[2]
        )
        plausible |= len(shape) == 2 and not NOT_MATRICES.search(name)
        if (
            declared
            or address(nodes[0]) in trained
            or (plausible if known is None else name in known)
        ):
            rank = not declared, -len(shape), -len(nodes), len(path) == 1 and not shape
            candidates.append((rank, place, Group(name, shape or (1,), nodes)))
        elif not plausible:
            inputs |= set(map(address, nodes))
    taken: set[int] = set()
    groups: dict[str, tuple[bool, int, Group]] = {}
    for rank, place, group in sorted(candidates, key=lambda candidate: candidate[:2]):
        ids = set(map(address, group.nodes))
        if rank[0] and not ids & trained and ids <= inputs:
            continue
        if group.name not in groups and len(ids) == len(group.nodes) and taken.isdisjoint(ids):
            taken |= ids
            groups[group.name] = rank[0], place, group
    weights = [group for *_, group in sorted(groups.values(), key=lambda entry: entry[:2])]
    rest = list({address(p): p for p in listed if address(p) not in taken}.values())
    return [*weights, Group("params", (len(rest),), rest)] if rest else weights


def find_plan(found: Members) -> ScriptPlan:
    def count(names: tuple[str, ...]) -> int | None:
        return next((value for value in named(found, names) if type(value) is int), None)

    texts = [value for _, value in found if type(value) is list and _are_strings(value)]
    documents = [texts for texts in texts if max(map(len, texts)) > 1 and len(texts) > 1]
    usual = [texts for texts in named(found, ("docs",)) if any(texts is x for x in documents)]
    longest = max(usual or documents, key=len, default=None)
    vocabulary = _vocabulary(found, count(BOS), "\0".join(longest or ()))
    return ScriptPlan(count(STEPS), count(BLOCK_SIZES), vocabulary, longest, _own_modules())


def _own_modules() -> tuple[tuple[str, str], ...]:
    modules = [module for module in [*sys.modules.values()] if type(module) is ModuleType]
    files = {str(vars(module).get("__file__")) for module in modules}
    ours = os.path.join(sys.modules[__name__.partition(".")[0]].__path__[0], "")
    own = (f for f in sorted(files) if f.endswith(".py") and is_own(f) and not f.startswith(ours))
    return tuple((os.path.abspath(file), "".join(linecache.getlines(file))) for file in own)


def _are_strings(items: Any) -> bool:
    return bool(items) and type(items[0]) is str and {*map(type, items)} == {str}


def _vocabulary(found: Members, bos: int | None, text: str) -> Tokens | None:
    """A table under a usual name, or else any table of distinct single characters.

    With no `bos` given, it is a token that the documents' `text` lacks, or else one past the end.
    """
    usual = [table for name in TABLES for table in named(found, (name,))]
    for place, table in enumerate([*usual, *(value for _, value in found)]):
        if isinstance(table, dict):
            table = [table.get(token) for token in range(len(table))]
        if not (isinstance(table, list | tuple | str) and _are_strings(table)):
            continue
        is_alphabet = not isinstance(table, str) and len({*table}) == len(table) > 2
        if place < len(usual) or (is_alphabet and sum(len(x) != 1 for x in table) <= 2):
            special = [t for t, x in enumerate(table) if (x not in text if text else len(x) != 1)]
            special.sort(key=lambda t: not re.search("bos|sos|start|<s>", table[t].lower()))
            start = bos if bos is not None else [*special, len(table)][0]
            if 0 <= start <= len(table):
                return Tokens((*table, "BOS") if start == len(table) else tuple(table), start)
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
    if any(
        type(node) is kind.blank or kind.operands(node) for node in nodes[:: -1 - len(nodes) // 32]
    ):  # a spread of them will do
        return (), []
    return shape, nodes


def _name(path: Path) -> str:
    """As the script would spell it. A key of `state_dict` stands alone, as in the original."""
    first, *rest = path[1:] if path[0] == "self" and len(path) > 1 else path
    return f"{first}" + "".join(f"[{p!r}]" if type(p) in (int, DictKey) else f".{p}" for p in rest)
