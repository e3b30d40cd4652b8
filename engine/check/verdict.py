"""What `check` concludes, and what it didn't examine."""

from typing import NamedTuple

from .legacy.messages import Finding


class Coverage(NamedTuple):
    """Sent by the script's process at each iteration: how things stand, should it stop there."""

    iterations: int
    unchecked: list[str]
    finished: bool


class Verdict(NamedTuple):
    findings: list[Finding]
    iterations: int
    operations: tuple[str, ...]
    """The operations whose derivatives were measured."""
    unchecked: list[str]
    finished: bool
    """Every kind of finding has been looked for, or an error made the rest pointless."""

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def status(self) -> int:
        return 1 if self.errors else 0 if self.finished else 2
