"""What `check` concludes, and what it didn't examine."""

import shlex
from typing import Any, Literal, NamedTuple

from ..capture.source import place
from ..recording.cells import line_fields
from ..text import counted

Severity = Literal["error", "warning"]


class Finding(NamedTuple):
    kind: str
    severity: Severity
    file: str
    line: int
    """The line to change."""
    message: str
    goto: str | None = None
    """The debugger command that goes to the evidence. None if the run never meets it."""

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.severity}: {self.kind}: {self.message}"


class Verdict(NamedTuple):
    script: str
    arguments: tuple[str, ...]
    findings: list[Finding]
    """Errors first, and then by line."""
    iterations: int
    checked: list[str]
    unchecked: list[str]
    error: str | None = None
    """Why the script can't be checked, or the check was cut short."""
    finished: bool = True
    """It ran far enough for every kind of mistake to show."""

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def status(self) -> int:
        return 2 if self.error else 1 if self.errors else 0 if self.finished else 2

    @property
    def tally(self) -> str:
        warnings = len(self.findings) - self.errors
        found = f"{counted(self.errors, 'error')} and {counted(warnings, 'warning')}"
        return found if self.findings else "No findings"

    @property
    def summary(self) -> str:
        text = "Couldn't finish. " * (self.status == 2)
        text += f"{self.tally} in {counted(self.iterations, 'complete iteration')}."
        text += f"\nChecked: {'; '.join(self.checked)}." * bool(self.checked)
        return text + f"\nNot checked: {'; '.join(self.unchecked)}." * bool(self.unchecked)

    def command(self, finding: Finding) -> str | None:
        """The shell command that opens the debugger on a finding's evidence."""
        tail = ["--", *self.arguments] if self.arguments else []
        goto = finding.goto
        return goto and shlex.join(["microgpt-tui", "run", self.script, "-x", goto, *tail])

    def as_dict(self) -> dict[str, Any]:
        """What `check --json` prints."""
        findings = [
            {name: value for name, value in found._asdict().items() if name != "goto"}
            | line_fields(found.file, found.line)
            | {"command": self.command(found)}
            for found in self.findings
        ]
        fields = {"script": self.script, "findings": findings, "iterations": self.iterations}
        fields |= {"checked": self.checked, "unchecked": self.unchecked}
        return fields | ({"error": self.error} if self.error else {})
