"""The built-in model, run on a script's weights and tokens."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..compile.plan import Workspace, make_workspace
from ..data.dataset import Dataset
from ..model.settings import Settings
from ..progress import silent
from ..recording.episode import Episode
from ..recording.parameters import Parameters
from ..run.episodes import unfold
from ..run.job import Job
from ..run.model_tape import ModelTape
from ..run.tapes import model_tape

SHORTEST_TAPE = 16


class Original:
    """Its methods take the script's weights, in the script's order."""

    def __init__(self, matrices: dict[str, Ints], settings: Settings) -> None:
        self.settings = settings
        self.to_script = np.concatenate([ids.ravel() for ids in matrices.values()])
        """For each of the original's weights, the script's."""
        letters = "".join(map(chr, range(len(matrices["wte"]) - 1)))
        self._job = Job(Dataset("", "", (letters,)), settings._replace(block_size=1))
        self._job.settings = settings
        self._job.parameters = Parameters({name: ids.shape for name, ids in matrices.items()})
        self._traced: tuple[ModelTape, Workspace] | None = None

    def iteration(self, weights: Floats, tokens: Sequence[int]) -> Episode:
        positions = len(tokens) - 1
        tape, _ = self._tape(positions)
        episode = unfold(self._job, tape, 0, weights[self.to_script], tokens, 1 / positions, ())
        episode.loss = len(episode.graph) - 1
        return episode

    def sample(self, weights: Floats, tokens: Sequence[int], temperature: float) -> Episode:
        """Reads every one of the tokens."""
        tape = self._job.sampling_tape(len(tokens), temperature == 0)
        return unfold(self._job, tape, 0, weights[self.to_script], [*tokens, 0], temperature, ())

    def prepare_sampling(self) -> None:
        """Tracing takes a second, which is best spent while the script is still training."""
        self._job.sampling_tape(1, False)

    def loss_and_gradient(self, weights: Floats, tokens: Sequence[int]) -> tuple[float, Floats]:
        """What `iteration` would give, many times sooner."""
        from ..compile.kernels.train import train

        (tape, work), count = self._tape(len(tokens) - 1), len(self.to_script)
        work.data[:count], loss = weights[self.to_script], np.full(1, np.nan)
        document = np.array(tokens, np.int32), np.array([0, len(tokens) - 1])
        program = tape.tape.code, tape.tape.pool, tape.plan, work
        train(*program, *document, Settings(), 0, 1, np.zeros(count), np.zeros(count), loss)
        return float(loss[0]), work.grad[:count]

    def _tape(self, positions: int) -> tuple[ModelTape, Workspace]:
        if self._traced is None or self._traced[0].positions < positions:
            size = max(SHORTEST_TAPE, 1 << (positions - 1).bit_length())
            size = min(size, self.settings.block_size)
            tape = model_tape(self._job.parameters, self.settings, size, None, silent)
            self._traced = tape, make_workspace(tape.tape, size)
        return self._traced
