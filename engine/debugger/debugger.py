"""One user's place in one run. Keys, the prompt, `batch` and Python all come through `execute`."""

from collections.abc import Callable
from pathlib import Path

from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.edits import Edit
from ..recording.moment import Frame, Moment
from ..recording.prompt import Prompt
from ..recording.timeline import Run, Timeline
from ..run.builtin import BuiltinRun
from .breakpoints.kinds import Breakpoints
from .command import Result, dispatch
from .expressions.names import KnownNames
from .moves import Mover


class Debugger:
    def __init__(self, timeline: Timeline, progress: Progress = silent) -> None:
        self.timeline = timeline
        self.original = timeline.run
        """The run before any edit."""
        self.progress = progress
        """For the command being carried out."""
        self.depth = 0
        """The selected frame, counted out from the innermost."""
        self.selected: int | None = None
        """A node that the user has picked, where that isn't the current event's."""
        self.breakpoints = Breakpoints()
        self.temperature: float | None = None
        """For samples asked for in mid-run; None means the run's own."""
        self.screenshot: Callable[[], str] | None = None
        """Set by the interface: the screen, as SVG."""
        self.saved: dict[Path, tuple[Edit, ...]] = {}
        """The edits that each saved or opened file holds."""
        self.agreed: set[str] = set()
        """Questions that the user has said yes to, and that no command has acted on yet."""
        self.move_to(self.mover(-1).edge())

    def execute(self, line: str, progress: Progress = silent) -> Result:
        self.progress = progress
        try:
            return dispatch(self, line)
        finally:
            self.progress = silent

    def mover(self, way: int = 1) -> Mover:
        return Mover(self.timeline, way, self.progress)

    def move_to(self, moment: Moment, depth: int = 0) -> None:
        """Do the episode's lazy work now, so that reading the moment afterwards is quick."""
        episode = moment.episode
        if episode.phases and episode.backward:
            episode.backward.upstream(episode.backward.loss)
        _ = episode.trace.names
        self.moment, self.depth = moment, depth

    @property
    def names(self) -> KnownNames:
        return KnownNames(self.timeline, self.moment.episode)

    @property
    def frame(self) -> Frame | None:
        stack = self.moment.stack
        return stack[max(0, len(stack) - 1 - self.depth)] if stack else None

    @property
    def subject(self) -> int | None:
        """The selected node, or else the current event's. A draw has none."""
        selected, moment = self.selected, self.moment
        return (
            moment.node if selected is None or selected >= len(moment.episode.graph) else selected
        )

    @property
    def run(self) -> Run:
        """The run under the cursor or, in a prompt, the one that it was made from."""
        return self.timeline.run

    @property
    def builtin(self) -> BuiltinRun | None:
        """The built-in model's run, if that is what is being debugged."""
        timeline = self.timeline
        if isinstance(timeline, Prompt):
            timeline = timeline.run
        return timeline if isinstance(timeline, BuiltinRun) else None

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.builtin.edits if self.builtin else ()

    @property
    def unsaved(self) -> bool:
        """There are edits that no saved file holds."""
        return bool(self.edits) and self.edits not in self.saved.values()

    def run_for(self, command: str) -> BuiltinRun:
        """The built-in run, for a command that can work on nothing else."""
        if isinstance(self.timeline, Prompt):
            raise CommandError(f"{command} works on the run: go back to it with `prompt` alone")
        if not isinstance(self.timeline, BuiltinRun):
            raise CommandError(f"{command} works on the built-in model, not on a script")
        return self.timeline

    def close(self) -> None:
        for run in self.timeline.run, self.original:
            run.close()
