"""How each row of the model's picture looks: its numbers, and a few words about them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...canvas.canvas import Canvas, Span, fit, width_of
from ...canvas.shades import largest, thin_bar
from ...engine.analysis.grains import outline_of
from ...engine.analysis.sizes import changes, size_of
from ...engine.arrays import Floats, Ints
from ...engine.explain.explanation import quoted_token
from ...engine.explain.vectors import share
from ...engine.recording.backward import Status
from ...engine.recording.episode import Phase
from ...engine.text import counted, number
from ...widgets.scene import Scene
from .model_layout import ModelLayout
from .model_rows import Picture, Row, RowKind
from .strips import Strip, letter


class RowPainter:
    def __init__(self, scene: Scene, picture: Picture, layout: ModelLayout) -> None:
        moment = self.moment = scene.moment
        self.layout, self.op, self.position = layout, picture.op, picture.position
        self.episode = moment.episode.documents[picture.document]
        self.shows_bos = self.position is not None and self.episode.vocabulary is not None
        self._moves: dict[Row, Floats] = {}
        if moment.phase is Phase.ADAM:
            every = changes(moment, np.arange(moment.episode.parameters.count))
            self._moves = {row: every[row.nodes] for row in layout.lines}
            self._largest_row = max(largest(_by_row(moved)) for moved in self._moves.values())
            self._sizes = {row: size_of(moved.ravel()) for row, moved in self._moves.items()}
            self._largest_size = largest(np.array([*self._sizes.values()])) or 1

    def is_running(self, row: Row) -> bool:
        if self.op:
            return self.op in row.ops
        return bool(row.nodes.flat[0] <= (self.moment.node or 0) <= row.nodes.flat[-1])

    def _letter(self, token: int) -> str:
        return letter(self.episode.vocabulary, token)

    @cached_property
    def following(self) -> int | None:
        """The token that comes next: the document's, or the one that has been drawn."""
        targets, draw = self.episode.anatomy.targets, self.moment.draw
        if self.episode.is_sample or targets is None or self.position is None:
            return draw.token if draw else None
        return targets[self.position]

    def heading(self, canvas: Canvas) -> None:
        """The document or the sample so far, with the token that is going in."""
        layout, phase, at = self.layout, self.moment.phase, self.position
        if at is None:
            canvas.put(layout.strip, 0, "how far each row moved", "dim")
            canvas.put(layout.note, 0, "the whole matrix", "dim")
            return
        tokens = self.episode.anatomy.tokens[: at + 1 if self.episode.is_sample else None]
        for y in range(layout.top):
            style = "faint" if phase is Phase.BACKWARD else str(phase)
            canvas.put(1, y, "┃" if y else "┏━━━", style)
        canvas.put(layout.label, 0, "token", "bold")
        line = canvas.part(layout.strip, 0, layout.note - layout.strip - 1)
        texts = [f" {self._letter(token)} " for token in tokens]
        spare = line.width - sum(map(width_of, texts))
        x = min(0, line.width - sum(map(width_of, texts[: at + 2])))
        for i, text in enumerate(texts):
            style = f"{phase} bold reverse" if i == at else "bold" if i < at else "dim"
            x = line.put(x, 0, text, style) + (spare >= len(texts) - 1)
        where = f"{quoted_token(self.episode, tokens[at])}, at position {at}"
        canvas.put(layout.note, 0, where, "dim")

    def row(
        self,
        canvas: Canvas,
        row: Row,
        title: str,
        style: str,
        marked: int | None,
        pick: Callable[[int], None],
    ) -> Ints:
        """A `title` stands in for its label. Returns the node that each entry leads to."""
        layout, caption = self.layout, self._caption(row)
        nodes, values, ramp = self._numbers(row)
        area = canvas.part(layout.strip, 0, layout.note - layout.strip - 2)
        headed = row.kind is RowKind.HEADS and area.height > 3
        captioned = caption is not None and area.height > 1
        chart = area.part(0, headed, None, area.height - headed - captioned)
        narrowest = max(width_of(caption(i)[0]) for i in (0, len(nodes) // 2)) if caption else 1
        widest = max(4, area.width // (8 if row.kind is RowKind.TILES else 16))
        strip = Strip.of(values, area.width, row.groups, widest, narrowest or 1)
        if row.kind is RowKind.TILES:
            strip.tiles(chart, values, ramp)
        elif row.kind is RowKind.LOSSES and strip.pitch > 3:
            strip.captions(chart, 0, lambda i: self._loss_figure(values[i], i))
        elif row in self._moves:
            strip.bars(chart, values, ramp, (self._largest_row, 0), "adam")
        else:
            answer = self.following if row.kind is RowKind.CHANCES and ramp == "data" else None
            strip.bars(chart, values, ramp, special=answer)
        if caption and captioned:
            strip.captions(area, area.height - 1, caption)
        for head, x in enumerate(strip.xs[:: len(strip.xs) // row.groups] if headed else ()):
            area.put(x, 0, f"head {head}" if area.width >= 8 * row.groups else str(head), "dim")
        if marked is not None:
            strip.mark(chart, marked)
        strip.on_click(area, pick)

        y, known = headed + chart.height - 1, not np.isnan(values).all()
        label = row.label
        if ramp == "grad":
            label, style = f"∂ {'logits' if row.kind is RowKind.CHANCES else label}", "grad"
        style = style or ("" if known else "dim")
        canvas.put(layout.label, y, fit(title or label, layout.strip - layout.label - 1), style)
        notes = canvas.part(layout.note, 0, layout.end - layout.note)
        lines = self._notes(row, values, ramp, notes.width)[-notes.height :] if known else []
        for line, spans in enumerate(lines, min(y, notes.height - len(lines))):
            notes.spans(0, line, *spans)
        return nodes

    def _numbers(self, row: Row) -> tuple[Ints, Floats, str]:
        """A row turns to its gradient once the backward pass has brought all that it will here."""
        moment, nodes = self.moment, row.nodes
        if row in self._moves:
            most = np.fmax(np.abs(self._moves[row]), 0).argmax(axis=1)
            return nodes[np.arange(len(nodes)), most], _by_row(self._moves[row]), "data"
        if moment.phase is Phase.BACKWARD and row.kind is not RowKind.LOSSES:
            logits, graded = self.episode.anatomy.logits, nodes
            if row.kind is RowKind.CHANCES and logits is not None:
                graded = logits[self.position]
            grads = moment.grads(graded)
            if 0 <= nodes[0] < self.episode.parameters.count:
                arrived = outline_of(moment.episode).is_done(row.ops, moment)
            else:
                arrived = bool((grads.status == Status.FINAL)[graded >= 0].all() & grads.uses.any())
            if arrived:
                return graded, grads.value, "grad"
        return nodes, moment.data(nodes), "data"

    def _loss_figure(self, loss: float, position: int) -> Span:
        text = "·" if loss != loss else f"{loss:.1f}" if 0 <= loss < 9.95 else number(loss, 2)
        return text, "faint" if loss != loss else "data" + " bold" * (position == self.position)

    def _caption(self, row: Row) -> Callable[[int], Span] | None:
        anatomy, following = self.episode.anatomy, self.following
        if row.kind is RowKind.HEADS:
            each = len(row.nodes) // row.groups
            return lambda i: (self._letter(anatomy.tokens[i % each]), "dim")
        if row.kind is RowKind.CHANCES:
            return lambda i: (self._letter(i), "good bold reverse" if i == following else "dim")
        if row.kind is RowKind.LOSSES and (targets := anatomy.targets) is not None:
            return lambda i: (self._letter(targets[i]), "good" if i == self.position else "dim")
        if row.kind is RowKind.TABLE:
            return lambda i: (self._letter(i), "dim")
        return None

    def _notes(self, row: Row, values: Floats, ramp: str, width: int) -> list[list[Span]]:
        """Lines for beside a row. Where there is room for only one, it is the last."""
        if row in self._moves:
            size = self._sizes[row]
            bar = thin_bar(size / self._largest_size, width - 9)
            return [[(number(size, 2).ljust(9), "bold"), (bar, "adam")]]
        if row.kind is RowKind.LOSSES:
            if (loss := self.moment.loss) is not None:
                return [
                    [("the document's loss ", "dim"), (number(loss, 3), "data bold")][width < 25 :]
                ]
            return [[("surprise at each answer"[: None if width > 22 else 8], "dim")]]
        following = self.following
        answer = "" if following is None else quoted_token(self.episode, following)
        if ramp == "grad":
            lines = [[("gradient size ", "dim"), (number(size_of(values), 2), "grad")]]
            if row.kind is RowKind.CHANCES and (values < 0).nonzero()[0].tolist() == [following]:
                lines.append([(answer, "good bold"), (" should be higher", "")])
            return lines
        if row.kind is RowKind.TILES:
            plain = f"size {number(size_of(values), 2)}" if len(values) > 1 else number(values[0])
            notes = (row.note or plain).split(" | ")
            return [[(next((note for note in notes if len(note) <= width), ""), "dim")]]
        top = int(np.nanargmax(values))
        if row.kind is RowKind.HEADS:
            head, key = divmod(top, len(values) // row.groups)
            token = quoted_token(self.episode, self.episode.anatomy.tokens[key])
            most = [(f"head {head}: ", "dim"), (share(values[top]), "data")]
            return [[("where each head looks", "dim")], [*most, (f" on {token}", "dim")]]
        if row.kind is RowKind.UNITS:
            state = "positive" if (values < 0).any() else "on"
            count = f" of {counted(len(values), 'unit')} {state}"
            return [[(str((values > 0).sum()), "data"), (count, "dim")]]
        amount = number if self.episode.anatomy.probs is None else share
        guess = quoted_token(self.episode, top)
        lines = [[("best guess ", "dim"), (f"{guess} ", "bold"), (amount(values[top]), "data")]]
        if following is not None and not np.isnan(values[following:][:1]).all():
            verb = "it draws   " if self.episode.is_sample else "the answer "
            lines.append([(verb, "dim"), (f"{answer} {amount(values[following])}", "good bold")])
        return lines


def _by_row(moved: Floats) -> Floats:
    """Each row's root mean square."""
    sizes: Floats = np.hypot.reduce(np.abs(moved), axis=1) / moved.shape[1] ** 0.5
    return sizes
