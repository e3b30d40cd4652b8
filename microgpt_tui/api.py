"""The debugger from Python, for notebooks and graders. docs/python.md has examples."""

import os
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import screenshot
from .engine.analysis.history import History, history
from .engine.check.verdict import Verdict
from .engine.debugger.debugger import Debugger
from .engine.debugger.expressions import evaluate, target
from .engine.debugger.figure import Figure
from .engine.debugger.snapshots import load, restore
from .engine.errors import CommandError
from .engine.model.settings import Settings
from .engine.recording.recipe import Invocation
from .engine.recording.timeline import Run
from .engine.start import Launcher, new_run

__all__ = [
    "History",
    "Place",
    "Session",
    "Settings",
    "Verdict",
    "check",
    "diff",
    "open_run",
    "open_saved",
    "open_script",
]

FileName = str | os.PathLike[str]


class Place(NamedTuple):
    """Where the cursor stands: on an event that has just run."""

    phase: str
    """forward, backward, adam or sample."""
    event: int
    events: int
    """How many this phase has."""
    iteration: int | None
    sample: int | None
    line: int | None
    name: str
    """The event's node, as the screen calls it."""
    stop: str | None
    """Why a move ended here: breakpoint, watchpoint, fault, end or start."""
    fault: str | None


class Session:
    """A cursor in one run. `open_run`, `open_script` and `open_saved` make one.

    A command that fails raises `MicrogptError` and changes nothing.
    """

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self._run.title}: {self._debugger.execute('where').text}>"

    def close(self) -> None:
        self._debugger.close()

    def execute(self, command: str) -> dict[str, Any]:
        """Run any debugger command, and return what `batch --json` would print."""
        return screenshot.execute(self._debugger, command).data

    # Moving

    def where(self) -> Place:
        return self._move("where")

    def step(self, count: int = 1) -> Place:
        return self._move(f"step {count}")

    def vector(self, count: int = 1) -> Place:
        return self._move(f"vector {count}")

    def stage(self, count: int = 1) -> Place:
        return self._move(f"stage {count}")

    def next(self, count: int = 1) -> Place:
        return self._move(f"next {count}")

    def finish(self) -> Place:
        return self._move("finish")

    def continue_(self) -> Place:
        return self._move("continue")

    def reverse_step(self, count: int = 1) -> Place:
        return self._move(f"reverse-step {count}")

    def reverse_vector(self, count: int = 1) -> Place:
        return self._move(f"reverse-vector {count}")

    def reverse_stage(self, count: int = 1) -> Place:
        return self._move(f"reverse-stage {count}")

    def reverse_next(self, count: int = 1) -> Place:
        return self._move(f"reverse-next {count}")

    def reverse_finish(self) -> Place:
        return self._move("reverse-finish")

    def reverse_continue(self) -> Place:
        return self._move("reverse-continue")

    def goto(self, *place: int | str) -> Place:
        """The words of the command: goto(3, "backward", "end"), goto("sample", 2), goto("end")."""
        return self._move(" ".join(map(str, ("goto", *place))))

    def reload(self, force: bool = False) -> Place:
        """Run the script as it is now. The place and the breakpoints follow their lines."""
        return self._move("reload!" if force else "reload")

    # Reading, as of the cursor

    def evaluate(self, expression: str) -> Any:
        """A number, string, bool or nested list; None for what is not computed yet."""
        return evaluate(self._debugger, expression)

    def value(self, expression: str) -> float:
        """One number. It is an error if that is not computed yet."""
        value = self.evaluate(expression)
        if not isinstance(value, int | float):
            trouble = "is not computed yet" if value is None else "is not a single number"
            raise CommandError(f"{expression} {trouble}")
        return float(value)

    def array(self, expression: str) -> NDArray[np.float64]:
        """NaN stands for what is not computed yet, and pads rows that are shorter than others."""
        try:
            return _padded(self.evaluate(expression))
        except TypeError:
            raise CommandError(f"{expression} is text, not numbers") from None

    def weights(self) -> dict[str, NDArray[np.float64]]:
        """Every matrix, under the name that microgpt.py gives it."""
        moment = self._debugger.moment
        return {name: moment.weights[ids] for name, ids in moment.episode.parameters.items()}

    # Figures

    def view(self, name: str, panel: str = "") -> Self:
        """Choose what `svg` shows, and what a saved moment opens on."""
        self.execute(f"view {name} {panel}")
        return self

    def inspect(self, expression: str) -> Self:
        """Select a node, and show it in the inspector."""
        self.execute(f"inspect {expression}")
        return self

    def svg(
        self, part: str = "screen", size: tuple[int, int] | None = None, theme: str = "dark"
    ) -> str:
        """What the app would show here: the "screen", its "view" or the focused "panel".
        `size` is in columns and rows, and `theme` is "dark" or "light"."""
        return screenshot.svg(self._debugger, Figure(part, size, theme))

    def _repr_svg_(self) -> str:
        """How a notebook shows a session."""
        return self.svg(size=(120, 36))

    # The whole run, wherever the cursor is

    @property
    def settings(self) -> Settings:
        if self._run.settings is None:
            raise CommandError("a script has its own settings: read them with evaluate")
        return self._run.settings

    @property
    def vocabulary(self) -> str:
        """The character of each token. BOS is the token after the last."""
        if self._run.vocabulary is None:
            raise CommandError(f"found no vocabulary in {self._run.title}")
        return self._run.vocabulary.chars

    def output(self) -> str:
        """What a script prints, from its start to its end."""
        return self._run.output(self._run.last_index(), True) or ""

    def losses(self) -> NDArray[np.float64]:
        """Every iteration's loss, up to a fault if there is one."""
        return self._run.all_losses().copy()

    def samples(self) -> list[str]:
        """The samples drawn after training."""
        return self._run.samples()

    def history(self, parameter: str) -> History:
        """A weight's data, gradient, m and v at every iteration."""
        node = target(self._debugger, parameter).node
        if node >= self._run.parameters.count:
            raise CommandError(f"only a weight has a history, and {parameter} isn't one")
        return history(self._run, node)

    @property
    def _run(self) -> Run:
        return self._debugger.run

    def _move(self, command: str) -> Place:
        return Place._make(map(self.execute(command).get, Place._fields))


