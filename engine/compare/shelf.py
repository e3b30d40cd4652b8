"""The runs that a debugger has beside the one under its cursor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING
from weakref import ref

from ..arrays import Floats
from ..recording.edits import Edit
from ..recording.timeline import Run
from ..start import run_from

if TYPE_CHECKING:
    from .study import Study
    from .trial import Trial

MOST_KEPT = 6


@dataclass(eq=False)
class Kept:
    """A run that has been left. It holds no process and no weights."""

    label: str
    losses: Floats
    """As far as it had got."""
    make: Callable[[], Run]
    """Without its edits."""
    edits: tuple[Edit, ...]
    original: "ref[Run]"
    """What they were made to, while the debugger still has that."""
    is_script: bool
    overlaid: bool
    """It is drawn on the run's own curve too."""
    unsaved: bool
    trial: "Trial | None" = None
    """Once it has been run again, to its end."""


class Shelf:
    def __init__(self) -> None:
        self.study: Study | None = None
        self.kept: tuple[Kept, ...] = ()
        self.opened: tuple[Run, str] | None = None
        """The run that was last taken from here, and its label."""

    def keep(
        self, run: Run, original: Run, label: str, overlaid: bool = False, unsaved: bool = False
    ) -> None:
        """The oldest make room, except those with unsaved edits."""
        if run.recipe:
            make: Callable[[], Run] = partial(run_from, run.recipe)
        else:
            from .scripts import remaker

            make = remaker(run)
        for each in self.kept if overlaid else ():  # its edits take its new name
            if each.original() is run:
                each.label = label + each.label.removeprefix(self.label_of(run))
        self.forget(label)
        spare = [each for each in self.kept if not each.unsaved][: 1 - MOST_KEPT]
        flags = not run.recipe, overlaid, unsaved
        new = Kept(label, run.losses.copy(), make, run.edits, ref(original), *flags)
        self.kept = *(each for each in self.kept if each not in spare), new

    def forget(self, label: str) -> None:
        """Unless it has unsaved edits."""
        self.kept = tuple(each for each in self.kept if each.unsaved or each.label != label)

    def label_of(self, run: Run) -> str:
        return self.opened[1] if self.opened and self.opened[0] is run else "original"

    @property
    def overlaid(self) -> Kept | None:
        return next((each for each in reversed(self.kept) if each.overlaid), None)

    def close(self) -> None:
        if self.study:
            self.study.stop()
