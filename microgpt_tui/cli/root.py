"""The top command, and how every command ends."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from .. import __version__
from ..engine.errors import MicrogptError
from .batch import batch
from .check import check
from .compare import compare
from .diff import diff
from .options import commands_option, given, make_run, settings_options
from .output import note
from .reopen import reopen
from .screen import show
from .scripts import make_launcher, new, run
from .tour import tour
from .train import train

EXAMPLES = """\b
Examples:
  microgpt-tui                          step through training on built-in names
  microgpt-tui tour                     learn how a GPT works, in 11 chapters
  microgpt-tui --data towns.txt         train on your own list, one item a line
  microgpt-tui -x 'goto 500 backward'   open in the middle of the run
  microgpt-tui train --json             every loss and sample, with no screen
  microgpt-tui batch -x 'break if loss < 2' -x continue -x 'print doc'
  microgpt-tui compare --vary n_layer=1,2 --vary learning_rate=0.01,0.003
  microgpt-tui check my_microgpt.py     look for gradient bugs in your own copy
  microgpt-tui diff my_microgpt.py      find where it parts from the original
"""


class Root(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and os.path.isfile(args[0]):
            ways = {".py": "run", ".ipynb": "run", ".json": "open"}
            way = ways.get(os.path.splitext(args[0])[1], "--data")
            raise click.UsageError(f"that is a file, not a command: try `{way} {args[0]}`")
        return super().resolve_command(ctx, args)


@click.group(
    cls=Root,
    commands=[train, batch, reopen, run, check, diff, compare, new, tour],
    invoke_without_command=True,
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@settings_options
@commands_option
@click.version_option(__version__, prog_name="microgpt-tui", message="%(prog)s %(version)s")
@click.pass_context
def root(context: click.Context, /, commands: tuple[str, ...], **options: Any) -> None:
    """A time-travel debugger for training a GPT. With no command, it opens the debugger."""
    if context.invoked_subcommand:
        if commands or given(options):
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    from ..engine.debugger.debugger import Debugger

    timeline, launcher = make_run(options), make_launcher()
    show(timeline.title, lambda progress: Debugger(timeline, progress, launcher), commands)


def main() -> None:
    gc.set_threshold(500_000)  # imports and traces make many objects, and hardly any garbage
    atexit.register(gc.freeze)  # skips the garbage collection at exit
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.exit(root(prog_name="microgpt-tui", standalone_mode=False))
    except click.ClickException as error:
        message, status = error.format_message(), error.exit_code
    except MicrogptError as error:
        message, status = str(error), error.status
    except click.Abort:
        message, status = "interrupted", 130
    except OSError as error:  # such as a full disk under standard output
        message, status = str(error), 1
    except MemoryError:
        message, status = "out of memory: lower --n-embd, --n-layer or --block-size", 1
    note(f"microgpt-tui: {message}")
    sys.exit(status)
