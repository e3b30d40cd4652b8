"""The built-in model's tapes, which depend only on its sizes and so are kept between launches."""

import pickle
from functools import cache
from pathlib import Path
from threading import Lock

from .. import disk_cache
from ..collector import uncollected
from ..model import gpt
from ..model.settings import Settings
from ..progress import Progress
from ..recording.parameters import Parameters
from .model_tape import ModelTape

SOURCES = (
    "capture/constructor.py",
    "capture/nodes.py",
    "capture/tracing/*.py",
    "compile/**/*.py",
    "recording/trace*.py",
    "run/*tape*.py",
    "run/tracing.py",
)
"""What a tape is made by."""
MOST_IN_MEMORY, MOST_ON_DISK = 4, 32
_recent: dict[Path, "ModelTape"] = {}
_lock = Lock()


def model_tape(
    parameters: Parameters,
    settings: Settings,
    positions: int,
    greedy: bool | None,
    progress: Progress,
) -> ModelTape:
    """For sampling or, if `greedy` is None, for training."""
    path = _path(parameters, settings, positions, greedy)
    while not _lock.acquire(timeout=0.05):
        progress("recording the model", 0, 0)
    try:
        if (tape := _recent.pop(path, None)) is None and (kept := disk_cache.read(path)):
            with uncollected():
                tape = pickle.loads(kept)
        if tape is None:
            from .tracing import trace_sampling, trace_training

            if greedy is None:
                tape = trace_training(parameters, settings, positions, progress)
            else:
                tape = trace_sampling(parameters, settings, positions, greedy, progress)
            disk_cache.write(path, pickle.dumps(tape, pickle.HIGHEST_PROTOCOL), MOST_ON_DISK)
        _recent[path] = tape
        for old in [*_recent][:-MOST_IN_MEMORY]:
            del _recent[old]
    finally:
        _lock.release()
    return tape


def is_kept(parameters: Parameters, settings: Settings, positions: int) -> bool:
    """Whether the tape for training can be had without tracing."""
    return (path := _path(parameters, settings, positions, None)) in _recent or path.exists()


def _path(parameters: Parameters, settings: Settings, positions: int, greedy: bool | None) -> Path:
    shapes = [ids.shape for ids in parameters.values()]
    key = _sources(), shapes, settings.n_head, positions, greedy
    return disk_cache.ROOT / "tapes" / disk_cache.digest(repr(key).encode())


@cache
def _sources() -> list[str]:
    """A trace names the model's file, so where that is counts too."""
    return [str(gpt.__file__), disk_cache.digest_of(*SOURCES)]
