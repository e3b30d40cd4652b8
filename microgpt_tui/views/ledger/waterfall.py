"""A gradient building up: each share is a block that starts where the last one ended."""

import numpy as np

from ...canvas.canvas import Canvas
from ...engine.analysis.ledger import Ledger
from ...engine.recording.labels import label
from ...engine.text import exact
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import NothingToShow, Scene, need
from ...widgets.wording import fit_number, position_name, when_gradients
from .ledger import NO_LEDGER, share_style

MARGIN = 9
"""Cells for the numbers on the vertical axis."""


class WaterfallPanel(Panel):
    title = "Running total"
    ledger: Ledger | None = None

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        ledger = need(self.ledger, NO_LEDGER)
        self.centre_on(ledger.node)
        self.title = f"Running total · {label(scene.episode, ledger.node)}"
        levels = np.concatenate([[ledger.opening], ledger.totals[: ledger.arrived]])
        if not (ledger.arrived and np.isfinite(levels).all()):
            raise NothingToShow(_why_empty(scene, ledger))
        width = max(1, min(18, (canvas.width - MARGIN) // ledger.expected))
        captioned = width >= 8 and canvas.height >= 10
        chart = canvas.part(MARGIN, 0, None, canvas.height - 1 - 2 * captioned)
        shown = self.column.window(ledger.expected, chart.width // width, ledger.arrived - 1, 4)
        self.note = scrolled(shown, ledger.expected, "uses")
        low, high = min(0.0, levels.min()), max(0.0, levels.max())
        halves = np.rint((high - np.append(levels, 0)) / (high - low or 1) * (2 * chart.height - 1))
        *heights, zero = halves.astype(int).tolist()
        chart.put(0, zero // 2, "╌" * chart.width, "faint")
        for value, y in {high: 0, low: chart.height - 1, 0.0: zero // 2}.items():
            canvas.put(0, y, fit_number(value, MARGIN - 1, 2).rjust(MARGIN - 1), "dim")
        for x, line in zip(range(0, chart.width, width), shown):
            column = chart.part(x, 0, width - (width > 2))
            if line < ledger.arrived:
                _draw_block(column, heights[line], heights[line + 1], ledger.shares[line])
            else:
                column.put(column.width // 2, heights[-1] // 2, "○", "dim")
            if captioned:
                _draw_caption(canvas.part(MARGIN + x, chart.height, width - 1), scene, ledger, line)
        axes = "→ uses, in order of arrival" + ": position and share" * captioned
        canvas.put(0, canvas.height - 1, f"{'↑ grad':>{MARGIN - 1}} {axes}", "dim")
        self.pickable(chart, 0, 0, [0], shown, width, chart.height)
        line = self.column.index
        self.node = int(ledger.users[line])
        if self.focused:
            style = "on:raised" if canvas.theme.shades else "reverse"
            chart.restyle(shown.index(line) * width, 0, width - (width > 2), style, chart.height)
        if line < ledger.arrived:
            self.detail = (
                f"{label(scene.episode, self.node)} adds {exact(ledger.shares[line])}, "
                f"leaving {exact(ledger.totals[line])}"
            )


def _draw_block(canvas: Canvas, start: int, end: int, share: float) -> None:
    """From one height to another, counted in half cells from the top."""
    top, bottom = sorted((start, end))
    for y in range(top // 2, bottom // 2 + 1):
        char = "─" if top == bottom else "▄" if 2 * y < top else "▀" if 2 * y == bottom else "█"
        canvas.put(0, y, char * canvas.width, share_style(share))


def _draw_caption(canvas: Canvas, scene: Scene, ledger: Ledger, line: int) -> None:
    canvas.put(0, 0, position_name(scene, ledger.positions[line]).strip(), "dim")
    if line < ledger.arrived:
        share = ledger.shares[line]
        canvas.put(0, 1, fit_number(share, canvas.width), share_style(share))


def _why_empty(scene: Scene, ledger: Ledger) -> str:
    if ledger.arrived:
        return "This gradient is no longer a finite number."
    if scene.moment.backward and not ledger.expected:
        return "No use adds to this gradient."
    return f"Each share will be a block here, stacked on the last ({when_gradients(scene.moment)})."
