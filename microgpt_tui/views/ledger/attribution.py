"""Why this token: its logit, split among the parts of the model that wrote it."""

from ...canvas.canvas import Canvas, fit, width_of
from ...canvas.shades import bar
from ...engine.analysis.attribution import (
    Attribution,
    Logit,
    LogitPart,
    SourceKind,
    attribute,
    latest_logit,
    logit_of,
    total,
)
from ...engine.arrays import Floats
from ...engine.errors import CommandError
from ...engine.recording.moment import Moment
from ...engine.text import exact, number
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.wording import fit_number

READS = {
    SourceKind.EMBEDDING: "What the token and its position say, before any layer adds to them.",
    SourceKind.BIAS: "Numbers that are added whatever the input is.",
    SourceKind.UNSPLIT: "This went through a function that a sum can't be followed through.",
    SourceKind.HEAD: "This head's output is not its weighted values, so it isn't split by "
    "position.",
}
NAME = 17


class SourcesPanel(Panel):
    """`row` is the embedding, a head or an MLP. It is about the logit that was asked for until the
    cursor moves, and then about the cursor's."""

    title = "Why this token"
    enter_does = "inspects its largest part"
    from_top = True

    def __init__(self) -> None:
        super().__init__()
        self.asked: tuple[Moment, Logit] | None = None
        self.logit: Logit | None = None
        self.found: Attribution | None = None
        self.status = ""

    def prepare(self, scene: Scene) -> None:
        moment, self.found = scene.moment, None
        try:
            picked = None if self.asked else logit_of(moment.episode, scene.selected)
            if picked and picked.node < moment.frontier:
                self.asked = moment, picked
            asked = self.asked[1] if self.asked and self.asked[0] == moment else None
            self.logit = logit = asked or latest_logit(moment)
            self.status = "No logit is computed yet: . runs a token through the model."
        except CommandError as error:
            self.logit, logit, self.status = None, None, f"{str(error).capitalize()}."
        if logit:
            later = scene.later("attribution", logit, lambda progress: attribute(logit, progress))
            self.found, self.status = later.current, later.status

    def group(self) -> list[LogitPart]:
        """The selected one or, until the user picks, the largest that can be split."""
        groups = list(self.found.groups.values()) if self.found else []
        sizes = [abs(total(parts)) * bool(parts[0].name) for parts in groups]
        return groups[self.row.clamp(len(groups), sizes.index(max(sizes)))] if groups else []

    def turn(self, scene: Scene, way: int) -> None:
        """To the next token in order of logit."""
        if logit := self.logit:
            _, order = _ranked(scene, logit)
            other = logit._replace(token=order[(order.index(logit.token) + way) % len(order)])
            if other.node < scene.moment.frontier:
                self.asked = scene.moment, other

    def enter(self, controller: Controls) -> None:
        if parts := self.group():
            controller.selection.inspect(max(parts, key=lambda part: abs(part.value)).node)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if not (self.found and self.logit):
            raise NothingToShow(self.status)
        (episode, position, token), found, chosen = self.logit, self.found, self.group()
        read = "".join(map(scene.token, episode.anatomy.tokens[1 : position + 1]))[-20:]
        self.title = f"Why {scene.token(token)} · after {read or 'BOS'}"
        groups = [(name, total(parts)) for name, parts in found.groups.items()]
        table = canvas.part(0, 0, height=min(len(groups) + 1, canvas.height - 2))
        scale = SignedBars([found.logit, *(value for _, value in groups)])
        canvas.put(0, 0, f"{'source':{NAME}}{'adds':>9}", "dim")
        for index, y in self.rows(table, 1, len(groups)):
            scale.draw(table, y, *groups[index], "bold" * (index == self.row.index))
        canvas.put(0, table.height, "─" * canvas.width, "faint")
        scale.draw(canvas, table.height + 1, f"logit of {scene.token(token)}", found.logit, "bold")
        words = (
            "The embedding, each head and each MLP add a vector to the residual stream, and a "
            "logit is a weighted sum of that stream. So their shares add up to it."
        )
        words += " A norm or a gate scales them, and is held at its value." * found.held
        y = table.height + 3
        if canvas.height - y >= 10:
            y = canvas.paragraph(y, words) + 1
        self._draw_rivals(canvas.part(0, y), scene, self.logit)
        self.add_note("a norm or gate is held" * found.held)
        self.add_note("< > other tokens · → its parts")
        self.detail = f"{chosen[0].group} adds {exact(total(chosen))} of {exact(found.logit)}"

    def _draw_rivals(self, canvas: Canvas, scene: Scene, logit: Logit) -> None:
        if canvas.height < 3:
            return
        values, order = _ranked(scene, logit)
        order = [token for token in order if values[token] == values[token]][: canvas.height - 1]
        scale = SignedBars(values[order].tolist())
        canvas.put(0, 0, "the largest logits here", "dim")
        for y, token in enumerate(order, 1):
            mine = token == logit.token
            name = f"{fit(scene.token(token), 3, right=True)}{' ◀' * mine}"
            scale.draw(canvas, y, name, values[token], "good bold" * mine)

        def click(x: int, y: int) -> None:
            self.asked = scene.moment, logit._replace(token=order[y])

        canvas.on_click(0, 1, canvas.width, len(order), click)


