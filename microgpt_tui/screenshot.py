"""The screen without a terminal, for `export` in batch and in Python."""

from .canvas.theme import Theme
from .engine.debugger.debugger import Debugger
from .screen.background import at_once
from .screen.controller import Controller
from .screen.host import ScreenHost
from .widgets.scene import Scene


def svg(debugger: Debugger, view: str = "step", width: int = 160, height: int = 48) -> str:
    controller = Controller(ScreenHost(), debugger.timeline.title, Theme())
    controller.scene, controller.untouched = Scene.of(debugger, at_once), False
    controller.show(view)
    return controller.draw(width, height).svg(controller.title)
