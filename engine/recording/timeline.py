"""A run, as everything but its maker sees it. The built-in model and a script look the same."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from ..arrays import Floats
from ..data.dataset import Vocabulary
from ..model.settings import Settings
from ..progress import Progress, silent
from .cut import NO_CUT, Cut
from .edits import Edit
from .episode import Episode, Phase
from .moment import Moment
from .parameters import Parameters
from .recipe import Invocation, Recipe
from .trace import Trace


class Outcome(NamedTuple):
    """What is known of an episode without unfolding it."""

    number: int
    is_sample: bool
    loss: float | None
    doc: str | None
    sound: bool = False
    """It is known to have no fault and, if it is an iteration, to have all three phases."""


class Step(NamedTuple):
    """One iteration, by parameter. The arrays are valid until the next step is asked for."""

    number: int
    data: Floats
    """The weights that it ran with."""
    grad: Floats
    """As the backward pass left them."""
    updated: Floats
    state: Mapping[str, Floats]
    """What the optimizer keeps, as the update left it: Adam's m and v, or a momentum."""


class PlainLine(Protocol):
    """A line of a script that isn't compiled. Its `str` says where and why."""

    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def reason(self) -> str: ...
    @property
    def is_whole(self) -> bool: ...


class Timeline(ABC):
    """Episodes in order, which the cursor can stand on: a run, or a prompt beside one."""

    title: str
    """The data set or script, as the screen names it."""
    notice = ""
    """Something that the user should hear once. The move that passes it on clears it."""
    prompt: str | None = None
    """The user's text, if this is a prompt."""

    @property
    @abstractmethod
    def run(self) -> "Run":
        """The run itself, or the one that a prompt was made from."""

    def in_run(self, moment: Moment) -> Moment:
        """Where a moment stands in `run`. From a prompt, that is the moment that it left."""
        return moment

    @property
    @abstractmethod
    def num_iterations(self) -> int | None:
        """How many iterations are planned, if that is known."""

    @property
    @abstractmethod
    def num_samples(self) -> int | None:
        """How many samples are planned, if that is known."""

    @property
    @abstractmethod
    def losses(self) -> Floats:
        """The loss of each iteration run so far, which may be well past the cursor."""

    @abstractmethod
    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        """The episode at `index`, running up to it if need be; None if the run ends before it."""

    @abstractmethod
    def last_index(self, progress: Progress = silent) -> int:
        """Run to the end, and give the index of the last episode."""

    @abstractmethod
    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        """Where iteration or sample `number` stands; None if the run doesn't have it."""

    @abstractmethod
    def samples_before(self, index: int) -> Sequence[str]:
        """The samples finished before an episode that has been reached."""

    @abstractmethod
    def source(self, file: str) -> str:
        """The text of a file that a Site names."""

    def episodes(self, first: int, step: int, progress: Progress = silent) -> Iterator[Episode]:
        """Episodes from `first` to the end (step 1) or the start (step −1)."""
        index = first
        while index >= 0 and (episode := self.episode(index, progress)):
            yield episode
            index += step

    def outcome(self, index: int, progress: Progress = silent) -> Outcome | None:
        """An episode's outcome, where that costs less than the episode."""
        return None


class Run(Timeline):
    """A whole training run. It never changes: `edited` makes another.

    Any thread may call any method. What a particular script can't give, such as samples from a
    model whose positions weren't found, raises a CommandError that says why.
    """

    edits: tuple[Edit, ...] = ()
    settings: Settings | None = None
    """The built-in model's. A script has its own, which only its recording shows."""
    recipe: Recipe | None = None
    """What the built-in model's run was made from."""
    invocation: Invocation | None = None
    """The same, for a script's."""
    warning = ""
    """What the user should know from the start, such as that documents are cut short."""
    in_background = False
    """It has been started, and not closed."""

    @property
    def run(self) -> "Run":
        return self

    @property
    def files(self) -> Mapping[str, str]:
        """A script and the modules of its own that it imported, as they were run, by full path."""
        return {}

    @property
    def uncompiled(self) -> Sequence[PlainLine]:
        """Those that have been met so far."""
        return ()

    @property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @property
    @abstractmethod
    def vocabulary(self) -> Vocabulary | None: ...

    @property
    @abstractmethod
    def documents(self) -> Sequence[str] | None:
        """The whole data set, if it is known. `doc` says which of them each iteration reads."""

    @property
    @abstractmethod
    def block_size(self) -> int | None:
        """The most positions that the model can read, if that is known."""

    @property
    @abstractmethod
    def temperature(self) -> float | None:
        """That of the run's own samples, if it is known."""

    @abstractmethod
    def doc(self, step: int) -> str | None:
        """The document that `losses[step]` is measured on, if that is known."""

    @abstractmethod
    def traces(self) -> Iterator[Trace]:
        """Traces that between them hold the lines and variables known to be in the run."""

    def trained(self, moment: Moment) -> int:
        """How many iterations have finished as of a moment of this run."""
        episode = moment.episode
        if episode.is_sample:
            return min(episode.index - episode.number + 1, len(self.losses))
        return episode.number - (moment.phase is not Phase.ADAM or moment.event < moment.events)

    def output(self, index: int, finished: bool) -> str | None:
        """What a script had printed as an episode began or finished; None for the built-in."""
        return None

    @abstractmethod
    def start(self) -> None:
        """Go on training in the background."""

    @abstractmethod
    def close(self) -> None:
        """Stop background work, and end any process that was started."""

    @abstractmethod
    def edited(self, edits: Sequence[Edit]) -> "Run":
        """The same run with exactly these edits."""

    def all_losses(self, progress: Progress = silent) -> Floats:
        """`losses`, once training has run as far as it can without running a user's script."""
        return self.losses

    @abstractmethod
    def samples(self, progress: Progress = silent) -> list[str]:
        """Run to the end, and give every sample that the run finishes."""

    @abstractmethod
    def steps(self, first: int, end: int, progress: Progress = silent) -> Iterator[Step]:
        """Iterations `first` to `end` − 1, from 0, stopping short of a faulty one."""

    @abstractmethod
    def loss_with(self, episode: Episode, node: int, data: float) -> float:
        """The episode's loss, had this node held `data`."""

    @abstractmethod
    def previews(
        self,
        moment: Moment,
        temperature: float | None = None,
        tokens: Sequence[int] = (),
        cut: Cut = NO_CUT,
        progress: Progress = silent,
    ) -> Iterator[str]:
        """Endless samples from the weights at a moment, that begin with these tokens. Each has
        the same luck every time, so that only the weights change it."""

    @abstractmethod
    def prompted(
        self,
        moment: Moment,
        tokens: Sequence[int],
        temperature: float | None = None,
        progress: Progress = silent,
        which: int = 0,
        cut: Cut = NO_CUT,
    ) -> Episode:
        """One of `previews`, operation by operation."""

    @abstractmethod
    def split(self, progress: Progress = silent) -> tuple[list[str], list[str]]:
        """The documents that the run's weights never train on, and those that they do."""

    @abstractmethod
    def document_losses(
        self,
        moment: Moment,
        docs: Sequence[str],
        progress: Progress = silent,
        silenced: tuple[int, int] | None = None,
    ) -> Floats:
        """Each document's loss under the weights at a moment, with its ablated heads cut off, and
        the head `silenced`, given as (layer, head)."""
