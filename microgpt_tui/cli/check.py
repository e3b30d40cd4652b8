"""`check`: what is wrong with a script, or with a whole class's."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .options import json_option
from .output import note, progress_bar, say, say_json
from .scripts import ScriptCommand, effects_options, keep_folders, refuse_strays

if TYPE_CHECKING:
    from ..engine.check.verdict import Verdict


@click.command(cls=ScriptCommand)
@click.argument("scripts", nargs=-1, required=True, metavar="FILE...")
@json_option
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=60.0,
    help="Give up on a script that gets through no iteration in this time. [60]",
)
@effects_options
def check(
    scripts: tuple[str, ...],
    arguments: tuple[str, ...],
    as_json: bool,
    timeout: float,
    allow_effects: bool,
    keep_files: Path | None,
) -> None:
    """Look for mistakes in scripts or notebooks. This executes each FILE."""
    refuse_strays(scripts)
    from ..engine.capture.effects import Effects
    from ..engine.check.many import check_all

    several, folders = len(scripts) > 1, keep_folders(scripts, keep_files)
    jobs = [(script, Effects(allow_effects, keep)) for script, keep in zip(scripts, folders)]
    with progress_bar() as progress:
        verdicts = list(check_all(jobs, arguments, progress, timeout))
    for verdict, (script, effects) in zip(verdicts, jobs):
        if as_json:
            say_json(verdict.as_dict())
        else:
            _say_findings(verdict, several)
        if verdict.error:
            note(f"microgpt-tui: {verdict.error}")
        if wanted := effects.note(script):
            note(wanted)
    if several and not as_json:
        _say_table(verdicts)
    sys.exit(max(verdict.status for verdict in verdicts))


def _say_findings(verdict: "Verdict", several: bool) -> None:
    for finding in verdict.findings:
        say(str(finding))
        if command := verdict.command(finding):
            say(f"    {command}")
    if verdict.error and not verdict.iterations:
        return
    if not several:
        say(verdict.summary)
        if not (verdict.findings or verdict.status):
            say("`microgpt-tui diff` finds slips that these tests allow, such as a wrong scale.")
    elif verdict.unchecked:
        say(f"{verdict.script}: Not checked: {'; '.join(verdict.unchecked)}.")


def _say_table(verdicts: list["Verdict"]) -> None:
    from rich.cells import cell_len, set_cell_size

    rows = [("File", "Result", "Errors", "Warnings", "Iterations", "Found")]
    for verdict in verdicts:
        counts = verdict.errors, len(verdict.findings) - verdict.errors, verdict.iterations
        found = ", ".join(dict.fromkeys(finding.kind for finding in verdict.findings))
        why = (verdict.error or "").removeprefix(f"couldn't finish checking {verdict.script}: ")
        result = ("ok", "wrong", "couldn't finish")[verdict.status]
        rows.append((verdict.script, result, *map(str, counts), why or found))  # type: ignore[arg-type]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    say("")
    for row in rows:
        say("  ".join(map(set_cell_size, row, widths)).rstrip())
