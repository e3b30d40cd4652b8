"""What keys do when no single command says it: they work out the command, or open a popup."""

from typing import TYPE_CHECKING

import numpy as np

from ..engine.debugger.location import goto_command
from ..engine.recording.labels import label
from ..views.step.source import SourcePanel
from ..widgets.scene import Scene

if TYPE_CHECKING:
    from .controller import Controller


def show_help(controller: "Controller") -> None:
    from .popups.help import HelpPopup

    own = [key for key in controller.view.keys if key.offered(controller.scene)]
    controller.popup = HelpPopup(controller.view_name, own)


def explain(controller: "Controller") -> None:
    from .popups.explanation import ExplanationPopup

    controller.popup = ExplanationPopup()


def list_breakpoints(controller: "Controller") -> None:
    from .popups.breakpoints import BreakpointsPopup

    controller.popup = BreakpointsPopup()


def end_of_backward(controller: "Controller") -> None:
    """Where every gradient is final. From a sample, that is in the last iteration."""
    if scene := controller.scene:
        controller.visit(f"{scene.iteration} backward end")


def toggle_breakpoint(controller: "Controller") -> None:
    scene, panel = controller.scene, controller.panel
    if scene and scene.frame:
        line = panel.line if isinstance(panel, SourcePanel) else scene.frame.site.line
        there = [str(point.number) for point in scene.debugger.breakpoints if point.line == line]
        controller.run(f"delete {' '.join(there)}" if there else f"break {line}")


def about_selection(controller: "Controller", command: str, field: str = "") -> None:
    """Run a command on the selected node, spelled as the user would spell it."""
    if controller.scene and (node := controller.selection.node) is not None:
        parameters = controller.scene.episode.parameters
        if node < parameters.count:
            matrix, indices = parameters.locate(node)
            if all(part.isidentifier() for part in matrix.split(".")):
                controller.run(f"{command} {matrix}{''.join(f'[{i}]' for i in indices)}{field}")
                return
        controller.run(f"{command} node({node}){field}")


def travel(controller: "Controller", made: bool) -> None:
    """Go to the event that made the selected node, or that completed its gradient."""
    if not controller.scene or (node := controller.selection.node) is None:
        return
    moment, name = controller.scene.moment, label(controller.scene.episode, node)
    if node < moment.episode.parameters.count and made:
        command = _last_update(controller.scene, node)
    else:
        there = moment.made_at(node) if made else moment.final_at(node)
        command = goto_command(there) if there else None
    if command:
        controller.run(command, lambda: controller.selection.pin(node))
    elif made:
        controller.say(f"{name} has the value that it began with: no event here made it")
    else:
        controller.say(f"No gradient reaches {name} here")


def _last_update(scene: Scene, param: int) -> str | None:
    """The command that goes to the Adam event which gave a parameter its value."""
    episode = scene.episode
    event = episode.update.event_of[param] if episode.update else param + 1
    if scene.moment.updated(np.array([param]))[0]:
        return f"goto {episode.number} adam {event}"
    number = len(scene.timeline.losses) if episode.is_sample else episode.number - 1
    return f"goto {number} adam {event}" if number and scene.timeline.num_iterations != 0 else None
