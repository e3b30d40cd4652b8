"""A user's own text, run through the weights at the cursor: a timeline of one sample."""

from ..arrays import Floats
from ..errors import CommandError
from ..progress import Progress, silent
from ..recording.episode import Episode
from ..recording.moment import Moment
from ..recording.timeline import Timeline
from .run import Run


class Prompt(Timeline):
    num_iterations = 0
    num_samples = 1

    def __init__(
        self, run: Run, moment: Moment, text: str, temperature: float | None, progress: Progress
    ) -> None:
        vocabulary, block_size = run.job.vocabulary, run.job.settings.block_size
        if unknown := [char for char in text if char not in vocabulary.ids]:
            raise CommandError(f"{unknown[0]!r} is not in the data set, so it has no token")
        if len(text) >= block_size:
            raise CommandError(f"block_size leaves room for {block_size - 1} characters after BOS")
        self.run, self.left_at, self.text, self.title = run, moment, text, run.title
        self.temperature = temperature
        self.only = run.prompted(moment, vocabulary.encode(text)[1:-1], temperature, progress)
        self.only.index = 0

    @property
    def losses(self) -> Floats:
        return self.run.losses

    def episode(self, index: int, progress: Progress = silent) -> Episode | None:
        return self.only if index == 0 else None

    def last_index(self, progress: Progress = silent) -> int:
        return 0

    def index_of(self, number: int, is_sample: bool, progress: Progress = silent) -> int | None:
        return 0 if (number, is_sample) == (1, True) else None

    def samples_before(self, index: int) -> list[str]:
        return []

    def source(self, file: str) -> str:
        return self.run.source(file)


def in_run(timeline: Timeline, moment: Moment) -> tuple[Timeline, Moment]:
    """The run and the cursor's place in it. From a prompt, that is the moment that it left."""
    return (timeline.run, timeline.left_at) if isinstance(timeline, Prompt) else (timeline, moment)
