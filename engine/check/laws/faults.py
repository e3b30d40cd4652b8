"""The script runs to its end, and its numbers stay finite."""

import ast

from ...capture.messages import Crash, SourceLine
from ...capture.process import ScriptProcess
from ...capture.source import place
from ...recording.cells import line_words
from ...recording.episode import Phase
from .. import lines
from ..evidence import Evidence
from ..verdict import Finding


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
    found = crash_finding(crash, episode.process)
    phase = next(reversed(episode.phases), Phase.FORWARD)
    where = f"sample {episode.number}" if episode.is_sample else f"{episode.number} {phase}"
    goto = f"goto {where} end"
    at, message = SourceLine(found.file, found.line), found.message
    methods = evidence.seen.methods if evidence.seen else set()
    callers = [line for line in crash.lines if line not in methods]
    if (
        at in methods
        and callers
        and crash.error.startswith(("Overflow", "Zero", "ValueError: math"))
    ):
        at = callers[-1]  # the operation is right to refuse what it was given
        if crash.error == "OverflowError: math range error" and (x := last.graph.data[-1]) > 709:
            message = (
                f"exp overflows, given {x:.6g}: a softmax must first take the largest score off "
                f"them all. {message}"
            )
            at = _shift_line(at)
    evidence.report("crash", "error", at, message, goto)


def _shift_line(at: SourceLine) -> SourceLine:
    for part in ast.walk(lines.around(at)[-1]):
        if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Sub):
            return lines.source_of(at.file, part.right)
    return at


def non_finite(evidence: Evidence) -> None:
    last, episode = evidence.last, evidence.last.episode
    if not episode.finished.is_ruined:
        return
    fault = episode.fault
    if fault is None or fault.message == episode.crash:
        at, goto = last.line(episode.loss or 0), f"goto {episode.number} forward end"
        message = "the loss or a gradient isn't finite"
    else:
        goto, message = f"goto {episode.number} {fault.phase} {fault.event}", fault.message
        if fault.phase is Phase.ADAM and episode.update:
            at = SourceLine(*episode.update.site[:2])
        elif fault.phase is Phase.BACKWARD and episode.backward:
            at = last.line(int(episode.backward.order[fault.event - 1]))
        else:
            at = last.line(int(episode.sequence[fault.event - 1]))
    evidence.report("non-finite", "error", at, f"{message}, in iteration {episode.number}", goto)
