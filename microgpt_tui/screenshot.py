"""The screen without a terminal, for `export` in batch and in Python."""

from collections.abc import Callable

from .drawing.theme import Theme
from .engine.debugger.debugger import Debugger
from .ui.background import at_once
from .ui.scene import Scene
from .ui.workbench import Workbench


class Unattended:
    """A Host with no event loop: there is only ever one frame."""

    def post(self, callback: Callable[[], None]) -> None: ...

    def after(self, seconds: float, callback: Callable[[], None]) -> None: ...

    def palette(self) -> None: ...

    def leave(self, error: Exception | None = None) -> None: ...


def svg(debugger: Debugger, view: str = "step", width: int = 160, height: int = 48) -> str:
    bench = Workbench(Unattended(), debugger.timeline.title, Theme())
    bench.scene, bench.untouched = Scene.of(debugger, at_once), False
    bench.show(view)
    return bench.draw(width, height).svg(bench.title)
