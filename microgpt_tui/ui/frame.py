"""Putting one frame together: the bars at top and bottom, and the view between them."""

from typing import TYPE_CHECKING

from ..drawing.canvas import Canvas, Rect, Sheet
from .footer import draw_footer, draw_narration, draw_strip
from .header import draw_header, draw_tabs
from .panel import Layout
from .popups import Popup
from .scene import Scene

if TYPE_CHECKING:
    from .workbench import Workbench

SMALLEST = 60, 18


def draw_frame(sheet: Sheet, bench: "Workbench") -> Layout:
    """Returns where each panel went, the topmost last."""
    canvas, scene = Canvas(sheet), bench.scene
    if sheet.width < SMALLEST[0] or sheet.height < SMALLEST[1]:
        size, least = f"{sheet.width}×{sheet.height}", "×".join(map(str, SMALLEST))
        canvas.notice(f"This window is too small: it is {size}, and needs {least}. q quits.")
        return []
    story = 1 if sheet.width >= 150 else 2
    numbers = 1
    if bench.guide and sheet.height < 32:  # there is room for the story or the strip, not both
        speaking = bench.message[0] or bench.prompt or bench.session.meter
        stepping = bench.view_name == "step" and not bench.panel.held
        numbers, story = (0, story) if stepping else (0, 1) if speaking else (1, 0)
    header, tabs, body, strip, narration, footer = canvas.rect.rows(1, 1, None, numbers, story, 1)
    draw_header(canvas.part(*header), bench)
    draw_tabs(canvas.part(*tabs), bench)

    layout: Layout = []
    if scene is None:
        canvas.part(*body).notice("Starting… The first launch takes a few seconds to compile.")
    else:
        if bench.guide:
            body, dock = body.rows(None, _height(bench.guide, body, body.height // 2, scene))
        view = bench.view
        for panel in view.panels:
            panel.focused, panel.node, panel.detail = panel is view.focused, None, ""
        view.prepare(scene)
        layout = [(view.focused, body)] if bench.zoomed else view.layout(body, scene)
        if bench.guide:
            layout.append((bench.guide, dock))
        for panel, rect in layout:
            panel.muted = bool(bench.guide) and panel is not bench.guide
            panel.paint(canvas.part(*rect), scene)
        if hidden := sum(panel not in dict(layout) for panel in view.panels):
            _hint_at_more(
                canvas.part(*body), "z shows all" if bench.zoomed else f"tab: {hidden} more"
            )
        draw_strip(canvas.part(*strip), bench, scene, layout)
        if bench.popup:
            area = Rect(0, body.y, sheet.width, narration.y - body.y)
            _, rect = area.rows(None, _height(bench.popup, area, area.height, scene))
            canvas.part(*rect).clear()
            canvas.on_click(*rect, lambda x, y: None)
            bench.popup.paint(canvas.part(*rect), scene)
            layout.append((bench.popup, rect))
    draw_narration(canvas.part(*narration).part(1, 0, sheet.width - 2), bench)
    draw_footer(canvas.part(*footer), bench)
    return layout


def _hint_at_more(body: Canvas, text: str) -> None:
    """In the top right border, unless a title is there."""
    start = body.width - len(text) - 3
    if set(body.sheet.chars[body.top][start:-1]) == {"─"}:
        body.put(start, 0, f" {text} ", "dim")


def _height(popup: Popup, area: Rect, most: int, scene: Scene) -> int:
    return min(most, popup.height(area.width - 4, scene) + 2)
