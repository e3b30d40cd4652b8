"""Running the comparison, and saying what came of it."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ..capture.effects import Effects
from ..capture.run import ScriptRun, script_order
from ..capture.source import place, shown
from ..errors import Interrupted, MicrogptError, NeedsConsent
from ..progress import Progress, silent
from ..recording.cells import line_fields
from ..recording.episode import Phase
from ..recording.timeline import Run
from ..text import counted, exact, number
from .against_original import AgainstOriginal
from .against_script import AgainstScript
from .difference import Findings, Incomparable
from .runs import RunReader

PHASES = {Phase.ADAM: "update", Phase.SAMPLE: "sampling"}


def compare(
    run: Run, before: str | None, progress: Progress, effects: Effects | None = None
) -> Findings:
    """A script's run against the script `before` or, with none, against the original."""
    if not isinstance(run, ScriptRun):
        raise Incomparable("this is the original; `diff` compares a script with it")
    try:
        if before is None:
            return AgainstOriginal(RunReader(run, progress)).compare()
        order = script_order(before, run.arguments, run.order.seed)
        with closing(ScriptRun(before, run.arguments, effects, order=order)) as other:
            return AgainstScript(RunReader(other, progress), RunReader(run, progress)).compare()
    except MicrogptError as error:
        if isinstance(error, Interrupted) or (isinstance(error, NeedsConsent) and not before):
            raise
        names = f"{run.script} with {before or 'the original'}"
        raise Incomparable(f"can't compare {names}: {error}") from error


def diff_files(
    scripts: Sequence[str],
    arguments: Sequence[str] = (),
    progress: Progress = silent,
    effects: Sequence[Effects | None] = (None, None),
) -> tuple[dict[str, Any], str]:
    """One script against the original, or the second of two against the first, as `described`."""
    with closing(ScriptRun(scripts[-1], arguments, effects[-1])) as run:
        before = scripts[0] if len(scripts) > 1 else None
        return described(compare(run, before, progress, effects[0]), run, before)


def described(findings: Findings, run: Run, before: str | None) -> tuple[dict[str, Any], str]:
    """For JSON, and for people."""
    assert isinstance(run, ScriptRun)
    found, other = findings.difference, before or "the original"
    fields: dict[str, Any] = {"same": found is None}
    if found is None:
        agreed = counted(findings.iterations, "iteration"), counted(findings.samples, "sample")
        lines = [f"{run.title} computes the same as {other}, through {' and '.join(agreed)}."]
    else:
        episode, (file, line) = found.moment.episode, (found.line or (run.script, 1))[:2]
        kind = episode.kind
        phase = PHASES.get(found.moment.phase, str(found.moment.phase))
        fields |= {"phase": phase, "file": shown(os.path.abspath(file)), **line_fields(file, line)}
        fields |= {name: getattr(found, name) for name in ("name", "expected", "got", "what")}
        ratio = found.got / found.expected if found.expected else None
        fields |= {"ratio": ratio, "pattern": found.pattern, kind: episode.number}
        text = "".join(run.source(os.path.abspath(file)).splitlines()[line - 1 : line]).strip()
        lines = [
            f"{place(file, line)}: {kind} {episode.number}, {phase}: first difference from {other}",
            f"    {text}",
            f"  {found.name}: {found.what}",
            f"  expected  {exact(found.expected)}",
            f"  got       {exact(found.got)}",
            *[f"  pattern   {found.pattern}"] * bool(found.pattern),
        ]
    if findings.settings:
        taken = ", ".join(f"{name} {number(x, 10)}" for name, x in findings.settings.items())
        lines.append(f"Taken from the script: {taken}.")
    unchecked = [] if found else findings.unchecked
    lines += [f"Not compared: {'; '.join(unchecked)}."] * bool(unchecked)
    fields |= {"iterations": findings.iterations, "samples": findings.samples}
    return fields | {"settings": findings.settings, "unchecked": unchecked}, "\n".join(lines)
