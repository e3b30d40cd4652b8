"""Wires the controller to Textual: events in, frames out."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from textual import events
from textual.app import App, ComposeResult, SuspendNotSupported

from .canvas.theme import Depth, Theme
from .engine.debugger.debugger import Debugger
from .engine.progress import Progress
from .screen.controller import Controller
from .screen.host import ScreenHost
from .screen.terminal.grid import GridWidget

if TYPE_CHECKING:  # imported on first use, to keep the start quick
    from .screen.terminal.input import PromptInput
    from .screen.terminal.popup import PopupScreen

TICK = 0.1
"""Seconds between redraws while something is going on out of sight."""


class DebuggerApp(App[Exception], ScreenHost):
    ENABLE_COMMAND_PALETTE = False  # it opens from the table of keys instead
    TITLE = "microgpt-tui"
    CSS = "#_default { layers: view prompt; overflow: hidden; }"

    def __init__(
        self, title: str, start: Callable[[Progress], Debugger], commands: Sequence[str] = ()
    ) -> None:
        super().__init__(ansi_color=bool(os.environ.get("NO_COLOR")))
        depths: dict[str | None, Depth] = {"truecolor": "truecolor", "256": "256"}
        depth = "none" if self.no_color else depths.get(self.console.color_system, "16")
        self.controller = Controller(self, title, Theme(depth=depth))
        self.grid = GridWidget(self.controller, self._redraw_soon)
        self._begin: Callable[[], None] = lambda: self.controller.start(start, commands)
        self._input: PromptInput | None = None
        self._redraw_due = self._popup_open = self._is_lent = False

    def compose(self) -> ComposeResult:
        yield self.grid

    async def on_mount(self) -> None:
        await self._redraw()
        self._begin()
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        self.set_interval(TICK, self._tick)
        if sys.platform != "win32" and not self.is_headless:
            for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
                asyncio.get_running_loop().add_signal_handler(number, self._signalled, number)

    def _signalled(self, number: int) -> None:
        if not (self._is_lent and number not in (signal.SIGTERM, getattr(signal, "SIGHUP", 0))):
            self.exit(None, 128 + number)

    async def on_event(self, event: events.Event) -> None:
        """Keys are handled here, in the order that they came, unless the palette is open."""
        if isinstance(event, events.Key) and event.key == "ctrl+z":
            self.action_suspend_process()
        elif isinstance(event, events.Key | events.Paste) and not self._palette_open:
            await self._handle(event)
            self._redraw_soon()
        else:
            await super().on_event(event)

    async def _handle(self, event: events.Key | events.Paste) -> None:
        controller, key = self.controller, ""
        if isinstance(event, events.Key):
            key = event.character if event.is_printable and event.character else event.key
        if controller.prompt and not controller.prompt.takes(key):
            await self._show_prompt()
            assert self._input
            await self._input.edit(event)
        elif key and not self._scrolls_popup(key):
            controller.press(key)

    def _scrolls_popup(self, key: str) -> bool:
        popup = None if self.controller.prompt else self.controller.popup
        return bool(popup and popup.cursor is None and self._popup_screen.scroll_by_key(key))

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

    async def _redraw(self) -> None:
        self._redraw_due = False
        self.theme = "textual-light" if self.controller.theme.light else "textual-dark"
        frame = self.controller.draw(*self.size)
        if not self._palette_open:
            await self._show_popup()
            await self._show_prompt()
        (self._popup_screen if self._popup_open else self).grid.show(frame)

    async def _show_popup(self) -> None:
        """One that comes while the user is typing waits until they have finished."""
        if self.controller.prompt or not (popup := self.controller.popup):
            self._hide_popup()
            return
        if not self._popup_open:
            self._popup_open = True
            self._popup_screen.grid.show(self.controller.grid)
            with self.batch_update():  # or its last text would flash
                await self.push_screen(self._popup_screen)
                self._popup_screen.show(popup)
        self._popup_screen.show(popup)

    def _hide_popup(self) -> None:
        if self._popup_open:
            self._popup_open = False
            self.pop_screen()

    async def _show_prompt(self) -> None:
        if self.controller.prompt and not self._input:
            from .screen.terminal.input import PromptInput

            self._input = PromptInput()
            await self.screen_stack[0].mount(self._input)
        if self._input:
            self._input.show(self.controller.prompt, self.controller.theme)

    @cached_property
    def _popup_screen(self) -> "PopupScreen":
        from .screen.terminal.popup import PopupScreen

        screen = PopupScreen(self.controller, self._redraw_soon)
        self.install_screen(screen, "popup")
        return screen

    @property
    def _palette_open(self) -> bool:
        return len(self.screen_stack) > 1 + self._popup_open

    # ScreenHost

    def post(self, callback: Callable[[], None]) -> None:
        def call() -> None:
            callback()
            self._redraw_soon()

        self.call_later(call)

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        self.set_timer(max(seconds, 0.001), lambda: self.post(callback))

    def palette(self) -> None:
        from .screen.terminal.palette import palette_for

        self._hide_popup()
        self.push_screen(palette_for(self.controller), lambda _: self._redraw_soon())

    def lend_terminal(self, work: Callable[[], None]) -> None:
        """A Ctrl+C meanwhile is for the other program. We hear of it just after it has ended."""
        self._is_lent, stack = True, ExitStack()
        try:
            with suppress(SuspendNotSupported):
                stack.enter_context(self.suspend())
            work()
        finally:
            stack.close()  # Textual wouldn't resume if it saw an exception
            self.set_timer(TICK, lambda: setattr(self, "_is_lent", False))

    def leave(self, error: Exception | None = None) -> None:
        self.exit(error)
