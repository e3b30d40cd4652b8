"""One user's place in one run. Keys, the prompt, `batch` and Python all come through `execute`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..analysis.grains import Grain
from ..compare.shelf import Shelf
from ..errors import NeedsConsent
from ..progress import Progress, silent
from ..recording.cut import NO_CUT
from ..recording.edits import Edit
from ..recording.episode import Episode
from ..recording.moment import Frame, Moment
from ..recording.prompt import Prompt
from ..recording.recipe import Invocation
from ..recording.timeline import Run, Timeline
from ..start import Launcher, changed_files
from ..storage.presentation import Look, Mark
from .breakpoints.kinds import Breakpoints
from .command import Result, dispatch
from .expressions.names import KnownNames
from .figure import Figure
from .moves import Mover
from .pins import Pins


class Copy(NamedTuple):
    """The built-in model, written out for the user to edit."""

    invocation: Invocation
    text: str


class Debugger:
    def __init__(
        self, timeline: Timeline, progress: Progress = silent, launcher: Launcher | None = None
    ) -> None:
        self.launcher = launcher or Launcher()
        self.copy: Copy | None = None
        """One that `edit` has made, and that hasn't been run yet."""
        self.timeline = timeline
        self.original = timeline.run
        """The run before any edit."""
        self.progress = progress
        """For the command being carried out."""
        self.depth = 0
        """The selected frame, counted out from the innermost."""
        self.grain = Grain.SCALAR
        """How far `advance` goes, and what `explain` speaks of."""
        self._selected: int | None = None
        self._selected_at: Moment | None = None
        """Where the cursor stood when it was picked; None once that episode has been left."""
        self.breakpoints = Breakpoints()
        self.pins = Pins()
        self.temperature: float | None = None
        """For samples asked for in mid-run; None means the run's own."""
        self.cut = NO_CUT
        """Top-k and top-p, for those samples too."""
        self.runs = Shelf()
        self.look = Look()
        """The interface sets it before each command, and follows it if the command changes it."""
        self.marks: dict[str, Mark] = {}
        self.last_mark = self.note = ""
        self.screenshot: Callable[[Figure], str] | None = None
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

    @contextmanager
    def asking(self, question: str) -> Iterator[bool]:
        """Whether the user has just said yes to it. That lasts only for this try at a command,
        unless the try ends in a further question."""
        agreed = self.agreed & {question}
        self.agreed.clear()
        try:
            yield bool(agreed)
        except NeedsConsent as further:
            raise further.along_with(partial(self.agreed.update, agreed)) from None

    def mover(self, way: int = 1) -> Mover:
        return Mover(self.timeline, way, self.progress)

    def prompted(self, moment: Moment, text: str) -> Prompt:
        """Some text, completed at the user's temperature and cut by the weights at a moment."""
        return Prompt(self.run, moment, text, self.temperature, self.progress, self.cut)

    def move_to(self, moment: Moment, depth: int = 0) -> None:
        """Do the episode's lazy work now, so that reading the moment afterwards is quick."""
        episode = moment.episode
        if episode.phases and episode.backward:
            episode.backward.upstream(episode.backward.loss)
        _ = episode.trace.names
        if (picked := self._selected_at) and not _same_episode(picked.episode, episode):
            self._selected_at = None
        kept = len(episode.graph) if self._selected_at else episode.parameters.count
        if self._selected is not None and self._selected >= kept:
            self._selected = None
        self.moment, self.depth = moment, depth and max(0, min(depth, len(moment.stack) - 1))

    @property
    def names(self) -> KnownNames:
        return KnownNames(self.timeline, self.moment.episode)

    @property
    def frame(self) -> Frame | None:
        stack = self.moment.stack
        return stack[max(0, len(stack) - 1 - self.depth)] if stack else None

    @property
    def selected(self) -> int | None:
        """A node that the user has picked. Only a parameter stays picked in another episode."""
        return self._selected

    @selected.setter
    def selected(self, node: int | None) -> None:
        self._selected, self._selected_at = node, self.moment

    @property
    def just_selected(self) -> int | None:
        """The picked node, if the cursor hasn't moved since."""
        return self._selected if self._selected_at == self.moment else None

    @property
    def subject(self) -> int | None:
        """What a command with no argument is about: a node picked in this episode, or else the
        current event's. At a draw it is None, unless a node was picked right there."""
        moment, picked = self.moment, self._selected_at
        if self._selected is None or picked is None or (moment.draw and picked != moment):
            return moment.node
        return self._selected

    @property
    def run(self) -> Run:
        """The run under the cursor or, in a prompt, the one that it was made from."""
        return self.timeline.run

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.run.edits

    @property
    def unsaved(self) -> bool:
        return self.is_unsaved(self.run)

    def is_unsaved(self, run: Run) -> bool:
        """It has edits that no saved file holds."""
        return bool(run.edits) and run.edits not in self.saved.values()

    @property
    def invocation(self) -> Invocation | None:
        """What `reload` runs."""
        return self.copy.invocation if self.copy else self.original.invocation

    @property
    def files(self) -> Mapping[str, str]:
        return {self.copy.invocation.file: self.copy.text} if self.copy else self.original.files

    @property
    def changed(self) -> list[str]:
        """Those of `files` that have been saved with another text since."""
        return changed_files(self.files)

    def adopt(self, other: "Debugger") -> None:
        """Take over another's run and all that goes with it. The screen keeps hold of this one."""
        if self.run.in_background:
            for run in other.original, other.run:
                run.start()
        self.close()
        own = "launcher", "runs", "screenshot", "agreed", "progress"
        vars(self).update((name, held) for name, held in vars(other).items() if name not in own)

    def close(self) -> None:
        self.runs.close()
        self.launcher.close()
        for run in self.timeline.run, self.original:
            run.close()


def _same_episode(ours: Episode, theirs: Episode) -> bool:
    """An edit makes an episode anew, and it is still the same one. Another prompt is not."""
    if ours.is_prompt or theirs.is_prompt:
        return ours is theirs
    return ours.index == theirs.index
