"""`run` and `new`: the user's own copy of the model."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.progress import Progress
from .options import F, commands_option, given
from .output import note, progress_bar, say
from .screen import need_terminal, show

if TYPE_CHECKING:
    from ..engine.capture.effects import Effects
    from ..engine.debugger.debugger import Debugger

AFTER_DASHES = "script's own arguments go after --"


class ScriptCommand(click.Command):
    """What follows `--`, and nothing else, arrives as the keyword `arguments`."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        has_script = self.name in ("run", "check") or any(
            word.startswith("--script") for word in args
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


def _opener(
    script: str, arguments: Sequence[str], allow_effects: bool, keep_files: Path | None
) -> Callable[[Progress], "Debugger"]:
    """Starts the script, which ends with the command.

    The result opens a debugger at its first event or, if its first iteration crashes, at its last.
    It can be called again after a NeedsConsent.
    """
    from ..engine.capture.run import ScriptRun

    context = click.get_current_context()
    effects = context.with_resource(inspecting(script, allow_effects, keep_files))
    timeline = ScriptRun(script, arguments, effects=effects)
    context.call_on_close(timeline.close)

    def debug(progress: Progress) -> "Debugger":
        from ..engine.debugger.debugger import Debugger
        from ..engine.debugger.moves import last_moment

        debugger = Debugger(timeline, progress)
        if debugger.moment.episode.fault:
            debugger.move_to(last_moment(debugger.moment.episode))
        return debugger

    return debug


@click.command(cls=ScriptCommand)
@click.argument("script")
@commands_option
@effects_options
def run(script: str, commands: tuple[str, ...], **options: Any) -> None:
    """Debug your own microgpt.py, or a notebook. This executes SCRIPT."""
    from ..engine.capture.ports import refuse_port
    from ..engine.capture.source import compile_script

    compile_script(script)
    refuse_port(script)
    need_terminal()
    show(Path(script).name, _opener(script, **options), commands)


def take_script(options: dict[str, Any]) -> "Debugger | None":
    """Take `batch`'s options for scripts out of `options`, and open the script if there is one."""
    script = options.pop("script")
    own = {name: options.pop(name) for name in ("arguments", "allow_effects", "keep_files")}
    if script is None:
        for name in filter(own.get, own):
            word = own[name][0] if name == "arguments" else f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{word} needs --script")
        return None
    if given(options):
        raise click.UsageError("a script has its own settings; pass its arguments after --")
    with progress_bar() as progress:
        return _opener(script, **own)(progress)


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
