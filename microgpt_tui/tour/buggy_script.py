"""The last chapter's script: what `microgpt-tui new` writes, with one derivative made wrong."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..engine.capture.run import ScriptRun
from ..engine.capture.standalone import standalone_source
from ..engine.check.check import check
from ..engine.check.legacy.messages import Finding
from ..engine.progress import Progress

RIGHT, WRONG = "k * a ** (k - 1)", "a ** (k - 1)"
DOCUMENTS, CHARACTERS = 20, 4
"""A script runs at Python's speed, so it gets only a little of the data."""


class BuggyScript:
    def __init__(self, docs: list[str]) -> None:
        self._folder = TemporaryDirectory(prefix="microgpt-tour-")
        script, data = Path(self._folder.name, "buggy.py"), Path(self._folder.name, "input.txt")
        script.write_text(standalone_source().replace(RIGHT, WRONG), "utf-8")
        data.write_text("\n".join(doc[:CHARACTERS] for doc in docs[:DOCUMENTS]), "utf-8")
        self.run = ScriptRun(str(script), [str(data)], rerun=True)
        self._findings: list[Finding] = []

    def findings(self, progress: Progress) -> list[Finding]:
        if not self._findings:
            self._findings = check(self.run.script, self.run.arguments, progress).findings
        return self._findings

    def close(self) -> None:
        self.run.close()
        self._folder.cleanup()
