"""What a traced call hands back and what it changes, as a recipe for doing both again."""

from collections.abc import Callable, Iterable, Sequence
from operator import is_, itemgetter
from types import MethodType
from typing import Any

from ...addresses import address
from ...compile.tape import SELECT, WIDTH
from ..nodes import Node
from .reach import PLAIN
from .signature import Signature, fields_of
from .stand_ins import Untraceable
from .writer import Branched, Number, Open, Writer

NODE, NUMBER, INPUT, CONTAINER, CONSTANT, BUILT = range(6)
Part = tuple[int, int]
"""One of those six, and which of them."""


class Snapshot:
    """Everything that a call could change, as it was before."""

    def __init__(self, containers: Iterable[Any]) -> None:
        self.held = {
            address(thing): (thing, _contents(thing).copy())
            for thing in containers
            if not isinstance(thing, tuple | frozenset | slice | MethodType)
        }

    def undo(self) -> tuple[list[tuple[Any, list[Any]]], bool]:
        """Put it all back. Gives what had been appended to lists, and whether all else held."""
        appended, held = [], True
        for thing, before in self.held.values():
            now = _contents(thing)
            if type(now) is list and len(now) >= len(before) and all(map(is_, now, before)):
                if len(now) > len(before):
                    appended.append((thing, now[len(before) :]))
                    del now[len(before) :]
            elif type(now) is list or not _same(now, before):
                held = False
                _restore(thing, before)
        return appended, held


def _contents(thing: Any) -> Any:
    return thing if type(thing) in (list, dict, set) else fields_of(thing)


def _same(now: Any, before: Any) -> bool:
    if type(now) is set:
        return bool(now == before)
    return [*now] == [*before] and all(map(is_, now.values(), before.values()))


def _restore(thing: Any, before: Any) -> None:
    if type(thing) in (list, dict, set):
        thing.clear()
        thing.extend(before) if type(thing) is list else thing.update(before)
        return
    for name, value in list(fields_of(thing).items()):
        if name not in before:
            delattr(thing, name)
        elif value is not before[name]:
            setattr(thing, name, before[name])


class Outputs:
    def __init__(
        self,
        writer: Writer,
        signature: Signature,
        snapshot: Snapshot,
        result: Any,
        appended: list[tuple[Any, list[Any]]],
    ) -> None:
        places = {address(thing): place for place, thing in enumerate(signature.containers)}
        picked = {address(row): index for index, row, _ in writer.picked}
        lists: list[list[Any]] = [[] for _ in range(BUILT + 1)]
        known: dict[int, Part] = {}

        def describe(value: Any) -> Part:
            if (part := known.get(address(value))) is None:
                category, entry = classify(value)
                lists[category].append(entry)
                part = known[address(value)] = category, len(lists[category]) - 1
            return part

        def classify(value: Any) -> tuple[int, Any]:
            kind = type(value)
            if kind in PLAIN:
                return CONSTANT, value
            if address(value) in places:
                return CONTAINER, places[address(value)]
            if kind is Open or address(value) in picked:
                picked.get(address(value), value).pin()
            if kind in (list, tuple) and address(value) not in snapshot.held:
                return BUILT, (kind, [*map(describe, value)])
            if kind not in (Number, writer.blank) and address(value) not in writer.slots:
                raise Untraceable(f"it gives back a {kind.__name__}")
            slot = writer.plain_slot(value) if kind is Number else writer.slot(value)
            if slot < 0:
                raise Branched
            if slot < writer.inputs:
                return INPUT, slot
            if writer.code[WIDTH * slot] == SELECT:
                raise Untraceable("it gives back one of its inputs")
            return (NUMBER, (slot, value.is_float)) if kind is Number else (NODE, slot)

        if any(address(target) not in places for target, _ in appended):
            raise Untraceable("it changes a list of weights")
        whole = describe(result)
        additions = [(places[address(target)], [*map(describe, new)]) for target, new in appended]
        offsets = [sum(map(len, lists[:category])) for category in range(BUILT + 1)]

        def indices(parts: Iterable[Part]) -> Callable[[list[Any]], Any]:
            places = [offsets[category] + which for category, which in parts]
            first = places[0] if places else 0
            in_a_row = places == [*range(first, first + len(places))]
            return itemgetter(*([slice(first, first + len(places))] if in_a_row else places))

        self.nodes: list[int] = lists[NODE]
        self.numbers: list[tuple[int, bool]] = lists[NUMBER]
        """Each one's slot, and whether it is sure to be a float."""
        self.are_floats = all(sure for _, sure in self.numbers)
        self._inputs, self._containers, self._constants = lists[INPUT:BUILT]
        self._built = [(kind, indices(parts)) for kind, parts in lists[BUILT]]
        self._appended = [(place, indices(parts)) for place, parts in additions]
        self._result = offsets[whole[0]] + whole[1]

    def build(self, signature: Signature, nodes: list[Node], numbers: Sequence[Any]) -> Any:
        """Given what stands for `self.nodes` and `self.numbers` this time."""
        table = [*nodes, *numbers]
        if self._inputs:
            table += map(signature.inputs().__getitem__, self._inputs)
        table += map(signature.containers.__getitem__, self._containers)
        table += self._constants
        for kind, items in self._built:
            table.append(kind(items(table)))
        for place, items in self._appended:
            signature.containers[place] += items(table)
        return table[self._result]
