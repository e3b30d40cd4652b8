"""The loss over the whole run, with the cursor on it."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ..drawing.canvas import Canvas, Rect, Sheet
from ..drawing.plot import Curve, column_of, index_at, plot, row_of, smoothed
from ..engine.arrays import Floats
from ..engine.text import exact, number
from ..ui.panel import Panel
from ..ui.scene import Scene

if TYPE_CHECKING:
    from ..ui.workbench import Workbench

LEFT = 6


class LossCurvePanel(Panel):
    """`column` is an iteration, from 0. What lies after the cursor is drawn faintly."""

    title = "Loss"

    def __init__(self, raw: bool = False) -> None:
        super().__init__()
        self.raw, self._stride = raw, 1
        self._picture: tuple[object, Sheet] | None = None

    def move(self, across: int, down: int) -> None:
        """Left and right go by a column of the plot, up and down by one iteration."""
        self.pick(0, self.column.index + across * self._stride + down)

    def enter(self, bench: "Workbench") -> None:
        bench.run(f"goto {self.column.index + 1} forward end", self.release)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        timeline, episode = scene.run or scene.timeline, scene.episode
        losses = timeline.losses
        count = max(timeline.num_iterations or 0, len(losses), 1)
        now = len(losses) - 1 if episode.is_sample else episode.number - 1
        if left_at := getattr(scene.timeline, "left_at", None):
            now = min(now, left_at.episode.index)
        window = max(1, min(count // 20, 5000))
        self.title = "Loss" + (f" · mean of the last {window}" if window > 1 else "")
        width = canvas.width - LEFT
        if not len(losses) or canvas.height < 2 or width < 2:
            canvas.notice("No iteration has finished yet.")
            return

        cursor = column_of(max(0, now), count, width)
        original = scene.debugger.original.losses if scene.run and scene.run.edits else losses[:0]
        guess = math.log(len(episode.vocabulary)) if episode.vocabulary else None
        key = timeline, len(losses), len(original), canvas.rect, canvas.theme, self.raw
        if not self._picture or self._picture[0] != key:
            sheet = Sheet(canvas.width, canvas.height, canvas.theme)
            self._plot(Canvas(sheet), losses, original, count, window, guess)
            self._picture = key, sheet
        sheet, ahead = self._picture[1], LEFT + cursor + 1
        for y in range(canvas.height):
            styles = sheet.styles[y]
            canvas.cells(
                0,
                y,
                sheet.chars[y],
                styles[:ahead] + ["dim" if s == "accent" else s for s in styles[ahead:]],
            )

        self._stride = max(1, count // width)
        picked = self.column.clamp(count, now)
        area = canvas.part(LEFT, 0, width, canvas.height - 1)
        for y in range(area.height):
            if sheet.chars[y][LEFT + cursor] == " ":
                area.put(cursor, y, "│", str(scene.moment.phase))
            if self.held:
                area.restyle(column_of(picked, count, width), y, 1, "reverse")
        area.on_click(*area.rect, lambda x, y: self.pick(0, index_at(x, count, width)))
        self.note = "violet: before your edits" if len(original) else ""
        self.detail = f"iteration {picked + 1}"
        if picked < len(losses):
            self.detail += f"  loss = {exact(losses[picked])}"
        if scene.run:
            self.detail += f"  {scene.run.job.doc(picked)[:40]}"
        self.detail += "  · enter goes there"

    def _plot(
        self,
        canvas: Canvas,
        losses: Floats,
        original: Floats,
        count: int,
        window: int,
        guess: float | None,
    ) -> None:
        curves = [Curve(losses, "faint")] if self.raw and window > 1 else []
        curves += [Curve(smoothed(original, window), "violet")] if len(original) else []
        curves.append(Curve(smoothed(losses, window), "accent"))
        every = np.concatenate([*(curve.values for curve in curves), [guess] if guess else []])
        every = every[np.isfinite(every)]
        low, high = (float(every.min()), float(every.max())) if len(every) else (0, 1)
        area = canvas.part(*Rect(LEFT, 0, canvas.width - LEFT, canvas.height - 1))
        plot(area, curves, count, low, high)
        for y in range(0, area.height, max(1, area.height - 1) if area.height < 9 else 4):
            canvas.right(
                LEFT - 1, y, number(high - (high - low) * y / max(1, area.height - 1), 3)[:5], "dim"
            )
        if guess:
            y, text = (
                row_of(guess, low, high, area.height),
                f" guessing: ln {round(math.exp(guess))} = {guess:.2f}",
            )
            for x, char in enumerate(text.rjust(area.width, "╌")[-area.width :]):
                if canvas.sheet.chars[y][LEFT + x] == " ":
                    area.put(x, y, char, "faint" if char == "╌" else "dim")
        y = canvas.height - 1
        canvas.put(LEFT, y, "1", "dim")
        canvas.put(LEFT + (area.width - 9) // 2, y, "iteration", "dim")
        canvas.right(canvas.width, y, f"{count:,}", "dim")
