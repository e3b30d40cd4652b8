"""The screen without a terminal, for `export` in batch and in Python."""

from collections.abc import Callable

from .canvas.theme import Theme
from .engine.debugger.debugger import Debugger
from .screen.background import at_once
from .screen.controller import Controller
from .widgets.scene import Scene


class Unattended:
    """A Host with no event loop: there is only ever one frame."""

    def post(self, callback: Callable[[], None]) -> None: ...

    def after(self, seconds: float, callback: Callable[[], None]) -> None: ...

    def palette(self) -> None: ...

    def leave(self, error: Exception | None = None) -> None: ...


def svg(debugger: Debugger, view: str = "step", width: int = 160, height: int = 48) -> str:
    controller = Controller(Unattended(), debugger.timeline.title, Theme())
    controller.scene, controller.untouched = Scene.of(debugger, at_once), False
    controller.show(view)
    return controller.draw(width, height).svg(controller.title)
