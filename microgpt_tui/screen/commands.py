"""Commands that act on the screen. The prompt and `-x` take them beside the debugger's own."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from ..canvas.theme import Theme
from ..engine.debugger.command import COMMANDS, did_you_mean
from ..engine.debugger.commands.scripts import after_edit, prepare_edit
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.editor import run_editor
from ..engine.errors import CommandError
from ..views import VIEWS, make_view
from .session import ScreenSession


class ScreenCommand(NamedTuple):
    usage: str
    summary: str
    action: Callable[[ScreenSession, str], None]


def _view(session: ScreenSession, text: str) -> None:
    names, (name, _, panel) = list(VIEWS), " ".join(text.split()).partition(" ")
    name = names[int(name)] if name in tuple("0123456789") else name.lower()
    if name not in VIEWS:
        raise CommandError(
            f"no view {name!r:.40}{did_you_mean(name, names) or ': ' + ' '.join(names)}"
        )
    before = session.view_name, session.zoomed
    session.show(name)
    if panel and not session.focus_on(panel):
        focus = session.look.panel
        offered = [other for other in session.view.named if session.focus_on(other)]
        session.focus_on(focus)
        session.view_name, session.zoomed = before
        raise CommandError(f"the {name} view has no panel {panel!r:.40} here: {' '.join(offered)}")


def _inspect(session: ScreenSession, text: str) -> None:
    session.selection.inspect(session.node_named(text))


def _edit(session: ScreenSession, text: str) -> None:
    """As the debugger's own `edit`, but the editor takes the screen's place."""
    if debugger := session.debugger:
        command = prepare_edit(debugger, text)
        session.host.lend_terminal(partial(run_editor, command))
        if debugger.changed:
            session.run("reload")
        else:
            session.say(after_edit(debugger).text.replace("`reload`", "R"))


def _theme(session: ScreenSession, name: str) -> None:
    if name not in ("", "dark", "light"):
        raise CommandError("usage: theme [dark|light]")
    session.theme = Theme(name == "light" if name else not session.theme.light, session.theme.depth)


def _tour(session: ScreenSession, text: str, trusted: bool = False) -> None:
    from .tour import tour_command

    tour_command(session, text, trusted)


SCREEN_COMMANDS = {
    found.usage.split()[0]: found
    for found in [
        ScreenCommand("view NAME [PANEL]", "show a view, and focus one of its panels", _view),
        ScreenCommand("inspect EXPR", "open a node in the inspector", _inspect),
        ScreenCommand(COMMANDS["edit"].usage, COMMANDS["edit"].summary, _edit),
        ScreenCommand("theme [dark|light]", "change the colours", _theme),
        ScreenCommand("play", "play or pause", lambda session, text: session.player.toggle()),
        ScreenCommand(
            "tour [CHAPTER|FILE|end] [en|zh-TW]", "start, resume or end the tour or a lesson", _tour
        ),
        ScreenCommand(
            "tour! FILE", "play a lesson, and run its scripts unasked", partial(_tour, trusted=True)
        ),
        ScreenCommand("quit", "leave the debugger", lambda session, text: session.quit()),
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
        words += make_view(others[0]).named if others and others[0] in VIEWS else VIEWS
    if debugger and name in ("goto", "unmark") and not others:
        words += debugger.marks
    if debugger and any(word in usage for word in ("EXPR", "TARGET")):
        from ..engine.debugger.expressions import names

        words += names(debugger)
    return words
