"""Putting one frame together: the bars at top and bottom, and the view between them."""

from typing import TYPE_CHECKING

from ..canvas.canvas import Canvas, CellGrid, Rect
from ..widgets.panel import Layout
from ..widgets.scene import Scene
from .footer import draw_footer, draw_narration, draw_strip
from .header import draw_header, draw_tabs
from .popups.popup import Popup

if TYPE_CHECKING:
    from .controller import Controller

SMALLEST = 60, 18


def draw_frame(sheet: CellGrid, controller: "Controller") -> Layout:
    """Returns where each panel went, the topmost last."""
    canvas, scene = Canvas(sheet), controller.scene
    if sheet.width < SMALLEST[0] or sheet.height < SMALLEST[1]:
        size, least = f"{sheet.width}×{sheet.height}", "×".join(map(str, SMALLEST))
        canvas.notice(f"This window is too small: it is {size}, and needs {least}. q quits.")
        return []
    story = 1 if sheet.width >= 150 else 2
    numbers = 1
    if controller.guide and sheet.height < 32:  # there is room for the story or the strip, not both
        speaking = controller.message[0] or controller.prompt or controller.session.meter
        stepping = controller.view_name == "step" and not controller.panel.held
        numbers, story = (0, story) if stepping else (0, 1) if speaking else (1, 0)
    header, tabs, body, strip, narration, footer = canvas.rect.rows(1, 1, None, numbers, story, 1)
    draw_header(canvas.part(*header), controller)
    draw_tabs(canvas.part(*tabs), controller)

    layout: Layout = []
    if controller.held:
        canvas.part(*body).notice(f"{controller.held.question} (y yes · any other key quits)")
    elif scene is None:
        canvas.part(*body).notice("Starting… The first launch takes a few seconds to compile.")
    else:
        if controller.guide:
            body, dock = body.rows(None, _height(controller.guide, body, body.height // 2, scene))
        view = controller.view
        for panel in view.panels:
            panel.focused, panel.node, panel.detail = panel is view.focused, None, ""
        view.prepare(scene)
        layout = [(view.focused, body)] if controller.zoomed else view.layout(body, scene)
        if controller.guide:
            layout.append((controller.guide, dock))
        for panel, rect in layout:
            panel.muted = bool(controller.guide) and panel is not controller.guide
            panel.paint(canvas.part(*rect), scene)
        if hidden := sum(panel not in dict(layout) for panel in view.panels):
            _hint_at_more(
                canvas.part(*body), "z shows all" if controller.zoomed else f"tab: {hidden} more"
            )
        draw_strip(canvas.part(*strip), controller, scene, layout)
        if controller.popup:
            area = Rect(0, body.y, sheet.width, narration.y - body.y)
            _, rect = area.rows(None, _height(controller.popup, area, area.height, scene))
            canvas.part(*rect).clear()
            canvas.on_click(*rect, lambda x, y: None)
            controller.popup.paint(canvas.part(*rect), scene)
            layout.append((controller.popup, rect))
    draw_narration(canvas.part(*narration).part(1, 0, sheet.width - 2), controller)
    draw_footer(canvas.part(*footer), controller)
    return layout


def _hint_at_more(body: Canvas, text: str) -> None:
    """In the top right border, unless a title is there."""
    start = body.width - len(text) - 3
    if set(body.sheet.chars[body.top][start:-1]) == {"─"}:
        body.put(start, 0, f" {text} ", "dim")


def _height(popup: Popup, area: Rect, most: int, scene: Scene) -> int:
    return min(most, popup.height(area.width - 4, scene) + 2)
