"""What the picture of the model is made of: its stages, and the vectors in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...engine.analysis.grains import Outline, Owner, StageWork, outline_of
from ...engine.analysis.operations import OpKind, VectorOp
from ...engine.arrays import Ints
from ...engine.explain.explanation import quoted_token, short_name
from ...engine.explain.parts import Part
from ...engine.explain.stages import TITLES
from ...engine.explain.vectors import VectorWords
from ...engine.recording.anatomy import StageKind
from ...engine.recording.episode import Phase
from ...engine.recording.moment import Moment
from ...engine.recording.names import Weight
from ...engine.text import counted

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
    MARGINS = auto()
    WORKING = auto()
    THE_REST = auto()


class RowKind(Enum):
    TILES = auto()
    UNITS = auto()
    HEADS = auto()
    CHANCES = auto()
    LOSSES = auto()
    MATRIX = auto()
    TABLE = auto()
    """A matrix with a row for each token."""


EXTRA_LINES = {
    RowKind.UNITS: [Detail.TALLEST],
    RowKind.HEADS: [Detail.ALWAYS, Detail.TALLER_STILL, Detail.HEADINGS, Detail.TALLEST],
    RowKind.CHANCES: [Detail.ALWAYS, Detail.TALLER, Detail.TALLER_STILL, Detail.TALLEST],
    RowKind.LOSSES: [Detail.HEADINGS],
    RowKind.TABLE: [Detail.TALLER, Detail.TALLER_STILL, Detail.TALLEST],
    RowKind.MATRIX: [Detail.TALLER_STILL, Detail.TALLEST],
}
PURPOSES: dict[StageKind | None, str] = {
    StageKind.EMBEDDING: "turns the token into a vector",
    StageKind.ATTENTION: "gathers from the tokens so far",
    StageKind.MLP: "looks for patterns in the vector",
    StageKind.HEAD: "gives each token a chance of coming next",
}
NOTES = {
    Part.QUERY: ("what it looks for", Detail.PROJECTIONS),
    Part.KEY: ("what it is found by", Detail.PROJECTIONS),
    Part.VALUE: ("what it hands over", Detail.PROJECTIONS),
    Part.LOGIT: ("a score for each token | each token's score", Detail.WORKING),
    Part.RMSNORM: ("rescaled to size 1", Detail.THE_REST),
}


@dataclass(eq=False)
class Row:
    label: str
    nodes: Ints
    note: str = ""
    """Shorter wordings follow " | "."""
    detail: Detail = Detail.ALWAYS
    kind: RowKind = RowKind.TILES
    ops: Sequence[VectorOp] = ()
    groups: int = 1

    @property
    def lines(self) -> list[Detail]:
        """For each line that it could have, the detail that brings it."""
        return [self.detail, *EXTRA_LINES.get(self.kind, ())]


@dataclass(eq=False)
class Section:
    """A stage's box, and the vector that comes out of it."""

    kind: StageKind | None
    layer: int | None
    """None if the model has only one."""
    purpose: str = ""
    weights: str = ""
    rows: list[Row] = field(default_factory=list)
    output: Row | None = None

    @property
    def title(self) -> str:
        return TITLES[self.kind].upper() + f" · layer {self.layer}" * (self.layer is not None)

    @property
    def brief(self) -> str:
        title = "ATTN" if self.kind is StageKind.ATTENTION else TITLES[self.kind].upper()
        return title + f" {self.layer}" * (self.layer is not None)


class Picture(NamedTuple):
    sections: list[Section]
    current: int
    """The section that the cursor is in."""
    op: VectorOp | None = None
    document: int = 0
    position: int | None = None


_sections: WeakKeyDictionary[StageWork, Section] = WeakKeyDictionary()
"""They hold no numbers, so one serves every moment of its episode."""