def open_run(
    data: FileName | None = None,
    *,
    encoding: str | None = None,
    column: str | int | None = None,
    weights: FileName | None = None,
    holdout: float = 0,
    **settings: float,
) -> Session:
    """Stand on the first event of a run. Settings are the command line's, as in `n_layer=2`."""
    return Session(Debugger(new_run(data, encoding, weights, column, holdout, **settings)))


def open_script(
    script: FileName,
    arguments: Sequence[FileName] = (),
    *,
    allow_effects: bool = False,
    keep_files: FileName | None = None,
) -> Session:
    """Stand on the first event of a script or a notebook. This executes it."""
    launcher = Launcher(allow_effects, Path(keep_files) if keep_files else None)
    run = launcher.start(Invocation(os.fspath(script), _words(arguments), os.getcwd()))
    try:
        return Session(Debugger(run, launcher=launcher))
    except BaseException:
        run.close()
        raise


def check(
    *scripts: FileName,
    arguments: Sequence[FileName] = (),
    timeout: float = 60.0,
    allow_effects: bool = False,
) -> list[Verdict]:
    """Look for mistakes in scripts or notebooks, on every core. This executes them.

    One that can't be checked raises nothing: its verdict has an `error`.
    """
    from .engine.check.many import check_all

    jobs = [(os.fspath(script), Launcher(allow_effects).effects) for script in scripts]
    return list(check_all(jobs, _words(arguments), timeout=timeout))


def diff(
    script: FileName,
    other: FileName | None = None,
    *,
    arguments: Sequence[FileName] = (),
    allow_effects: bool = False,
) -> dict[str, Any]:
    """The first number in a script that differs from the original's, or the first in `other` that
    differs from the script's, as `diff --json` prints it. This executes them."""
    from .engine.diff.report import diff_files

    scripts = [os.fspath(name) for name in (script, other) if name is not None]
    effects = [Launcher(allow_effects).effects for _ in scripts]
    return diff_files(scripts, _words(arguments), effects=effects)[0]


def open_saved(
    path: FileName,
    data: FileName | None = None,
    *,
    encoding: str | None = None,
    column: str | int | None = None,
    script: FileName | None = None,
    run_script: bool = False,
    allow_effects: bool = False,
) -> Session:
    """Stand where `save` stood. `data` or `script` says where that is, if it has moved.

    A moment that was saved on a script executes it, and so needs `run_script`.
    """
    opened = load(Path(path), data, encoding, column, os.fspath(script) if script else None)
    launcher = Launcher(allow_effects, run_saved=run_script)
    try:
        return Session(restore(opened, launcher=launcher))
    finally:
        launcher.close()


def _words(arguments: Sequence[FileName]) -> tuple[str, ...]:
    """A script's arguments. A lone one needn't be in a list."""
    return tuple(map(str, [arguments] if isinstance(arguments, str | os.PathLike) else arguments))


def _padded(value: Any) -> NDArray[np.float64]:
    if isinstance(value, str):
        raise TypeError
    if not isinstance(value, list):
        return np.array(value, float)
    rows = [_padded(item) for item in value]
    shapes = zip_longest(*(row.shape for row in rows), fillvalue=0)
    whole = np.full((len(rows), *map(max, shapes)), np.nan)
    for i, row in enumerate(rows):
        if row.size:
            whole[(slice(i, i + 1), *(slice(size) for size in row.shape))] = row
    return whole
