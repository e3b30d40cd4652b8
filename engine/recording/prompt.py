"""A user's own text, run through the weights at the cursor: a timeline of one sample."""

from ..arrays import Floats
from ..data.dataset import Vocabulary
from ..errors import CommandError
from ..progress import Progress, silent
from .cut import NO_CUT, Cut
from .episode import Episode
from .moment import Moment
from .timeline import Run, Timeline


def check_text(run: Run, text: str = "") -> Vocabulary:
    """Refuse a text that the model can't read. Gives the vocabulary that spells it."""
    vocabulary, block_size = run.vocabulary, run.block_size
    if vocabulary is None:
        raise CommandError(f"found no vocabulary in {run.title}, so text has no tokens")
    if unknown := [char for char in text if char not in vocabulary.ids]:
        raise CommandError(f"{unknown[0]!r} is not in the data set, so it has no token")
    if block_size and len(text) >= block_size:
        raise CommandError(f"block_size leaves room for {block_size - 1} characters after BOS")
    return vocabulary


class Prompt(Timeline):
    num_iterations = 0
    num_samples = 1
    prompt: str

    def __init__(
        self,
        run: Run,
        moment: Moment,
        text: str,
        temperature: float | None,
        progress: Progress,
        cut: Cut = NO_CUT,
    ) -> None:
        vocabulary = check_text(run, text)
        self._run, self.left_at, self.title = run, moment, run.title
        self.prompt = text
        self.temperature = temperature
        self.only = run.prompted(
            moment, vocabulary.encode(text)[1:-1], temperature, progress, cut=cut
        )
        self.only.index, self.only.is_prompt = 0, True

    @property
    def run(self) -> Run:
        return self._run

    def in_run(self, moment: Moment) -> Moment:
        return self.left_at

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
