"""What keys do when no single command says it: they work out the command, or open a popup."""

from typing import TYPE_CHECKING

import numpy as np

from ..engine.debugger.whereabouts import goto_command
from ..engine.recording.labels import label
from ..panels.step.source import SourcePanel
from .scene import Scene

if TYPE_CHECKING:
    from .workbench import Workbench


def show_help(bench: "Workbench") -> None:
    from ..panels.popups.help import HelpPopup

    own = [key for key in bench.view.keys if key.offered(bench.scene)]
    bench.popup = HelpPopup(bench.view_name, own)


def explain(bench: "Workbench") -> None:
    from ..panels.popups.explanation import ExplanationPopup

    bench.popup = ExplanationPopup()


def list_breakpoints(bench: "Workbench") -> None:
    from ..panels.popups.breakpoints import BreakpointsPopup

    bench.popup = BreakpointsPopup()


def end_of_backward(bench: "Workbench") -> None:
    """Where every gradient is final. From a sample, that is in the last iteration."""
    if scene := bench.scene:
        bench.visit(f"{scene.iteration} backward end")


def toggle_breakpoint(bench: "Workbench") -> None:
    scene, panel = bench.scene, bench.panel
    if scene and scene.frame:
        line = panel.line if isinstance(panel, SourcePanel) else scene.frame.site.line
        there = [str(point.number) for point in scene.debugger.breakpoints if point.line == line]
        bench.run(f"delete {' '.join(there)}" if there else f"break {line}")


def about_selection(bench: "Workbench", command: str, field: str = "") -> None:
    """Run a command on the selected node, spelled as the user would spell it."""
    if bench.scene and (node := bench.selection.node) is not None:
        parameters = bench.scene.episode.parameters
        if node < parameters.count:
            matrix, indices = parameters.locate(node)
            if all(part.isidentifier() for part in matrix.split(".")):
                bench.run(f"{command} {matrix}{''.join(f'[{i}]' for i in indices)}{field}")
                return
        bench.run(f"{command} node({node}){field}")


def travel(bench: "Workbench", made: bool) -> None:
    """Go to the event that made the selected node, or that completed its gradient."""
    if not bench.scene or (node := bench.selection.node) is None:
        return
    moment, name = bench.scene.moment, label(bench.scene.episode, node)
    if node < moment.episode.parameters.count and made:
        command = _last_update(bench.scene, node)
    else:
        there = moment.made_at(node) if made else moment.final_at(node)
        command = goto_command(there) if there else None
    if command:
        bench.run(command, lambda: bench.selection.pin(node))
    elif made:
        bench.say(f"{name} has the value that it began with: no event here made it")
    else:
        bench.say(f"No gradient reaches {name} here")


def _last_update(scene: Scene, param: int) -> str | None:
    """The command that goes to the Adam event which gave a parameter its value."""
    episode = scene.episode
    event = episode.update.event_of[param] if episode.update else param + 1
    if scene.moment.updated(np.array([param]))[0]:
        return f"goto {episode.number} adam {event}"
    number = len(scene.timeline.losses) if episode.is_sample else episode.number - 1
    return f"goto {number} adam {event}" if number and scene.timeline.num_iterations != 0 else None
