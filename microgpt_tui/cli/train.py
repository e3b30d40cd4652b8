"""`train`: the whole run, with no screen."""

import hashlib
from typing import Any

import click

from ..engine.errors import MicrogptError
from ..engine.text import counted
from .options import json_option, make_run, settings_options
from .output import note, progress_bar, say, say_json

LOSS_LINES = 10


@click.command()
@settings_options
@json_option
def train(as_json: bool, **options: Any) -> None:
    """Train and sample, with no screen."""
    from ..engine.debugger.location import line_text, place_in_run
    from ..engine.debugger.moves import Mover

    run = make_run(options)
    job = run.job
    if job.cut_note:
        note(job.cut_note)
    with progress_bar(patience=0) as progress:
        samples = run.samples(progress)
    if len(run.losses) < run.num_iterations or len(samples) < run.num_samples:
        end = Mover(run).edge()
        assert end.fault
        advice = "; try a lower --learning-rate" if 0 < len(run.losses) < run.num_iterations else ""
        raise MicrogptError(f"{place_in_run(end)}, {line_text(end)}: {end.fault.message}{advice}")

    if as_json:
        weights = run.trainer.final.numbers[0].astype("<f8")
        say_json(
            {
                "losses": run.losses.tolist(),
                "samples": samples,
                "num_docs": len(job.docs),
                "vocab": job.vocabulary.chars,
                "num_params": job.parameters.count,
                "params_sha256": hashlib.sha256(weights.tobytes()).hexdigest(),
            }
        )
        return
    say(
        f"{run.title}: {counted(len(job.docs), 'document')}, {len(job.vocabulary)} tokens, "
        f"{job.parameters.count:,} parameters"
    )
    span = -(-run.num_iterations // LOSS_LINES)
    for first in range(0, run.num_iterations, span):
        losses = run.losses[first : first + span]
        say(f"iterations {f'{first + 1}-{first + len(losses)}':>13}  mean loss {losses.mean():.4f}")
    say(f"last loss {run.losses[-1]:.4f}")
    for number, sample in enumerate(samples, 1):
        say(f"sample {number:2}: {sample}")
