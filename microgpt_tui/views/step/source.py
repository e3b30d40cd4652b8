"""The source, with the running expression marked."""

import io
import keyword
import tokenize
from functools import lru_cache
from pathlib import PurePath

from ...canvas.canvas import Canvas, cells_of, width_of
from ...engine.recording.cells import cell_of, line_label
from ...engine.recording.trace import Site
from ...widgets.controls import Controls
from ...widgets.panel import Panel
from ...widgets.scene import NothingToShow, Scene

TOKEN_STYLES = {tokenize.COMMENT: "dim", tokenize.STRING: "good", tokenize.NUMBER: "data"}
PLAIN_MARK = "◇"
"""Beside a line that runs as plain Python."""


class SourcePanel(Panel):
    title = "Source"
    _site: Site | None = None

    @property
    def line(self) -> int:
        return self.row.index + 1

    def enter(self, controller: Controls) -> None:
        controller.press("b")

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        if scene.frame is None:
            raise NothingToShow("This event has no line in the script.")
        site, stack = scene.frame.site, scene.moment.stack
        if site != self._site:
            self._site = site
            self.release()
        lines = _coloured(scene.timeline.source(site.file))
        cell = cell_of(site.file, site.line)
        name = PurePath(site.file).name + (f" · cell {cell[0]}" if cell else "")
        self.title = f"{name} · {' › '.join(frame.function for frame in stack)}"
        if scene.depth:
            self.note = f"showing {scene.frame.function} · d goes back in"
        elif self.focused:
            self.note = "b sets a breakpoint"
        if len(stack) - scene.depth > 1 and canvas.height > 3:
            _draw_caller(canvas, scene, stack[-2 - scene.depth].site)
            canvas = canvas.part(0, 1)
        shown = self.row.window(len(lines), canvas.height, site.line - 1, canvas.height // 3)
        gutter = len(str(len(lines))) + 3
        code = canvas.part(gutter, 0)
        marks = {
            i: _marked(site, i + 1, lines[i][0])
            for i in shown
            if site.line <= i + 1 <= site.end_line
        }
        shift = self._shift(code.width, [lines[i][0] for i in shown], marks.get(site.line - 1))
        stops = {b.line: b.enabled for b in scene.breakpoints if b.file == site.file}
        plain = {at.line for at in scene.run.uncompiled if at.file == site.file}
        phase = scene.moment.phase
        for y, i in enumerate(shown):
            _, cells, styles = lines[i]
            _, number = cell_of(site.file, i + 1) or (0, i + 1)
            canvas.right(gutter - 1, y, str(number or ""), "bold" if i in marks else "faint")
            code.cells(-shift, y, cells, styles)
            if len(cells) - shift > code.width:
                code.put(code.width - 1, y, "…", "dim")
            if i + 1 in plain:
                canvas.put(1, y, PLAIN_MARK, "data")
            if i + 1 in stops:
                canvas.put(0, y, "●" if stops[i + 1] else "○", "bad")
            if i in marks:
                canvas.put(1, y, "▶" * (i + 1 == site.line), f"{phase} bold")
                canvas.restyle(0, y, canvas.width, "on:raised")
                code.restyle(
                    marks[i].start - shift, y, len(marks[i]), f"{phase} on:ground bold reverse"
                )
            elif i == self.row.index:
                self.highlight(canvas, y)
        self.pickable(canvas, 0, 0, shown)

    def _shift(self, room: int, lines: list[str], marked: range | None) -> int:
        """Scroll sideways: drop shared indentation if lines are long, and keep the mark in view."""
        excess = max(map(len, lines), default=0) - room
        indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
        shift = max(0, min(indent, excess))
        if marked:
            shift = min(max(shift, marked.stop + 1 - room), marked.start)
        return shift + 8 * self.column.clamp(max(0, excess) // 8 + 2, 0)


def _draw_caller(canvas: Canvas, scene: Scene, site: Site) -> None:
    """The calling line, which shows what a helper such as `linear` is being used for."""
    lines = _coloured(scene.timeline.source(site.file))
    if site.line <= len(lines):
        text = lines[site.line - 1][0].strip()
        canvas.spans(0, 0, (f"from {line_label(*site[:2])}: ", "faint"), (text, "dim"))


def _marked(site: Site, number: int, text: str) -> range:
    """The cells of one line that a site covers."""

    def cell(byte: int) -> int:
        return width_of(text.encode()[:byte].decode(errors="ignore").replace("\t", "    "))

    first = site.column if number == site.line else len(text) - len(text.lstrip())
    return range(cell(first), cell(site.end_column if number == site.end_line else 10**6))


@lru_cache(maxsize=8)
def _coloured(source: str) -> list[tuple[str, tuple[str, ...], list[str]]]:
    """Each line's text, its cells and their styles."""
    texts = source.removesuffix("\n").split("\n")
    styles = [[""] * len(text) for text in texts]
    previous = ""
    for kind, text, (first, start), (last, end), _ in tokenize.generate_tokens(
        io.StringIO(source).readline
    ):
        style = "violet" if keyword.iskeyword(text) else TOKEN_STYLES.get(kind, "")
        if previous in ("def", "class"):
            style = "accent bold"
        elif text.startswith('"""'):
            style = "dim"
        for row in range(first - 1, last) if style else ():
            span = slice(start if row == first - 1 else 0, end if row == last - 1 else None)
            styles[row][span] = [style] * len(styles[row][span])
        previous = text
    lines = []
    for text, row_styles in zip(texts, styles):
        if not (text.isascii() and text.isprintable()):
            widths = (4 if char == "\t" else width_of(char) for char in text)
            row_styles = [style for style, width in zip(row_styles, widths) for _ in range(width)]
        lines.append((text, cells_of(text.replace("\t", "    ")), row_styles))
    return lines
