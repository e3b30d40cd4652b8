"""Every key. The footer, the help, the palette and the manual's test all read this table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..engine.analysis.attribution import logit_of
from ..views import VIEWS
from ..views.sampling.logits import LogitsPanel
from ..widgets.controls import typing
from ..widgets.panel import Key
from . import actions
from .commands import every_command
from .popups.findings import list_findings
from .popups.help import HelpPopup
from .session import ScreenSession

FAR = 10**9
ASCII_KEYS = {
    " ": "space",
    "\N{IDEOGRAPHIC SPACE}": "space",
    **{chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)},
    **dict(zip("。、【】「」『』《》〈〉・ー", ".,[][]{}<><>/-")),
}
"""What Chinese, Japanese and Korean input methods send for each key."""


def _arrow(across: int, down: int) -> Callable[[ScreenSession], None]:
    def move(session: ScreenSession) -> None:
        session.panel.move(across, down)
        if session.panel.instant:
            session.panel.enter(session)

    return move


def _page(way: int) -> Callable[[ScreenSession], None]:
    return lambda session: session.panel.move(0, way * session.panel.row.room)


def _help(session: ScreenSession) -> None:
    own = [key for key in session.view.keys if key.offered(session.opened)]
    groups: dict[str, list[Key[Any]]] = {f"In the {session.view_name} view": own, **GROUPS}
    session.popup = HelpPopup(groups, every_command())


def _explain(session: ScreenSession) -> None:
    from .popups.explanation import ExplanationPopup

    if session.opened:
        moves = [name for key in GROUPS["Move"] for name in key.keys]
        session.popup = ExplanationPopup(lambda: session.scene, moves)


def _why(session: ScreenSession) -> None:
    """A sample has no gradients, so there a probability or a draw is asked about its logit."""
    scene, node, panel = session.scene, session.selection.node, session.panel

    def attribute(logit: int | None) -> None:
        session.selection.pin(logit)
        session.run("attribute")

    if isinstance(panel, LogitsPanel) and panel.open_live(session, 0, attribute):
        return
    logit = logit_of(scene.moment.episode, node)
    if logit and (logit.node == node or scene.episode.is_sample):
        attribute(logit.node)
    elif scene.moment.draw:
        attribute(None)
    else:
        actions.about_selection(session, "why", ".grad")


GROUPS: dict[str, list[Key[ScreenSession]]] = {
    "Move": [
        Key(("s",), "step", "run one scalar, vector or stage", "advance", footer=1),
        Key(("Z",), "grain", "change the grain: scalar, vector, stage", "grain", footer=1),
        Key(("n",), "next", "next line, variable, matrix or draw", "next", footer=2),
        Key(("f",), "finish", "finish the function", "finish", footer=7),
        Key(("c",), "continue", "run to a breakpoint or the end", "continue", footer=2),
        Key(("S",), "back", "step, backwards", "reverse-advance", footer=5),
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
        Key(("M",), "", "mark this moment", typing("mark ")),
        Key(("'",), "mark", "next mark", "next-mark", footer=1, works=lambda scene: scene.marks),
        Key(('"',), "", "previous mark", "previous-mark"),
        Key(("space",), "play", "play or pause", lambda session: session.player.toggle(), footer=3),
        Key(("+", "="), "", "play faster", lambda session: session.player.faster(1)),
        Key(("-",), "", "play slower", lambda session: session.player.faster(-1)),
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
            ("enter",), "", "open it in the inspector", lambda session: session.panel.enter(session)
        ),
        Key(
            ("backspace",),
            "",
            "back to the one before",
            lambda session: session.selection.go_back(),
        ),
        Key(("escape",), "", "let go, and follow the cursor", actions.escape),
        Key(("m",), "", "travel to where it was made", partial(actions.travel, made=True)),
        Key(
            ("g",), "", "travel to where its gradient is final", partial(actions.travel, made=False)
        ),
        Key(
            ("Y",), "copy", "copy its exact value", partial(actions.copy_number, gradient=False), 11
        ),
        Key(("G",), "", "copy its exact gradient", partial(actions.copy_number, gradient=True)),
        Key(("u",), "", "up the call stack", "up"),
        Key(("d",), "", "down the call stack", "down"),
    ],
    "Ask": [
        Key(("e",), "explain", "explain this event in full", _explain, footer=5),
        Key(("y",), "", "why this gradient, logit or draw?", _why),
        Key(("w",), "", "watch it", partial(actions.about_selection, command="watch")),
        Key(("b",), "", "set or clear a breakpoint on the line", actions.toggle_breakpoint),
        Key(("B",), "", "list the breakpoints", actions.list_breakpoints),
        Key((":",), "command", "type a command", typing(""), footer=4),
    ],
    "Your own copy": [
        Key(("O",), "", "open your editor at this line", "edit"),
        Key(("R",), "", "reload: run the script as it is now", "reload"),
        Key(("!",), "", "list its mistakes, and travel to one", list_findings),
    ],
    "Screen": [
        *(
            Key((str(digit),), "", f"{name.capitalize()}: {shows}", f"view {name}")
            for digit, (name, shows) in enumerate(VIEWS.items())
        ),
        Key(("tab",), "panel", "next panel", partial(actions.cycle_panels, way=1), footer=6),
        Key(("shift+tab",), "", "previous panel", partial(actions.cycle_panels, way=-1)),
        Key(("z",), "zoom", "zoom the panel", actions.toggle_zoom, footer=10),
        Key(("t",), "", "start or resume the guided tour", "tour"),
        Key(("T",), "", "dark or light", "theme"),
        Key(
            ("p", "ctrl+p"),
            "",
            "palette: search every action",
            lambda session: session.host.palette(),
        ),
        Key(("?",), "help", "this help", _help, footer=1),
        Key(("ctrl+c",), "", "pause if running, else quit", ScreenSession.interrupt),
        Key(
            ("ctrl+z",),
            "",
            "suspend; fg comes back",
            lambda session: session.host.action_suspend_process(),
        ),
        Key(("q",), "quit", "quit", ScreenSession.quit, footer=4),
    ],
}
KEYS = [key for group in GROUPS.values() for key in group]
