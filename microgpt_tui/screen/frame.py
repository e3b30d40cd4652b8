"""Puts one frame together: the bars at top and bottom, and the view between them."""

from collections.abc import Callable
from typing import Any

from ..canvas.canvas import Canvas, Rect
from ..widgets.panel import Key
from ..widgets.scene import Scene
from .displays import display_lines
from .footer import draw_footer, draw_narration, draw_strip
from .header import draw_header, draw_tabs
from .session import ScreenSession

SMALLEST = 60, 18


def draw_frame(
    session: ScreenSession, keys: list[Key[Any]], do: Callable[[Key[Any]], None]
) -> None:
    canvas, scene = Canvas(session.grid), session.opened
    session.layout, session.popup_area = [], canvas.rect
    if canvas.width < SMALLEST[0] or canvas.height < SMALLEST[1]:
        size, least = f"{canvas.width}×{canvas.height}", "×".join(map(str, SMALLEST))
        canvas.notice(f"This window is too small: it is {size}, and needs {least}. q quits.")
        return
    pinned = display_lines(scene, canvas.width - 2) if scene else []
    header, tabs, body, displays, strip, narration, footer = canvas.rect.rows(
        1, 1, None, len(pinned), *_strip_and_narration_rows(session), 1
    )
    session.popup_area = body._replace(height=body.height + displays.height + strip.height)
    draw_header(canvas.part(*header), session)
    draw_tabs(canvas.part(*tabs), session)
    if scene:
        _draw_view(canvas, body, session, scene)
        for y, line in enumerate(pinned, displays.y):
            canvas.spans(1, y, *line)
        draw_strip(canvas.part(*strip), session, scene)
    elif not session.popup:
        canvas.part(*body).notice("Starting… The first launch takes a few seconds to compile.")
    draw_narration(canvas.part(*narration).part(1, 0, canvas.width - 2), session)
    draw_footer(canvas.part(*footer), session, keys, do)


def _strip_and_narration_rows(session: ScreenSession) -> tuple[int, int]:
    """Under the tour's card, a small window has room for only one of them."""
    narration = 1 if session.grid.width >= 150 else 2
    if not session.card or session.grid.height >= 32:
        return 1, narration
    if not session.selection.in_panel:
        return (0, narration) if session.card.state.page.narrate else (1, 1)
    return (0, 1) if session.message[0] or session.prompt or session.queue.meter else (1, 0)


def _draw_view(canvas: Canvas, body: Rect, session: ScreenSession, scene: Scene) -> None:
    view, card = session.view, session.card
    if card:
        body, dock = body.rows(None, min(body.height // 2, card.height(body.width - 4) + 2))
    draw_panels(canvas, body, session, scene, hints=not card)
    if hidden := len(set(view.panels) - dict(session.layout).keys()):
        text = "z shows all" if session.zoomed else f"tab: {hidden} more"
        start = body.width - len(text) - 3
        if set(session.grid.chars[body.y][start:-1]) == {"─"}:  # no title is in the way
            canvas.put(start, body.y, f" {text} ", "dim")
    if card:
        session.layout.append((card, dock))
        card.paint(canvas.part(*dock), scene)


def draw_panels(
    canvas: Canvas, body: Rect, session: ScreenSession, scene: Scene, hints: bool
) -> None:
    view = session.view
    for panel in view.panels:
        panel.focused, panel.node, panel.detail = panel is view.focused, None, ""
    view.prepare(scene)
    session.layout = [(view.focused, body)] if session.zoomed else view.layout(body, scene)
    for panel, rect in session.layout:
        panel.muted = not hints
        panel.paint(canvas.part(*rect), scene)
