"""`diff`: the first number in a script that parts from the original's, or another script's."""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from ..engine.errors import InputError, NeedsConsent
from .options import json_option
from .output import progress_bar, say, say_json
from .scripts import ScriptCommand, effects_options, inspecting, keep_folders, refuse_strays


@click.command(cls=ScriptCommand, short_help="Find where a script parts from the original.")
@click.argument("file")
@click.argument("other", required=False)
@json_option
@effects_options
def diff(
    file: str,
    other: str | None,
    arguments: tuple[str, ...],
    as_json: bool,
    allow_effects: bool,
    keep_files: Path | None,
) -> None:
    """Find the first number in FILE that differs from the original's, or the first in OTHER that
    differs from FILE's. This executes them."""
    from ..engine.diff.report import diff_files

    scripts = [file, other] if other else [file]
    refuse_strays(scripts)
    with ExitStack() as stack:
        effects = [
            stack.enter_context(inspecting(script, allow_effects, keep))
            for script, keep in zip(scripts, keep_folders(scripts, keep_files))
        ]
        try:
            with progress_bar() as progress:
                fields, text = diff_files(scripts, arguments, progress, effects)
        except (InputError, NeedsConsent) as error:
            if as_json:
                say_json({"same": None, "error": str(error)})
            raise InputError(str(error)) from error
        if not fields["same"]:
            words = ["microgpt-tui", "run", scripts[-1], "-x", f"diff {file}" if other else "diff"]
            words += ["--allow-effects"] * allow_effects + ["--", *arguments] * bool(arguments)
            fields["command"] = shlex.join(words)
            text += f"\nTo open the debugger there:\n    {fields['command']}"
        say_json(fields) if as_json else say(text)
    sys.exit(0 if fields["same"] else 1)
