"""The script runs to its end, and its numbers stay finite."""

from ...capture.messages import Crash, SourceLine
from ...capture.process import ScriptProcess
from ...capture.source import place
from ...recording.cells import line_words
from ...recording.episode import Phase
from ...recording.moment import Moment
from .. import lines
from ..evidence import Evidence
from ..verdict import Finding

OUT_OF_DOMAIN = "Overflow", "Zero", "ValueError: math"


def crash_finding(crash: Crash, process: ScriptProcess) -> Finding:
    at = crash.lines[-1] if crash.lines else SourceLine(process.script, 1)
    message = process.explain(crash)
    if callers := [caller for caller in crash.lines if caller != at]:
        words = line_words if callers[-1].file == at.file else place
        message += f" (called from {words(*callers[-1])})"
    return Finding("crash", "error", *at, message)


def crashes(evidence: Evidence) -> None:
    if not (crash := evidence.crash):
        return
    last, episode = evidence.last, evidence.last.episode
    found, methods = crash_finding(crash, episode.process), evidence.seen.methods
    at, message = SourceLine(found.file, found.line), found.message
    callers = [line for line in crash.lines if line not in methods]
    if at in methods and callers and crash.error.startswith(OUT_OF_DOMAIN):
        at = callers[-1]  # the operation is right to refuse what it was given
        if crash.error == "OverflowError: math range error" and (x := last.graph.data[-1]) > 709:
            message = (
                f"exp overflows, given {x:.6g}: a softmax must first take the largest score off "
                f"them all. {message}"
            )
            at = lines.shift_line(at)
    phase = next(reversed(episode.phases), Phase.FORWARD)
    where = f"sample {last.number}" if episode.is_sample else f"{last.number} {phase}"
    evidence.report("crash", "error", at, message, f"goto {where} end")


def non_finite(evidence: Evidence) -> None:
    last, episode = evidence.last, evidence.last.episode
    if not episode.finished.is_ruined:
        return
    at: lines.Where | None = last.line(episode.loss or 0)
    goto, message = f"goto {last.number} forward end", "the loss or a gradient isn't finite"
    if (fault := episode.fault) and fault.message != episode.crash:
        goto, message = f"goto {last.number} {fault.phase} {fault.event}", fault.message
        at = next((x.site for x in Moment(episode, fault.phase, fault.event).stack[-1:]), None)
    evidence.report("non-finite", "error", at, f"{message}, in iteration {episode.number}", goto)
