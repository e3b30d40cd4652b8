"""The scripts that pages are played on: a teacher's own, or the tour's scratch copies."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ..engine.debugger.debugger import Debugger
from ..engine.model.settings import Settings
from ..engine.progress import Progress
from ..engine.recording.recipe import Invocation
from ..engine.recording.timeline import Run
from ..engine.start import Launcher, changed_files, write_standalone
from .lesson import Page

ITERATIONS = 200
"""Enough to show a curve fall, and few enough for an edit to answer quickly."""
BUGGY = "buggy.py"
RIGHT, WRONG = "k * a ** (k - 1)", "a ** (k - 1)"


class Scripts:
    def __init__(self, folder: Path | None, docs: Sequence[str]) -> None:
        self._folder, self._docs, self._launcher = folder, docs, Launcher()
        self._latest: dict[tuple[str, ...], tuple[Run, Debugger | None]] = {}
        self._cleanup = ExitStack()

    def open(self, page: Page, progress: Progress) -> Debugger:
        """Pages share a script's run, until its file is changed or reloaded."""
        key = page.script, *page.arguments
        run, user = self._latest.get(key, (None, None))
        if not run or (user and user.original is not run) or changed_files(run.files):
            folder = self._folder or self._scratch_copy(page.script)
            how = Invocation(str(folder / page.script), tuple(page.arguments), str(folder))
            run = self._launcher.start(how)
            self._cleanup.callback(run.close)
            self._latest[key] = run, None
        debugger = Debugger(run, progress, self._launcher)
        self._latest[key] = run, debugger
        self._cleanup.callback(debugger.close)
        return debugger

    def close(self) -> None:
        self._cleanup.close()

    def _scratch_copy(self, name: str) -> Path:
        """What `new` writes, with a short run. The buggy one has a derivative made wrong."""
        folder = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="microgpt-tour-")))
        settings = Settings(num_steps=3 if name == BUGGY else ITERATIONS, num_samples=5)
        write_standalone(folder / name, settings, self._docs)
        if name == BUGGY:
            retype(folder / name, RIGHT, WRONG)
        return folder


def retype(path: Path, old: str, new: str) -> None:
    source = path.read_text("utf-8")
    assert source.count(old) == 1, old
    path.write_text(source.replace(old, new), "utf-8")
