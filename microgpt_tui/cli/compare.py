"""`compare`: is A better than B?"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..engine.errors import InputError
from .options import given, json_option, make_run, settings_options
from .output import note, progress_bar, say, say_json
from .scripts import OWN_SETTINGS, ScriptCommand

if TYPE_CHECKING:
    from ..engine.compare.results import Results
    from ..engine.compare.study import Plan

EXAMPLES = """\b
Examples:
  microgpt-tui compare --vary n_layer=1,2 --vary learning_rate=0.01,0.003
  microgpt-tui compare plain.py gelu.py --export gelu.svg -- names.txt
"""


@click.command(cls=ScriptCommand, epilog=EXAMPLES)
@click.argument("scripts", nargs=-1, metavar="[FILE...]")
@click.option(
    "--vary", multiple=True, metavar="NAME=A,B", help="A setting's values; may be repeated."
)
@click.option("--seeds", type=int, default=8, metavar="N", help="Runs of each. [8]")
@click.option(
    "--export",
    "exports",
    multiple=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write a new table (.csv) or figure (.svg); may be repeated.",
)
@json_option
@settings_options
@click.option("--allow-effects", is_flag=True, help="Let scripts start programs and the like.")
def compare(seeds: int, exports: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Say which settings or scripts are better, beyond luck. This executes each FILE."""
    from ..engine.compare.report import as_data, as_words
    from ..engine.compare.results import results_of
    from ..engine.compare.study import Study
    from ..engine.storage.files import write_atomically

    writers = {path: _writer(path) for path in exports}
    study, interrupted = Study(_plan(seeds, **options), seeds), False
    try:
        with progress_bar() as progress:
            study.finish(progress)
    except KeyboardInterrupt:
        study.stop()
        interrupted = True
    results = results_of(study)
    say_json(as_data(results)) if as_json else say(as_words(results))
    for path, write in writers.items():
        write_atomically(path, [write(results)], replace=False)
        note(f"Wrote {path}")
    if interrupted:
        raise click.Abort


def _writer(path: Path) -> Callable[["Results"], bytes]:
    """Whatever would stop the file from being written is said before the runs, not after."""
    from ..engine.compare.export import writer_for

    if os.path.lexists(path):
        raise InputError(f"{path} already exists: give --export a new name")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"can't write {path}: its folder is missing or read-only")
    return writer_for(path)


def _plan(
    seeds: int,
    scripts: tuple[str, ...],
    arguments: tuple[str, ...],
    vary: tuple[str, ...],
    allow_effects: bool,
    **options: Any,
) -> "Plan":
    from ..engine.compare.grid import HOLDOUT, count_grid, plan_grid, read_values
    from ..engine.compare.study import check_size

    if options["holdout"] == 0:
        raise click.UsageError("compare scores held-out documents, so --holdout must be above 0")
    if scripts:
        from ..engine.compare.scripts import plan_scripts, starter

        share = options.pop("holdout") or HOLDOUT
        if vary or given(options):
            raise click.UsageError(OWN_SETTINGS)
        check_size(len(scripts), seeds)
        starters = [(script, starter(script, arguments, allow_effects)) for script in scripts]
        with progress_bar() as progress:
            return plan_scripts(starters, seeds, share, progress)
    if arguments or allow_effects:
        raise click.UsageError(f"{[*arguments, '--allow-effects'][0]} needs scripts to compare")
    check_size(count_grid(values := read_values(vary)), seeds)
    # The grid's own values stand in, since the usual ones may not suit the other settings.
    is_grid = any(len(each) > 1 for each in values.values())
    firsts = {name: each[0] for name, each in values.items() if is_grid}
    run = make_run({"holdout": HOLDOUT} | given(options) | firsts)
    assert run.recipe
    if run.warning:
        note(run.warning)
    return plan_grid(run.recipe, values, seeds)
