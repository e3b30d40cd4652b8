"""How each row of the model's picture looks: its numbers, and a few words about them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...canvas.canvas import Canvas, Span, fit, width_of
from ...canvas.shades import largest, thin_bar
from ...engine.analysis.grains import outline_of
from ...engine.analysis.operations import VectorOp
from ...engine.arrays import Floats, Ints
from ...engine.explain.explanation import quoted_token
from ...engine.explain.vectors import changes, share, size_of
from ...engine.recording.backward import Status
from ...engine.recording.episode import Phase
from ...engine.text import counted, number
from ...widgets.scene import Scene
from .model_rows import Look, Row, Section
from .strips import Strip


class Columns(NamedTuple):
    label: int
    strip: int
    note: int
    end: int

    BOX = 4  # type: ignore[misc]

    @classmethod
    def of(cls, width: int, boxed: bool) -> "Columns":
        label, end = cls.BOX + 1 + boxed, width - 2 * boxed
        strip = label + 12 + (width >= 130) * 2
        cells = max(16, min(96, (end - strip - 22) // 16 * 16))
        return cls(label, strip, strip + cells + 2, end)


class RowPainter:
    def __init__(self, scene: Scene, sections: Sequence[Section], op: VectorOp | None) -> None:
        moment = self.moment = scene.moment
        self.scene, self.outline, self.op = scene, outline_of(moment.episode), op
        first = sections[0].ops[0] if sections[0].ops else None
        self.position = first.position if first else None
        self.episode = moment.episode.documents[first.document if first else 0]
        self.moves: dict[Row, Floats] = {}
        if moment.phase is Phase.ADAM:
            every = changes(moment, np.arange(moment.episode.parameters.count))
            self.moves = {row: every[row.nodes] for each in sections for row in each.rows}
            self.row_moves = {
                row: np.sqrt(np.square(moved).mean(axis=1)) for row, moved in self.moves.items()
            }
            self.sizes = {row: size_of(moved.ravel()) for row, moved in self.moves.items()}
            self.row_scale = largest(np.concatenate(list(self.row_moves.values())))
            self.scale = largest(np.array(list(self.sizes.values())))

    def is_updating(self, row: Row) -> bool:
        return row in self.moves and row.nodes.flat[0] <= self.moment.node <= row.nodes.flat[-1]

    def letter(self, token: int) -> str:
        vocabulary = self.episode.vocabulary
        return "•" if vocabulary and token == vocabulary.bos else self.scene.token(token)

    @property
    def following(self) -> int | None:
        """The token that comes next: the document's, or the one that has been drawn."""
        targets, draw = self.episode.anatomy.targets, self.moment.draw
        if self.episode.is_sample or targets is None or self.position is None:
            return draw.token if draw else None
        return targets[self.position]

    def tokens(self, canvas: Canvas, columns: Columns, height: int) -> None:
        """The document or the sample so far, with the token that is going in."""
        at, tokens = self.position or 0, list(self.episode.anatomy.tokens)
        if self.episode.is_sample:
            tokens = tokens[: at + 1]
        style = "faint" if self.moment.phase is Phase.BACKWARD else str(self.moment.phase)
        for y in range(height):
            canvas.put(0, y, "┃" if y else "┏━━━", style)
        canvas.put(columns.label, 0, "token", "bold")
        room = columns.note - columns.strip - 2
        gap = " " * (3 * len(tokens) + 2 <= room)
        x, first = columns.strip, max(0, at + 1 - room // 3)
        line = canvas.part(0, 0, columns.note - 1)
        for i, token in enumerate(tokens[first:], first):
            if i == at:
                x = line.put(x, 0, f" {self.letter(token)} ", f"{self.moment.phase} bold reverse")
            else:
                x = line.put(x, 0, f" {self.letter(token)}{gap}", "bold" if i < at else "dim")
        canvas.put(
            columns.note, 0, f"{quoted_token(self.episode, tokens[at])}, at position {at}", "dim"
        )

    def row(
        self,
        canvas: Canvas,
        columns: Columns,
        row: Row,
        label: Span,
        marked: int | None,
        pick: Callable[[int], None],
    ) -> Ints:
        """Returns the node that each of its entries leads to."""
        nodes, values, ramp = self._numbers(row)
        caption = self._caption(row)
        area = canvas.part(columns.strip, 0, columns.note - columns.strip - 2)
        headed = row.look is Look.HEADS and area.height > 3
        captioned = caption is not None and area.height > 1
        chart = area.part(0, headed, None, area.height - headed - captioned)
        narrowest = width_of(caption(int(np.nan_to_num(values).argmax()))[0]) if caption else 1
        strip = Strip.of(
            values, area.width, row.groups, max(4, area.width // 16), max(1, narrowest)
        )
        if row.look is Look.TILES:
            strip.tiles(chart, values, ramp)
        else:
            scale = self.row_scale if row in self.moves else None
            strip.bars(chart, values, ramp, scale)
        if caption and captioned:
            strip.captions(area, area.height - 1, caption)
        for head, x in enumerate(strip.xs[:: len(strip.xs) // row.groups] if headed else ()):
            area.put(x, 0, f"head {head}" if area.width > 8 * row.groups else str(head), "dim")
        if marked is not None:
            strip.mark(chart, marked)
        strip.on_click(area, pick)

        y, known = headed + chart.height - 1, not np.isnan(values).all()
        text = "∂ " * (ramp == "grad") + label[0]
        ink = "grad" if ramp == "grad" else label[1] or ("" if known else "dim")
        canvas.put(columns.label, y, fit(text, columns.strip - columns.label - 1), ink)
        notes = canvas.part(columns.note, 0, columns.end - columns.note)
        lines = self._notes(row, values, ramp, notes.width) if known else [[(row.note, "faint")]]
        lines = [[]] if row in self.moves and not known else lines[: notes.height]
        for line, spans in enumerate(lines, min(y, notes.height - len(lines))):
            notes.spans(0, line, *spans)
        return nodes

    def _numbers(self, row: Row) -> tuple[Ints, Floats, str]:
        """A row shows its gradient once the backward pass has brought all that it will here."""
        moment, nodes = self.moment, row.nodes
        if row in self.moves:
            most = np.nan_to_num(np.abs(self.moves[row])).argmax(axis=1)
            return nodes[np.arange(len(nodes)), most], self.row_moves[row], "data"
        if moment.phase is Phase.BACKWARD and row.look is not Look.LOSSES:
            logits = self.episode.anatomy.logits
            graded = (
                logits[self.position] if row.look is Look.CHANCES and logits is not None else nodes
            )
            grads = moment.grads(graded)
            if nodes[0] < self.episode.parameters.count:
                if self.outline.is_done(row.ops, moment):
                    return graded, grads.value, "grad"
            elif (grads.status == Status.FINAL).all() and grads.uses.any():
                return graded, grads.value, "grad"
        return nodes, moment.data(nodes), "data"

    def _caption(self, row: Row) -> Callable[[int], Span] | None:
        anatomy, following = self.episode.anatomy, self.following
        if row.look is Look.HEADS:
            each = len(row.nodes) // row.groups
            return lambda i: (self.letter(anatomy.tokens[i % each]), "dim")
        if row.look is Look.CHANCES:
            return lambda i: (self.letter(i), "good bold reverse" if i == following else "dim")
        if row.look is Look.LOSSES and (targets := anatomy.targets) is not None:
            return lambda i: (self.letter(targets[i]), "good bold" if i == self.position else "dim")
        if row.look is Look.MATRIX and row.note in anatomy.by_token:
            return lambda i: (self.letter(i), "dim")
        return None

    def _notes(self, row: Row, values: Floats, ramp: str, width: int) -> list[list[Span]]:
        if row in self.moves:
            size = self.sizes[row]
            bar = thin_bar(size / (self.scale or 1), width - 9)
            return [[(number(size, 2).ljust(9), "bold"), (bar, "adam")]]
        if row.look is Look.LOSSES:
            return [self._loss_note(values)]
        following = self.following
        name = "" if following is None else quoted_token(self.episode, following)
        if ramp == "grad":
            lines = [[("gradient of size ", "dim"), (number(size_of(values), 2), "grad")]]
            if row.look is Look.CHANCES and (values < 0).nonzero()[0].tolist() == [following]:
                return [[(name, "good bold"), (" should score higher", "")], *lines]
            return lines
        top = int(np.nanargmax(values))
        if row.look is Look.HEADS:
            head, key = divmod(top, len(values) // row.groups)
            token = quoted_token(self.episode, self.episode.anatomy.tokens[key])
            most = [
                (f"head {head}: ", "dim"),
                (share(values[top]), "data"),
                (f" on {token}", "dim"),
            ]
            where = "where each head looks" if row.groups > 1 else "where it looks"
            return [[(where, "dim")], most]
        if row.look is Look.UNITS:
            on = int((values > 0).sum())
            state = "on" if not (values < 0).any() else "positive"
            return [[(str(on), "data"), (f" of {counted(len(values), 'unit')} {state}", "dim")]]
        if row.look is Look.CHANCES:
            amount = number if self.episode.anatomy.probs is None else share
            guess = quoted_token(self.episode, top)
            lines = [[("best guess ", "dim"), (f"{guess} ", "bold"), (amount(values[top]), "data")]]
            if following is not None and following < len(values) and not np.isnan(values).all():
                verb = "drew " if self.episode.is_sample else "the answer "
                chance = "·" if np.isnan(values[following]) else amount(values[following])
                lines.append([(verb, "dim"), (f"{name} ", "good bold"), (chance, "data")])
            return lines
        note = row.note or f"size {number(size_of(values), 2)}"
        return [
            [
                (
                    note if len(note) <= width else note.replace("residual ", "").partition(",")[0],
                    "dim",
                )
            ]
        ]

    def _loss_note(self, values: Floats) -> list[Span]:
        moment, here = self.moment, values[self.position]
        spans = [] if np.isnan(here) else [(f"{here:.2f}", "data bold"), (" here  ", "dim")]
        if moment.loss is not None:
            return [*spans, (f"{moment.loss:.2f}", "data bold"), (" in all", "dim")]
        return spans or [("at each position", "dim")]
