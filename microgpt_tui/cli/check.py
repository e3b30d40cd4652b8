"""`check`: what is wrong with a script, or with a folder of them."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.errors import InputError
from .options import json_option
from .output import note, progress_bar, say, say_json
from .scripts import AFTER_DASHES, ScriptCommand, effects_options, inspecting

if TYPE_CHECKING:
    from ..engine.check.legacy.messages import Finding
    from ..engine.check.verdict import Verdict

SCRIPT_ENDINGS = ".py", ".pyw", ".ipynb"


@click.command(cls=ScriptCommand)
@click.argument("scripts", nargs=-1, required=True, metavar="FILE...")
@json_option
@effects_options
def check(
    scripts: tuple[str, ...],
    arguments: tuple[str, ...],
    as_json: bool,
    allow_effects: bool,
    keep_files: Path | None,
) -> None:
    """Look for gradient bugs in scripts or notebooks. This executes each FILE."""
    from ..engine.check.check import check
    from ..engine.check.verdict import Verdict

    for script in scripts[1:]:
        if not script.lower().endswith(SCRIPT_ENDINGS):
            raise click.UsageError(f"{script} is not a .py or .ipynb file: a {AFTER_DASHES}")
    status, several = 0, len(scripts) > 1
    for number, script in enumerate(scripts, 1):
        keep = (
            keep_files / f"{number}-{Path(script).stem}" if keep_files and several else keep_files
        )
        with inspecting(script, allow_effects, keep) as effects:
            refusal = {}
            try:
                with progress_bar() as progress:
                    verdict = check(script, arguments, progress, effects)
            except InputError as error:
                verdict, refusal = Verdict([], 0, (), ["everything"], False), {"error": str(error)}
                note(f"microgpt-tui: {error}")
            findings = [_fields(finding, script, arguments) for finding in verdict.findings]
            if as_json:
                found = {"script": script, "findings": findings, "iterations": verdict.iterations}
                say_json(found | {"unchecked": verdict.unchecked} | refusal)
            elif not refusal:
                _say_findings(verdict, findings)
                say(f"{script}: " * several + _summary(verdict))
        status = max(status, verdict.status)
    sys.exit(status)


def _fields(finding: "Finding", script: str, arguments: Sequence[str]) -> dict[str, Any]:
    from ..engine.recording.cells import line_fields

    fields: dict[str, Any] = finding._asdict() | line_fields(finding.file, finding.line)
    goto, tail = fields.pop("goto"), ["--", *arguments] if arguments else []
    words = ["microgpt-tui", "run", script, "-x", goto, *tail]
    return fields | {"command": shlex.join(words) if goto else None}


def _say_findings(verdict: "Verdict", findings: list[dict[str, Any]]) -> None:
    from ..engine.capture.source import place

    for found, fields in zip(verdict.findings, findings):
        say(f"{place(found.file, found.line)}: {found.severity}: {found.kind}: {found.message}")
        if fields["command"]:
            say(f"    {fields['command']}")


def _summary(verdict: "Verdict") -> str:
    from ..engine.text import counted

    warnings = len(verdict.findings) - verdict.errors
    found = f"{counted(verdict.errors, 'error')} and {counted(warnings, 'warning')}"
    summary = "Couldn't finish. " * (verdict.status == 2)
    summary += f"{found if verdict.findings else 'No findings'} in "
    summary += f"{counted(verdict.iterations, 'complete iteration')}."
    summary += f" Measured: {', '.join(verdict.operations)}." * bool(verdict.operations)
    return summary + f" Not checked: {'; '.join(verdict.unchecked)}." * bool(verdict.unchecked)
