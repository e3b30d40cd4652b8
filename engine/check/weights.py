"""What became of each weight over the iterations seen: reached, given a gradient, moved."""

import linecache
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType

from .legacy.child.model import Group
from .legacy.child.nodes import Node, NodeClass, real
from .legacy.child.scope import line_of, own_frames
from .legacy.messages import Finding, Kind, Line

FELT = 1e-7
"""A gradient this large moves a weight under any usual optimizer."""
LOOKED_UP = re.compile(r"wte|wpe|emb|pos|tok|rel|table|rout|gat(e|ing)|expert", re.IGNORECASE)
"""Of these, the data decides which rows matter."""
ROUTED = re.compile(r"expert|moe|rout|branch|gat(e$|ing)", re.IGNORECASE)


@dataclass
class Record:
    """One group's history. The sets hold indices into its nodes."""

    group: Group
    data: list[float]
    iterations: int = 0
    felt: dict[int, float] = field(default_factory=dict)
    """The latest gradients, until an update comes."""
    due: dict[int, float] = field(default_factory=dict)
    """Gradients that an update has had the chance to act on."""
    moved: set[int] = field(default_factory=set)
    just_moved: set[int] = field(default_factory=set)
    carried: dict[int, tuple[float, int]] = field(default_factory=dict)
    """Gradients that outlived an update, and the iteration that met them."""
    used: set[int] = field(default_factory=set)
    reached: list[frozenset[int]] = field(default_factory=list)

    def name(self, i: int) -> str:
        shape = self.group.shape
        return self.group.name + "".join(
            f"[{k}]" for k in (divmod(i, shape[1]) if len(shape) == 2 else (i,))
        )


