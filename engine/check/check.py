"""Looking for gradient bugs in a script's first few iterations."""

import time
from collections.abc import Sequence
from contextlib import closing

from ..capture.effects import Effects
from ..capture.messages import Crash, Ended, Finding, Plan, Report
from ..capture.process import ScriptProcess
from ..capture.source import shown
from ..errors import InputError
from ..progress import Progress, silent

MOST_SECONDS = 300


def check(script: str, arguments: Sequence[str] = (), progress: Progress = silent) -> Report:
    """Runs the script. Errors come first, and each kind of finding is in order of line."""
    deadline = time.monotonic() + MOST_SECONDS

    def waiting() -> None:
        progress(f"checking {script}", 0, 0)
        if time.monotonic() > deadline:
            raise InputError(f"{script} got through no iteration in {MOST_SECONDS} seconds")

    with closing(ScriptProcess("check", script, arguments, Effects())) as process:
        computed = False
        while not isinstance(report := process.receive(waiting), Report | Ended):
            computed |= isinstance(report, Plan)
        if isinstance(report, Ended):
            report = Report([], 0, (), report.crash)
        process.wait(1)
        findings = list(report.findings)
        if report.crash:
            findings.append(_crash_finding(report.crash, process, report.goto_crash))
        if not (findings or report.iterations):
            if computed:
                raise InputError(f"{script} ran no backward pass, so it has no gradients to check")
            raise process.nothing_to_follow()
    findings = [finding._replace(file=shown(finding.file)) for finding in findings]
    findings.sort(key=lambda finding: (finding.severity, finding.file, finding.line))
    return report._replace(findings=findings)


def _crash_finding(crash: Crash, process: ScriptProcess, goto: str | None) -> Finding:
    file, line = crash.lines[-1] if crash.lines else (process.script, 1)
    message = process.explain(crash)
    if callers := [caller for caller in crash.lines if caller != crash.lines[-1]]:
        place = "line " if callers[-1].file == file else f"{shown(callers[-1].file)}:"
        message += f" (called from {place}{callers[-1].line})"
    return Finding("crash", "error", file, line, message, goto)