def picture_at(moment: Moment) -> Picture:
    """One position's way through the model or, during the update, the matrices on that way."""
    outline = outline_of(moment.episode)
    if moment.phase is Phase.ADAM:
        return _update(moment, outline)
    op = outline.op_at(moment)
    work = outline.stage_of[op]
    key = work.document, work.position
    if work.kind is StageKind.LOSS:  # shown under the last position
        key = max((other for other in outline.positions if other[1] is not None), default=key)
    works = outline.positions[key]
    if key[1] is None:
        ops = [each for work in works for each in work.ops]
        near = ops[max(0, ops.index(op) - NEARBY) :][: 2 * NEARBY]
        rows = [Row(VectorWords(moment, each).name, each.result, ops=[each]) for each in near]
        return Picture([Section(None, None, rows=rows)], 0, op)
    episode = moment.episode
    end = Moment(episode, episode.first_phase, episode.phases[episode.first_phase])
    _sections.update(
        (each, _section(end, outline, each)) for each in works if each not in _sections
    )
    sections = [_sections[each] for each in works]
    return Picture(sections, works.index(work) if work in works else len(works) - 1, op, *key)


def _empty_section(moment: Moment, owner: Owner) -> Section:
    return Section(owner[0], owner[1] if moment.episode.anatomy.layers > 1 else None)


def _section(moment: Moment, outline: Outline, work: StageWork) -> Section:
    section = _empty_section(moment, (work.kind, work.layer))
    section.purpose = PURPOSES.get(work.kind, "")
    if names := [name for name, o in outline.owners.items() if o == (work.kind, work.layer)]:
        count = sum(moment.episode.parameters[name].size for name in names)
        section.weights = f"{counted(count, 'weight')} in {', '.join(map(short_name, names))}"
    said = [VectorWords(moment, op) for op in work.ops]
    anatomy, last = said[0].episode.anatomy, said[-1]
    branch = -1
    if last.op.kind is OpKind.RESIDUAL or work.kind is StageKind.EMBEDDING:
        said.pop()
        note = "the residual stream begins | the stream begins"
        if last.op.kind is OpKind.RESIDUAL:
            block = "the MLP" if work.kind is StageKind.MLP else TITLES[work.kind]
            note = f"the stream, after {block} | after {block}"
            branch = max(int(x.max()) for x in last.inputs)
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
            row.note, row.detail = "what the heads gathered | what they gathered", Detail.WORKING
            if op.kind is OpKind.WEIGHTS:
                row = Row("heads", row.nodes, kind=RowKind.HEADS, ops=alike, groups=len(alike))
        elif op.kind is OpKind.ACTIVATION:
            row = Row("units", op.result, kind=RowKind.UNITS, ops=[op])
        elif op.kind is OpKind.PROBS or (it.part is Part.LOGIT and anatomy.probs is None):
            row = Row("chances", op.result, kind=RowKind.CHANCES, ops=[op])
        elif op.kind is OpKind.SURPRISE:
            continue
        elif op.last == branch:
            row.note, row.detail = "what it adds to the stream | what it adds", Detail.BRANCHES
        elif work.kind is None:
            row.detail = Detail.LOOKUPS
        section.rows.append(row)
    if section.rows and work.kind is not StageKind.EMBEDDING:
        min(section.rows, key=lambda row: row.detail).detail = Detail.ALWAYS
    if work.kind is StageKind.HEAD and anatomy.position_losses is not None:
        section.output = Row("loss", anatomy.position_losses, kind=RowKind.LOSSES, ops=[last.op])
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
                matrix, bracket, index = name.partition("[")
                label = short_name(matrix) + bracket + index
                yield Row(label, nodes, notes.pop(table), Detail.LOOKUPS, ops=[it.op])


def _update(moment: Moment, outline: Outline) -> Picture:
    parameters, sections = moment.episode.parameters, dict[Owner, Section]()
    running = parameters.locate(moment.node or 0)[0]
    names = list(outline.owners)
    for name in names[max(0, names.index(running) - 2 * NEARBY) :][: 4 * NEARBY]:
        owner, nodes = outline.owners[name], parameters[name]
        nodes = nodes.reshape(len(nodes) if nodes.ndim else 1, -1)
        kind = RowKind.TABLE if name in moment.episode.anatomy.by_token else RowKind.MATRIX
        row = Row(short_name(name) if owner[0] else name, nodes, kind=kind)
        sections.setdefault(owner, _empty_section(moment, owner)).rows.append(row)
    return Picture(list(sections.values()), list(sections).index(outline.owners[running]))