def _ranked(scene: Scene, logit: Logit) -> tuple[Floats, list[int]]:
    """The logits at its position, and the tokens in order of them."""
    assert logit.episode.anatomy.logits is not None
    values = scene.moment.data(logit.episode.anatomy.logits[logit.position])
    return values, (-values).argsort(kind="stable").tolist()


class PartsPanel(Panel):
    """The selected source: a head's positions in order, or an MLP's units, largest first."""

    title = "Parts"
    from_top = True

    def __init__(self, sources: SourcesPanel) -> None:
        super().__init__()
        self._sources = sources

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if not (parts := self._sources.group()):
            return
        first, self.title = parts[0], parts[0].group[0].upper() + parts[0].group[1:]
        if not first.name:
            self.node = first.node
            raise NothingToShow(READS[first.kind])
        by_unit = first.kind is SourceKind.UNIT
        self.title += " · by unit" if by_unit else " · by position read"
        parts = sorted(parts, key=lambda part: -abs(part.value)) if by_unit else parts
        scale = SignedBars([part.value for part in parts])
        heading = "activation" if by_unit else "attention"
        named = max(width_of(part.name) for part in parts)
        canvas.put(0, 0, f"{heading:>{named + 7}}{'adds':>9}", "dim")
        for index, y in self.rows(canvas, 1, len(parts)):
            part = parts[index]
            own = fit_number(scene.moment.value(part.node) or 0, 7, 3)
            name, style = f"{fit(part.name, named)}{own:>7}", "" if part.value else "dim"
            scale.draw(canvas, y, name, part.value, style, named + 7)
        part = parts[self.row.index]
        self.node, self.detail = part.node, f"{part.source} adds {exact(part.value)}"
        if by_unit and (idle := sum(not part.value for part in parts)):
            self.add_note(f"{idle} add 0")


class SignedBars:
    """Bars that go right from a shared 0 for positive numbers, and left for negative ones."""

    def __init__(self, values: list[float]) -> None:
        self._low = min(0, *values)
        self._span = max(0, *values) - self._low or 1

    def draw(
        self, canvas: Canvas, y: int, name: str, value: float, style: str, width: int = NAME
    ) -> None:
        x = canvas.spans(
            0, y, (fit(name, width), style), (f"{number(value, 3):>9} ", "data" if value else "dim")
        )
        if (room := min(50, canvas.width - x - 1)) < 3:
            return
        zero = x + round(-self._low / self._span * room)
        canvas.put(zero, y, "│", "faint")
        if value > 0:
            canvas.put(zero + 1, y, bar(value / self._span, room)[: x + room - zero], "data+")
        elif zero > x and (halves := round(-value / self._span * room * 2)):
            canvas.right(zero, y, ("▐" * (halves % 2) + "█" * (halves // 2))[x - zero :], "data-")
