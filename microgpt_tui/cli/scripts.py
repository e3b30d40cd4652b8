"""`run` and `new`: the user's own copy of the model."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.progress import Progress
from .options import F, commands_option
from .output import note, say
from .screen import need_terminal, show

if TYPE_CHECKING:
    from ..engine.capture.effects import Effects
    from ..engine.debugger.debugger import Debugger
    from ..engine.start import Launcher

SCRIPT_ENDINGS = ".py", ".pyw", ".ipynb"
AFTER_DASHES = "script's own arguments go after --"
OWN_SETTINGS = "a script has its own settings: edit them in the file, or pass any it takes after --"


class ScriptCommand(click.Command):
    """What follows `--`, and nothing else, arrives as the keyword `arguments`."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        has_script = any(param.required for param in self.params) or any(
            word.startswith("--script") or word.lower().endswith(SCRIPT_ENDINGS) for word in args
        )
        try:
            extra = super().parse_args(ctx, args[:split])
        except click.NoSuchOption as error:
            hint = f" The {AFTER_DASHES}" * has_script
            raise click.UsageError(error.format_message() + hint) from error
        if extra:
            raise click.UsageError(f"unexpected argument {extra[0]}: a {AFTER_DASHES}")
        ctx.params["arguments"] = tuple(args[split + 1 :])
        return []

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]"]


def effects_options(function: F) -> F:
    keep = click.option(
        "--keep-files",
        metavar="FOLDER",
        type=click.Path(path_type=Path),
        help="Put the files that the script writes in this new folder. [discard them]",
    )
    allow = click.option(
        "--allow-effects",
        is_flag=True,
        help="Let the script start programs, use the network and the like, unasked.",
    )
    return keep(allow(function))


@contextmanager
def inspecting(script: str, allow: bool, keep: Path | None) -> Iterator["Effects"]:
    """Ends by saying which files the script wanted to change."""
    from ..engine.capture.effects import Effects

    effects = Effects(allow, keep)
    try:
        yield effects
    finally:
        if wanted := effects.note(script):
            note(wanted)


def make_launcher(
    allow_effects: bool = False, keep_files: Path | None = None, run_script: bool = False
) -> "Launcher":
    """The command ends by saying which files its script wanted to change."""
    from ..engine.start import Launcher

    launcher = Launcher(allow_effects, keep_files, run_script)

    @click.get_current_context().call_on_close
    def close() -> None:
        launcher.close()
        if launcher.note:
            note(launcher.note)

    return launcher


def open_script(
    script: str, arguments: Sequence[str], launcher: "Launcher"
) -> Callable[[Progress], "Debugger"]:
    """Starts the script, which ends with the command.

    The result opens a debugger at its first event or, if its first iteration crashes, at its last.
    It can be called again after a NeedsConsent.
    """
    from ..engine.recording.recipe import Invocation

    timeline = launcher.start(Invocation(script, tuple(arguments), os.getcwd()))
    click.get_current_context().call_on_close(timeline.close)

    def debug(progress: Progress) -> "Debugger":
        from ..engine.debugger.debugger import Debugger
        from ..engine.debugger.moves import last_moment

        debugger = Debugger(timeline, progress, launcher)
        if debugger.moment.episode.fault:
            debugger.move_to(last_moment(debugger.moment.episode))
        return debugger

    return debug


@click.command(cls=ScriptCommand)
@click.argument("script")
@commands_option
@effects_options
def run(script: str, commands: tuple[str, ...], arguments: tuple[str, ...], **options: Any) -> None:
    """Debug your own microgpt.py, or a notebook. This executes SCRIPT."""
    from ..engine.capture.ports import refuse_port
    from ..engine.capture.source import compile_script

    compile_script(script)
    refuse_port(script)
    need_terminal()
    show(Path(script).name, open_script(script, arguments, make_launcher(**options)), commands)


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


def refuse_strays(scripts: Sequence[str]) -> None:
    """A later word that isn't a script was probably meant as the first one's argument."""
    for script in scripts[1:]:
        if not script.lower().endswith(SCRIPT_ENDINGS):
            raise click.UsageError(f"{script} is not a .py or .ipynb file: a {AFTER_DASHES}")


def keep_folders(scripts: Sequence[str], keep_files: Path | None) -> list[Path | None]:
    """Where each script's files are kept. Several scripts get a numbered folder each."""
    if keep_files is None or len(scripts) == 1:
        return [keep_files] * len(scripts)
    return [keep_files / f"{n}-{Path(script).stem}" for n, script in enumerate(scripts, 1)]