class Weights:
    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.updates = 0
        self.tried: dict[int, Node] = {}
        """By id: the nodes with which the script has tried out its Value class."""
        self._births: dict[int, tuple[Line, ...]] = {}
        self._stacks: dict[tuple[Line, ...], tuple[Line, ...]] = {}

    def born(self, node: Node, frame: FrameType) -> None:
        stack = tuple(map(line_of, own_frames(frame)))
        self._births[id(node)] = self._stacks.setdefault(stack, stack)

    def follow(self, groups: list[Group], kind: NodeClass) -> list[Record]:
        replaced = False
        for group in groups:
            known = self.records.get(group.name)
            if not known or [*map(id, known.group.nodes)] != [*map(id, group.nodes)]:
                self.records[group.name] = Record(group, [real(kind.data(n)) for n in group.nodes])
                replaced |= known is not None
            self.records[group.name].iterations += 1
        self.updates += replaced  # some scripts update by making new weights
        return [self.records[group.name] for group in groups]

    def settle(self, kind: NodeClass, written: bool, at: Line, iteration: int) -> Iterator[Finding]:
        """See which weights have moved since last time. `at` is the line that moves them."""
        stale: list[tuple[float, int, str]] = []
        for record in self.records.values():
            data = [real(kind.data(node)) for node in record.group.nodes]
            moved = {i for i, x in enumerate(data) if x != record.data[i] == record.data[i]}
            for i in sorted(i for i in moved if not math.isfinite(data[i]))[:1]:
                what = f"the update takes {record.name(i)} from {record.data[i]:.6g} to {data[i]}"
                yield Finding("non-finite", "error", *at, what, f"goto {iteration} adam end")
            stale += [(*record.carried[i], record.name(i)) for i in moved & record.carried.keys()]
            record.data, written = data, written or bool(moved)
            record.moved |= moved
            record.just_moved |= moved
        if written and any(record.felt for record in self.records.values()):
            self.updates += 1
            for record in self.records.values():
                record.due |= record.felt
                record.felt, record.carried = {}, {}
        if stale:
            grad, met, name = max(stale, key=lambda entry: abs(entry[0]))
            what = (
                f"gradients aren't cleared between updates: {name} still holds {grad:.6g} as "
                f"iteration {met}'s backward pass begins ({len(stale):,} weights carry one over)"
            )
            yield Finding("stale-gradient", "error", *at, what, f"goto {met} backward 1")

    def never_updated(self, at: Line, none_ever_moves: bool) -> Iterator[Finding]:
        stuck = []
        for record in self._lasting():
            if len(record.reached) > 2 and sum(map(bool, record.reached)) < 2:
                continue  # the script was trying out its Value class
            due = record.due | record.felt if none_ever_moves else record.due
            if still := {i: grad for i, grad in due.items() if i not in record.moved}:
                i = max(still, key=lambda i: abs(still[i]))
                proof = (
                    f"{record.name(i)} has gradient {still[i]:.6g} and stays {record.data[i]:.6g}"
                )
                whole = not record.moved
                part = (
                    record.group.name if whole else f"{len(still)} weights of {record.group.name}"
                )
                stuck.append((record, part, proof))
        what = (
            "given a gradient but never moved: {} ({}); missing from params, or frozen on purpose?"
        )
        return self._by_line("never-updated", what, stuck, at, "goto 1 backward end")

    def unused(self, at: Line) -> Iterator[Finding]:
        records = [record for record in self._lasting() if record.reached]
        routed = any(ROUTED.search(record.group.name) for record in records)
        families = {_family(record) for record in records if any(record.reached)}
        idle = []
        for record in records:
            if any(record.reached):
                if part := _idle_part(record):
                    idle.append((record, part, "a zip or slice that stops short?"))
            elif all(id(node) in self.tried for node in record.group.nodes):
                continue
            elif not (routed and _family(record) in families):
                why = "computed with, but the result is dropped or cut off by .data"
                idle.append((record, record.group.name, why if record.used else "never read"))
        what = "never reaching the loss: {} ({})"
        return self._by_line("unused-parameter", what, idle, at, "goto 1 backward end")

    def _lasting(self) -> list[Record]:
        """Leaves that are made afresh each iteration are inputs."""
        most = max((record.iterations for record in self.records.values()), default=0)
        return [record for record in self.records.values() if record.iterations >= min(most, 2)]

    def _by_line(
        self, kind: Kind, what: str, found: Sequence[tuple[Record, str, str]], at: Line, goto: str
    ) -> Iterator[Finding]:
        """One finding for each line that makes such weights."""
        lines: dict[Line, list[tuple[str, str]]] = {}
        for record, part, proof in found:
            lines.setdefault(self._birth(record.group) or at, []).append((part, proof))
        for line, parts in lines.items():
            names = ", ".join(part for part, _ in parts[:8])
            names += f" and {len(parts) - 8} more" if len(parts) > 8 else ""
            yield Finding(kind, "warning", *line, what.format(names, parts[0][1]), goto)

    def _birth(self, group: Group) -> Line | None:
        """Of the lines that were running when a group was made, the one that names it."""
        stack = self._births.get(id(group.nodes[-1]), ())
        for word in reversed(re.findall(r"[^\W\d]+", group.name)):
            for line in stack:
                if re.search(rf"(?<![^\W_]){word}(?![^\W\d_])", linecache.getline(*line)):
                    return line
        return stack[-1] if stack else None


def _family(record: Record) -> str:
    """The experts of one layer share a family."""
    return re.sub(r"(?<!layer)(?<!layers)(?<!\d)\d+", "", record.group.name)


def _idle_part(record: Record) -> str | None:
    """Columns or rows that are left out every time, whatever the data."""
    name, shape = record.group.name, record.group.shape
    width, reached = shape[-1], [nodes for nodes in record.reached if nodes]
    columns = {frozenset(i % width for i in nodes) for nodes in reached}
    by_data = LOOKED_UP.search(name)
    is_steady = len(columns) == 1 and (len(shape) == 2 or not by_data)
    if is_steady and (idle := set(range(width)) - columns.pop()):
        return f"{'columns' if len(shape) == 2 else 'entries'} {_spans(idle)} of {name}"
    rows = {frozenset(i // width for i in nodes) for nodes in reached}
    if len(rows) == 1 and not by_data and (idle := {i // width for i in record.used} - rows.pop()):
        return f"rows {_spans(idle)} of {name}"
    return None


def _spans(numbers: set[int]) -> str:
    firsts = sorted(n for n in numbers if n - 1 not in numbers)
    lasts = sorted(n for n in numbers if n + 1 not in numbers)
    return ", ".join(str(a) if a == b else f"{a}–{b}" for a, b in zip(firsts, lasts))
