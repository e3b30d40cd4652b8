"""Every key. The footer, the help, the palette and the manual's test all read this table."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ..views import VIEWS
from ..widgets.panel import Key
from . import actions

if TYPE_CHECKING:
    from .controller import Controller

FAR = 10**9


def _arrow(across: int, down: int) -> Callable[["Controller"], None]:
    def move(controller: "Controller") -> None:
        controller.panel.move(across, down)
        if controller.panel.instant:
            controller.panel.enter(controller)

    return move


def _page(way: int) -> Callable[["Controller"], None]:
    return lambda controller: controller.panel.move(0, way * controller.panel.row.room)


GROUPS: dict[str, list[Key]] = {
    "Move": [
        Key(("s",), "step", "run one event", "step", footer=1),
        Key(("n",), "next", "next line, variable, matrix or draw", "next", footer=2),
        Key(("f",), "finish", "finish the function", "finish", footer=7),
        Key(("c",), "continue", "run to a breakpoint or the end", "continue", footer=2),
        Key(("S",), "back", "step, backwards", "reverse-step", footer=5),
        Key(("N",), "", "next, backwards", "reverse-next"),
        Key(("F",), "", "back to before this function", "reverse-finish"),
        Key(("C",), "", "continue, backwards", "reverse-continue"),
        Key((".",), "token", "next token position or draw", "position", footer=8),
        Key((",",), "", "previous token position or draw", "reverse-position"),
        Key(("]",), "phase", "next phase", "phase", footer=3),
        Key(("[",), "", "previous phase", "reverse-phase"),
        Key(("E",), "", "to the end of the backward pass", actions.end_of_backward),
        Key(("}",), "iteration", "next iteration or sample", "iteration", footer=9),
        Key(("{",), "", "previous iteration or sample", "reverse-iteration"),
        Key(
            ("space",),
            "play",
            "play or pause",
            lambda controller: controller.player.toggle(),
            footer=3,
        ),
        Key(("+", "="), "", "play faster", lambda controller: controller.player.faster(1)),
        Key(("-",), "", "play slower", lambda controller: controller.player.faster(-1)),
    ],
    "Select": [
        Key(("up", "k"), "", "up", _arrow(0, -1)),
        Key(("down", "j"), "", "down", _arrow(0, 1)),
        Key(("left", "h"), "", "left", _arrow(-1, 0)),
        Key(("right", "l"), "", "right", _arrow(1, 0)),
        Key(("pageup",), "", "a page up", _page(-1)),
        Key(("pagedown",), "", "a page down", _page(1)),
        Key(("home",), "", "to the top", _arrow(0, -FAR)),
        Key(("end",), "", "to the bottom", _arrow(0, FAR)),
        Key(
            ("enter",),
            "",
            "open it in the inspector",
            lambda controller: controller.panel.enter(controller),
        ),
        Key(
            ("backspace",),
            "",
            "back to the one before",
            lambda controller: controller.selection.go_back(),
        ),
        Key(
            ("escape",), "", "let go, and follow the cursor", lambda controller: controller.escape()
        ),
        Key(("m",), "", "travel to where it was made", partial(actions.travel, made=True)),
        Key(
            ("g",),
            "",
            "travel to where its gradient is final",
            partial(actions.travel, made=False),
        ),
        Key(("u",), "", "up the call stack", "up"),
        Key(("d",), "", "down the call stack", "down"),
    ],
    "Ask": [
        Key(("e",), "explain", "explain this event in full", actions.explain, footer=5),
        Key(
            ("y",),
            "",
            "why is its gradient what it is?",
            partial(actions.about_selection, command="why", field=".grad"),
        ),
        Key(("w",), "", "watch it", partial(actions.about_selection, command="watch")),
        Key(
            ("b",),
            "",
            "set or clear a breakpoint on the line",
            actions.toggle_breakpoint,
        ),
        Key(("B",), "", "list the breakpoints", actions.list_breakpoints),
        Key(
            (":",),
            "command",
            "type a command",
            lambda controller: controller.open_prompt(),
            footer=4,
        ),
    ],
    "Screen": [
        *(
            Key((str(digit),), "", f"{name.capitalize()}: {shows}", f"view {name}")
            for digit, (name, shows) in enumerate(VIEWS.items())
        ),
        Key(("tab",), "panel", "next panel", lambda controller: controller.cycle(1), footer=6),
        Key(("shift+tab",), "", "previous panel", lambda controller: controller.cycle(-1)),
        Key(
            ("z",), "zoom", "zoom the panel", lambda controller: controller.toggle_zoom(), footer=10
        ),
        Key(("t",), "", "start or resume the guided tour", "tour"),
        Key(("T",), "", "dark or light", "theme"),
        Key(
            ("p", "ctrl+p"),
            "",
            "palette: search every action",
            lambda controller: controller.host.palette(),
        ),
        Key(("?",), "help", "this help", actions.show_help, footer=1),
        Key(
            ("ctrl+c",),
            "",
            "pause if running, else quit",
            lambda controller: controller.interrupt(),
        ),
        Key(("q",), "quit", "quit", "quit", footer=4),
    ],
}
KEYS = [key for group in GROUPS.values() for key in group]
