"""`run`, `check` and `new`: the user's own copy of the model."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.progress import Progress
from .options import commands_option, given, json_option
from .output import progress_bar, say, say_json
from .screen import need_terminal, show

if TYPE_CHECKING:
    from ..engine.capture.messages import Report
    from ..engine.debugger.debugger import Debugger

script_arguments = click.argument("arguments", nargs=-1, metavar="[-- ARGS]")
rerun_option = click.option(
    "--rerun", is_flag=True, help="Run the script again, unasked, to go back to what isn't kept."
)


@click.command()
@click.argument("script")
@script_arguments
@commands_option
@rerun_option
def run(script: str, arguments: tuple[str, ...], commands: tuple[str, ...], rerun: bool) -> None:
    """Debug your own microgpt.py. This executes SCRIPT."""
    from ..engine.capture.source import compile_script

    compile_script(script)
    need_terminal()
    show(
        Path(script).name,
        lambda progress: _debug(script, arguments, rerun, progress),
        commands,
    )


def take_script(options: dict[str, Any]) -> "Debugger | None":
    """Take `batch`'s options for scripts out of `options`, and open the script if there is one."""
    script, arguments, rerun = map(options.pop, ("script", "arguments", "rerun"))
    if script is None:
        if arguments or rerun:
            raise click.UsageError(f"{arguments[0] if arguments else '--rerun'} needs --script")
        return None
    if given(options):
        raise click.UsageError("a script has its own settings; pass its arguments after --")
    with progress_bar() as progress:
        return _debug(script, arguments, rerun, progress)


def _debug(script: str, arguments: Sequence[str], rerun: bool, progress: Progress) -> "Debugger":
    """At the script's first event or, if its first iteration crashes, at its last."""
    from ..engine.capture.run import ScriptRun
    from ..engine.debugger.debugger import Debugger
    from ..engine.debugger.moves import last_moment

    timeline = ScriptRun(script, arguments, rerun)
    try:
        debugger = Debugger(timeline, progress)
        if debugger.moment.episode.fault:
            debugger.move_to(last_moment(debugger.moment.episode))
    except BaseException:
        timeline.close()
        raise
    return debugger


@click.command()
@click.argument("script")
@script_arguments
@json_option
def check(script: str, arguments: tuple[str, ...], as_json: bool) -> None:
    """Look for gradient bugs in a script. This executes SCRIPT."""
    from ..engine.check.check import check

    with progress_bar() as progress:
        report = check(script, arguments, progress)
    findings = []
    for finding in report.findings:
        fields = finding._asdict()
        goto, tail = fields.pop("goto"), ["--", *arguments] if arguments else []
        words = ["microgpt-tui", "run", script, "-x", goto, *tail]
        findings.append(fields | {"command": shlex.join(words) if goto else None})
    if as_json:
        say_json({"findings": findings, "iterations": report.iterations})
    else:
        for fields in findings:
            say("{file}:{line}: {severity}: {kind}: {message}".format_map(fields))
            if fields["command"]:
                say(f"    {fields['command']}")
        say(_summary(report))
    sys.exit(int(any(finding.severity == "error" for finding in report.findings)))


def _summary(report: "Report") -> str:
    from ..engine.text import counted

    errors = sum(finding.severity == "error" for finding in report.findings)
    found = f"{counted(errors, 'error')} and {counted(len(report.findings) - errors, 'warning')}"
    summary = f"{found if report.findings else 'No findings'} in "
    summary += f"{counted(report.iterations, 'complete iteration')}."
    return summary + (f" Measured: {', '.join(report.operations)}." if report.operations else "")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def new(file: Path) -> None:
    """Write a standalone copy of the model, to edit."""
    from ..engine.capture.standalone import write_standalone

    write_standalone(file)
    name = shlex.quote(str(file))
    say(f"Wrote {file}. It trains on a file that you name, or input.txt, or its own names:")
    say(f"    python {name} [DATA]\n    microgpt-tui check {name} [-- DATA]")
    say(f"    microgpt-tui run {name} [-- DATA]")
