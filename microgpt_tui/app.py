"""Wires the controller to Textual: events in, sheets out."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Sequence

from textual import events
from textual.app import App, ComposeResult

from .canvas.theme import Depth, Theme
from .engine.debugger.debugger import Debugger
from .engine.progress import Progress
from .screen.controller import Controller
from .screen.grid_widget import GridWidget

TICK = 0.1
"""Seconds between redraws while something is going on out of sight."""


class DebuggerApp(App[Exception]):
    ENABLE_COMMAND_PALETTE = False  # it opens from the table of keys instead
    TITLE = "microgpt-tui"

    def __init__(
        self, title: str, start: Callable[[Progress], Debugger], commands: Sequence[str] = ()
    ) -> None:
        super().__init__()
        depths: dict[str | None, Depth] = {"truecolor": "truecolor", "256": "256"}
        depth = "none" if self.no_color else depths.get(self.console.color_system, "16")
        self.controller = Controller(self, title, Theme(depth=depth))
        self.board = GridWidget(on_new_size=self._redraw_soon)
        self._begin: Callable[[], None] = lambda: self.controller.start(start, commands)
        self._redraw_due = False

    def compose(self) -> ComposeResult:
        yield self.board

    def on_mount(self) -> None:
        self._redraw()
        self._begin()
        self.set_interval(TICK, self._tick)
        if sys.platform != "win32" and not self.is_headless:
            for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)

    async def on_event(self, event: events.Event) -> None:
        """Input is handled here, in the order that it came, unless the palette is open."""
        if not (len(self.screen_stack) == 1 and self._handled(event)):
            await super().on_event(event)

    def _handled(self, event: events.Event) -> bool:
        controller = self.controller
        if isinstance(event, events.Key):
            typed = event.character if event.is_printable and event.key != "space" else None
            controller.press(typed or event.key)
        elif isinstance(event, events.Paste):
            if controller.prompt:
                controller.prompt.insert(" ".join(event.text.splitlines()))
        elif isinstance(event, events.MouseScrollDown | events.MouseScrollUp):
            if panel := controller.panel_at(event.screen_x, event.screen_y):
                panel.move(0, 1 if isinstance(event, events.MouseScrollDown) else -1)
        else:
            return False
        self._redraw_soon()
        return True

    def on_click(self, event: events.Click) -> None:
        if len(self.screen_stack) == 1:
            self.controller.click(event.screen_x, event.screen_y, twice=event.chain == 2)
            self._redraw_soon()

    def _tick(self) -> None:
        if not (self.is_headless or os.isatty(0)):  # the terminal closed, and no signal came
            self.exit(return_code=1)
        elif self.controller.changing():
            self._redraw_soon()

    def _redraw_soon(self) -> None:
        """Keys that are already waiting go first, so a held key never falls behind."""
        if not self._redraw_due:
            self._redraw_due = True
            self.call_later(self._redraw)

    def _redraw(self) -> None:
        self._redraw_due = False
        self.board.show(self.controller.draw(*(self.board.size or self.size)))

    # The controller's Host

    def post(self, callback: Callable[[], None]) -> None:
        def call() -> None:
            callback()
            self._redraw_soon()

        self.call_later(call)

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        self.set_timer(max(seconds, 0.001), lambda: self.post(callback))

    def palette(self) -> None:
        from textual.command import CommandPalette

        from .screen.palette import Actions

        self.theme = "textual-light" if self.controller.theme.light else "textual-dark"
        self.push_screen(CommandPalette([Actions], placeholder="Search keys and commands…"))

    def leave(self, error: Exception | None = None) -> None:
        self.exit(error)
