"""What the picture of the model is made of: its stages, and the vectors in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

import numpy as np

from ...engine.analysis.grains import Outline, Owner, StageWork
from ...engine.analysis.operations import OpKind, VectorOp
from ...engine.arrays import Ints
from ...engine.explain.explanation import quoted_token, short_name
from ...engine.explain.parts import Part
from ...engine.explain.vectors import VectorWords
from ...engine.recording.anatomy import StageKind
from ...engine.recording.moment import Moment
from ...engine.recording.names import Weight

NEARBY = 30
"""Of operations that belong to no position, how many to show on each side of the cursor."""


class Detail(IntEnum):
    """What is added to the picture as there is room, in order."""

    ALWAYS = auto()
    KEY = auto()
    TITLES = auto()
    TALLER = auto()
    LOOKUPS = auto()
    BOXES = auto()
    TALLER_STILL = auto()
    BRANCHES = auto()
    HEADINGS = auto()
    PROJECTIONS = auto()
    TALLEST = auto()
    WORKING = auto()
    MARGINS = auto()
    THE_REST = auto()


class Look(Enum):
    TILES = auto()
    UNITS = auto()
    HEADS = auto()
    CHANCES = auto()
    LOSSES = auto()
    MATRIX = auto()


EXTRA_LINES = {
    Look.UNITS: [Detail.TALLEST],
    Look.HEADS: [Detail.ALWAYS, Detail.TALLER_STILL, Detail.HEADINGS, Detail.TALLEST],
    Look.CHANCES: [Detail.ALWAYS, Detail.TALLER, Detail.TALLER_STILL, Detail.TALLEST],
    Look.LOSSES: [Detail.HEADINGS],
    Look.MATRIX: [Detail.TALLER_STILL, Detail.TALLEST],
}
NOTES = {
    Part.QUERY: ("what it looks for", Detail.PROJECTIONS),
    Part.KEY: ("what it can be found by", Detail.PROJECTIONS),
    Part.VALUE: ("what it hands over", Detail.PROJECTIONS),
    Part.LOGIT: ("a score for each token", Detail.WORKING),
    Part.RMSNORM: ("rescaled to size 1", Detail.THE_REST),
}


@dataclass(eq=False)
class Row:
    label: str
    nodes: Ints
    note: str = ""
    detail: Detail = Detail.ALWAYS
    look: Look = Look.TILES
    ops: Sequence[VectorOp] = ()
    groups: int = 1

    @property
    def lines(self) -> list[Detail]:
        """For each line that it could have, the detail that brings it."""
        return [self.detail, *EXTRA_LINES.get(self.look, ())]


@dataclass(eq=False)
class Section:
    """A stage's box, and the vector that comes out of it."""

    kind: StageKind | None
    layer: int | None
    ops: Sequence[VectorOp] = ()
    rows: list[Row] = field(default_factory=list)
    output: Row | None = None


def position_sections(moment: Moment, works: Sequence[StageWork], at: VectorOp) -> list[Section]:
    """One position's way through the model."""
    if works[0].position is None:
        ops = [op for work in works for op in work.ops]
        middle = ops.index(at) if at in ops else len(ops) - 1
        near = (VectorWords(moment, op) for op in ops[max(0, middle - NEARBY) : middle + NEARBY])
        return [Section(None, None, ops, [Row(it.name, it.op.result, ops=[it.op]) for it in near])]
    return [_section(moment, work) for work in works]


def _section(moment: Moment, work: StageWork) -> Section:
    section = Section(work.kind, work.layer, work.ops)
    said = [VectorWords(moment, op) for op in work.ops]
    anatomy, last = said[0].episode.anatomy, said[-1]
    branch = -1
    if last.op.kind is OpKind.RESIDUAL or work.kind is StageKind.EMBEDDING:
        said.pop()
        note = "starts the residual stream"
        if last.op.kind is OpKind.RESIDUAL:
            note, branch = "the stream, with that added", max(int(x.max()) for x in last.inputs)
        section.output = Row(last.name, last.op.result, note, ops=[last.op])
    if work.kind is StageKind.EMBEDDING:
        section.rows += _lookups([*said, last], work)
    for it in said:
        op = it.op
        row = Row(it.name, op.result, *NOTES.get(it.part, ("", Detail.THE_REST)), ops=[op])
        if op.head:
            alike = [
                o for o in work.ops if o.kind is op.kind and o.head and o.head[0] == op.head[0]
            ]
            if op is not alike[0] or op.kind is OpKind.SCORES:
                continue
            row.ops, row.nodes = alike, np.concatenate([o.result for o in alike])
            row.note, row.detail = "what the heads gathered", Detail.WORKING
            if op.kind is OpKind.WEIGHTS:
                row = Row("heads", row.nodes, look=Look.HEADS, ops=alike, groups=len(alike))
        elif op.kind is OpKind.ACTIVATION:
            row = Row("units", op.result, look=Look.UNITS, ops=[op])
        elif op.kind is OpKind.PROBS or (it.part is Part.LOGIT and anatomy.probs is None):
            row = Row("next token", op.result, look=Look.CHANCES, ops=[op])
        elif op.kind is OpKind.SURPRISE:
            continue
        elif op.last == branch:
            row.note, row.detail = "what it adds to the stream", Detail.BRANCHES
        elif work.kind is None:
            row.detail = Detail.LOOKUPS
        section.rows.append(row)
    if section.rows and work.kind is not StageKind.EMBEDDING:
        min(section.rows, key=lambda row: row.detail).detail = Detail.ALWAYS
    if work.kind is StageKind.HEAD and anatomy.position_losses is not None:
        section.output = Row("loss", anatomy.position_losses, look=Look.LOSSES, ops=[last.op])
    return section


def _lookups(said: Sequence[VectorWords], work: StageWork) -> Iterator[Row]:
    """The rows of the tables that the embedding reads."""
    episode = said[0].episode
    token = quoted_token(episode, episode.anatomy.tokens[work.position or 0])
    notes = {
        Weight.TOKEN_EMBEDDING: f"what {token} is",
        Weight.POSITION_EMBEDDING: "where it stands",
    }
    for it in said:
        for name, nodes in zip(it.input_names, it.inputs):
            if (table := it.table_of(nodes)) in notes:
                yield Row(name, nodes, notes.pop(table), Detail.LOOKUPS, ops=[it.op])


def update_sections(moment: Moment, outline: Outline) -> list[Section]:
    """The same stages, each with its matrices."""
    sections: dict[Owner, Section] = {}
    for name, owner in outline.owners.items():
        nodes = moment.episode.parameters[name]
        label = short_name(name) if owner[0] else name
        row = Row(label, nodes.reshape(len(nodes) if nodes.ndim else 1, -1), name, look=Look.MATRIX)
        sections.setdefault(owner, Section(*owner)).rows.append(row)
    return list(sections.values())
