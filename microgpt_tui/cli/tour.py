"""`tour`: the debugger, with the guided tour open."""

import click

from ..tour.book import chapters
from .options import column_option, encoding_option, make_run
from .screen import show


@click.command()
@click.argument("chapter", type=int, default=1)
@click.option("--data", metavar="FILE", help="Take the tour on your own list, one item a line.")
@encoding_option
@column_option
def tour(chapter: int, **options: str | None) -> None:
    """Learn how a GPT works, by watching one."""
    from ..engine.debugger.debugger import Debugger

    if not 1 <= chapter <= len(chapters()):
        raise click.UsageError(f"the tour has chapters 1 to {len(chapters())}")
    run = make_run(options)
    show(run.title, lambda progress: Debugger(run, progress), [f"tour {chapter}"])
