"""`train`: the whole run, with no screen."""

import atexit
import gc
import hashlib
import sys
from typing import Any

import click

from ..engine.errors import MicrogptError
from ..engine.text import counted
from .options import given, json_option, make_run, settings_options
from .output import note, progress_bar, say, say_json
from .scripts import OWN_SETTINGS, ScriptCommand

LOSS_LINES = 10


@click.command(cls=ScriptCommand)
@settings_options
@json_option
@click.option(
    "--script",
    metavar="FILE",
    help="Run your own script as `python FILE` would, files and all, but compiled.",
)
def train(as_json: bool, script: str | None, arguments: tuple[str, ...], **options: Any) -> None:
    """Train and sample, with no screen."""
    if script is not None:
        if as_json or given(options):
            raise click.UsageError(OWN_SETTINGS)
        _train_script(script, arguments)
    elif arguments:
        raise click.UsageError(f"{arguments[0]} needs --script")
    else:
        _train_builtin(as_json, options)


def _train_script(script: str, arguments: tuple[str, ...]) -> None:
    """Its output is its own, so only a terminal is told what had to run as plain Python."""
    from ..engine.capture.drop_in import run_script

    atexit.unregister(gc.freeze)  # the last collection closes the files that it left open
    run_script(script, arguments, note if sys.stderr.isatty() else None)


def _train_builtin(as_json: bool, options: dict[str, Any]) -> None:
    from ..engine.analysis.held_out import after, held_out, line_to_beat
    from ..engine.debugger.location import line_text, place_in_run
    from ..engine.debugger.moves import Mover

    run = make_run(options)
    assert run.recipe
    dataset, settings = run.recipe.dataset, run.recipe.settings
    steps = settings.num_steps
    if run.warning:
        note(run.warning)
    with progress_bar(delay=0) as progress:
        samples = run.samples(progress)
    if len(run.losses) < steps or len(samples) < settings.num_samples:
        end = Mover(run).edge()
        assert end.fault
        advice = "; try a lower --learning-rate" if 0 < len(run.losses) < steps else ""
        raise MicrogptError(f"{place_in_run(end)}, {line_text(end)}: {end.fault.message}{advice}")

    tested = {}
    if dataset.holdout and (end_of_training := after(run, steps)):
        tested = {"held_out": held_out(run, end_of_training), "letter_pairs": line_to_beat(run)}
    if as_json:
        weights = next(run.steps(steps - 1, steps)).updated.astype("<f8")
        say_json(
            {
                "losses": run.losses.tolist(),
                "samples": samples,
                "num_docs": len(dataset.docs),
                "vocab": dataset.vocabulary.chars,
                "num_params": run.parameters.count,
                "params_sha256": hashlib.sha256(weights.tobytes()).hexdigest(),
            }
            | tested
        )
        return
    say(
        f"{run.title}: {counted(len(dataset.docs), 'document')}, {len(dataset.vocabulary)} tokens, "
        f"{run.parameters.count:,} parameters"
    )
    span = -(-steps // LOSS_LINES)
    for first in range(0, steps, span):
        losses = run.losses[first : first + span]
        say(f"iterations {f'{first + 1}-{first + len(losses)}':>13}  mean loss {losses.mean():.4f}")
    say(f"last loss {run.losses[-1]:.4f}")
    if tested:
        say(f"held-out loss {tested['held_out']:.4f}; letter pairs {tested['letter_pairs']:.4f}")
    for number, sample in enumerate(samples, 1):
        say(f"sample {number:2}: {sample}")
