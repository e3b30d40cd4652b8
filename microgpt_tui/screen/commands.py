"""Commands that act on the screen. The prompt and `-x` take them beside the debugger's own."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..canvas.theme import Theme
from ..engine.debugger.command import COMMANDS, did_you_mean
from ..engine.debugger.debugger import Debugger
from ..engine.errors import CommandError
from ..views import VIEWS

if TYPE_CHECKING:
    from .controller import Controller


class ScreenCommand(NamedTuple):
    usage: str
    summary: str
    action: Callable[["Controller", str], None]


def _view(controller: "Controller", name: str) -> None:
    names = list(VIEWS)
    name = names[int(name)] if name in tuple("0123456789") else name.lower()
    if name not in VIEWS:
        raise CommandError(
            f"no view {name!r:.40}{did_you_mean(name, names) or ': ' + ' '.join(names)}"
        )
    controller.show(name)


def _inspect(controller: "Controller", text: str) -> None:
    from ..engine.debugger.expressions import target

    if controller.scene:
        controller.selection.inspect(target(controller.scene.debugger, text).node)


def _theme(controller: "Controller", name: str) -> None:
    if name not in ("", "dark", "light"):
        raise CommandError("usage: theme [dark|light]")
    controller.theme = Theme(
        name == "light" if name else not controller.theme.light, controller.theme.depth
    )


def _tour(controller: "Controller", text: str) -> None:
    from ..tour.guide import tour_command

    tour_command(controller, text)


SCREEN_COMMANDS = {
    found.usage.split()[0]: found
    for found in [
        ScreenCommand("view NAME", "show a view", _view),
        ScreenCommand("inspect EXPR", "open a node in the inspector", _inspect),
        ScreenCommand("theme [dark|light]", "change the colours", _theme),
        ScreenCommand("play", "play or pause", lambda controller, text: controller.player.toggle()),
        ScreenCommand("tour [CHAPTER|end]", "start or resume the guided tour, or end it", _tour),
        ScreenCommand("quit", "leave the debugger", lambda controller, text: controller.quit()),
    ]
}


def every_command() -> dict[str, tuple[str, str]]:
    """By name: the usage and the summary."""
    tables = COMMANDS | SCREEN_COMMANDS
    return {name: (found.usage, found.summary) for name, found in tables.items()}


def words_after(debugger: Debugger | None, before: str) -> Iterable[str]:
    """What completion offers."""
    name, *others = before.split() or [""]
    if not name or name == "help":
        return every_command()
    usage = every_command().get(name, ("",))[0]
    spelled = usage.translate(str.maketrans("[]|", "   ")).split()[1:]
    words = [word for word in spelled if word.islower() and word not in others]
    if name == "view":
        words += VIEWS
    if debugger and any(word in usage for word in ("EXPR", "TARGET")):
        from ..engine.debugger.expressions import names

        words += names(debugger)
    return words
