"""Looking for gradient bugs in a script's first few iterations."""

import linecache
import time
from collections.abc import Sequence
from contextlib import closing

from ..capture.effects import Effects
from ..capture.source import place, shown
from ..errors import InputError, NeedsConsent
from ..progress import Progress, silent
from ..recording.cells import line_words
from .legacy.messages import Crash, Ended, Finding, Plan, Report
from .legacy.process import ScriptProcess
from .verdict import Coverage, Verdict

MOST_SECONDS = 600
"""A script that is silent for so long gets no verdict at all."""


def check(
    script: str,
    arguments: Sequence[str] = (),
    progress: Progress = silent,
    effects: Effects | None = None,
) -> Verdict:
    """Runs the script. Errors come first, and each kind of finding is in order of line."""
    heard, coverage, computed = time.monotonic(), Coverage(0, [], False), False

    def waiting() -> None:
        progress(f"checking {script}", coverage.iterations, 0)
        if time.monotonic() > heard + MOST_SECONDS:
            stuck = f"it got through no iteration in {MOST_SECONDS} seconds"
            raise InputError(f"couldn't finish checking {script}: {stuck}")

    with closing(ScriptProcess("check", script, arguments, effects or Effects())) as process:
        try:
            while not isinstance(report := process.receive(waiting), Report | Ended):
                heard = time.monotonic()
                computed |= isinstance(report, Plan)
                coverage = report if isinstance(report, Coverage) else coverage
        except NeedsConsent as held:
            raise InputError(f"couldn't finish checking {script}: {held}") from held
        if isinstance(report, Ended):
            if coverage.iterations and not report.crash:
                raise InputError(f"couldn't finish checking {script}: it ended its own process")
            report = Report([], 0, (), report.crash)
        process.wait(1)
        findings = list(report.findings)
        if crash := report.crash:
            if not computed and _wants_arguments(crash, process.output()):
                said = f"{script} stopped at its arguments: {process.explain(crash)}"
                raise InputError(f"{said}. The script's own arguments go after --")
            findings.append(_crash_finding(crash, process, report.goto_crash))
        if not (findings or report.iterations):
            if computed:
                raise InputError(f"{script} ran no backward pass, so it has no gradients to check")
            raise process.nothing_to_follow()
    findings = [finding._replace(file=shown(finding.file)) for finding in findings]
    findings.sort(key=lambda finding: (finding.severity, finding.file, finding.line))
    unchecked = coverage.unchecked + ["whatever follows the crash"] * bool(crash)
    return Verdict(findings, report.iterations, report.operations, unchecked, coverage.finished)


def _wants_arguments(crash: Crash, output: str) -> bool:
    if crash.error.startswith("exited"):
        return "usage:" in f"{output} {crash.error}".lower()
    line = linecache.getline(*crash.lines[-1]) if crash.lines else ""
    return crash.error.startswith(("IndexError", "ValueError: not enough")) and "argv" in line


def _crash_finding(crash: Crash, process: ScriptProcess, goto: str | None) -> Finding:
    file, line = crash.lines[-1] if crash.lines else (process.script, 1)
    message = process.explain(crash)
    if callers := [caller for caller in crash.lines if caller != crash.lines[-1]]:
        words = line_words if callers[-1].file == file else place
        message += f" (called from {words(*callers[-1])})"
    return Finding("crash", "error", file, line, message, goto)
