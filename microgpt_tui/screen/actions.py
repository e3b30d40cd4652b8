"""What keys do when no single command says it: they work out the command, or act on the screen."""

from functools import partial

import numpy as np

from ..engine.debugger.location import goto_command
from ..engine.recording.labels import label
from ..engine.text import exact
from ..views.step.source import SourcePanel
from ..widgets.controls import visit_update
from ..widgets.scene import Scene
from .popups.breakpoints import BreakpointsPopup
from .session import ScreenSession


def list_breakpoints(session: ScreenSession) -> None:
    if session.opened:
        session.popup = BreakpointsPopup(lambda: session.scene.breakpoints, session.run)


def end_of_backward(session: ScreenSession) -> None:
    """Where every gradient is final. From a sample, that is in the last iteration."""
    session.visit(f"{session.scene.iteration} backward end")


def toggle_breakpoint(session: ScreenSession) -> None:
    scene, panel = session.scene, session.panel
    if scene.frame:
        line = panel.line if isinstance(panel, SourcePanel) else scene.frame.site.line
        here = scene.frame.site.file, line
        there = [str(at.number) for at in scene.breakpoints if (at.file, at.line) == here]
        session.run(f"delete {' '.join(there)}" if there else f"break {line}")


def cycle_panels(session: ScreenSession, way: int) -> None:
    session.view.focus = (session.view.focus + way) % len(session.view.panels)


def toggle_zoom(session: ScreenSession) -> None:
    session.zoomed = not session.zoomed


def escape(session: ScreenSession) -> None:
    """Undo one thing: a zoom, then a selection, then a prompt, then the view."""
    if session.zoomed:
        session.zoomed = False
    elif not session.selection.release():
        session.run("prompt" if session.scene.episode.is_prompt else "view step")


def about_selection(session: ScreenSession, command: str, field: str = "") -> None:
    """Run a command on the selected node, spelled as the user would spell it."""
    if (node := _selected(session)) is not None:
        parameters, spelled = session.scene.episode.parameters, f"node({node})"
        if node < parameters.count:
            matrix, indices = parameters.locate(node)
            spelled = matrix + "".join(f"[{i}]" for i in indices)
        session.run(f"{command} {spelled}{field}")


def copy_number(session: ScreenSession, gradient: bool) -> None:
    scene = session.scene
    if session.panel.detail and session.selection.in_panel:
        copy(session, session.panel.detail)
    elif scene.moment.draw and session.selection.node is None:
        copy(session, exact(scene.moment.draw.u), "the draw's u")
    elif (node := _selected(session)) is not None:
        moment, name = scene.moment, label(scene.episode, node) + ".grad" * gradient
        read = partial(moment.grad_values, cleared=False) if gradient else moment.data
        value = float(read(np.array([node]))[0])
        if moment.value(node) is None or (gradient and np.isnan(value)):
            session.say(f"{name} has no value here, so nothing was copied")
        else:
            copy(session, exact(value), name)


def copy(session: ScreenSession, text: str, what: str = "") -> None:
    """Minus signs become hyphens, which other programs can read."""
    if text := text.replace("−", "-").strip("\n"):
        session.host.copy_to_clipboard(text)
        shown = f"{what} = {text}" if what else f"{len(text):,} characters"
        session.message = f"Sent to the terminal's clipboard: {shown}", "bold"


def travel(session: ScreenSession, made: bool) -> None:
    """Go to the event that made the selected node, or that completed its gradient."""
    if (node := _selected(session)) is None:
        return
    scene = session.scene
    moment, name = scene.moment, label(scene.episode, node)
    if made and node < scene.episode.parameters.count:
        _go_to_last_update(session, scene, node)
    elif there := moment.made_at(node) if made else moment.final_at(node):
        session.run(goto_command(there), lambda: session.selection.pin(node))
    else:
        session.say(f"No event here made {name}" if made else f"No gradient reaches {name} here")


def _go_to_last_update(session: ScreenSession, scene: Scene, param: int) -> None:
    moment, name = scene.run_moment, label(scene.episode, param)
    number = scene.iteration if moment.updated(np.array([param]))[0] else scene.trained

    if number:
        visit_update(session, number, param, lambda: session.selection.pin(param))
    else:
        session.say(f"{name} has the value that it began with: no event here made it")


def _selected(session: ScreenSession) -> int | None:
    if (node := session.selection.node) is None:
        session.say("No node is selected. The arrows or a click select one.")
    return node
