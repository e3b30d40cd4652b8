"""What a saved moment holds for whoever opens it: where to look, and what the sender had to say."""

from dataclasses import dataclass, field

from ..analysis.grains import Grain
from ..recording.episode import Phase

MOST_MARKS = 100
LONGEST_NOTE = 2000


@dataclass(frozen=True)
class Look:
    """What the screen shows. The engine only keeps it, and the screen ignores names it lacks."""

    view: str = "step"
    panel: str = ""
    zoomed: bool = False
    choices: dict[str, int] = field(default_factory=dict)
    """The panels' cursors and switches, such as `matrix.row`."""


@dataclass(frozen=True)
class Mark:
    name: str
    episode: int
    phase: Phase
    event: int
    prompt: str | None
    """The text of a prompt made at that event."""
    prompt_event: int
    selected: int | None
    grain: Grain
    look: Look

    @property
    def key(self) -> tuple[int, int, int]:
        """Comparable with `Moment.key`."""
        return self.episode, self.phase.rank, self.event


@dataclass(frozen=True)
class Presentation:
    look: Look
    grain: Grain
    note: str
    marks: list[Mark]
    displays: list[str]
    pinned_text: str | None
    plot: str | None
    hits: list[int]
