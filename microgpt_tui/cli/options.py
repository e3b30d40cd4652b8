"""Options that several commands share, and the run that they describe."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..engine.limits import flag
from ..engine.model.settings import Settings

if TYPE_CHECKING:
    from ..engine.recording.timeline import Run

F = TypeVar("F", bound=Callable[..., Any])

MEANINGS = {
    "n_layer": "Transformer layers.",
    "n_embd": "Numbers in each vector.",
    "n_head": "Attention heads; divides --n-embd.",
    "block_size": "Most positions in a document.",
    "seed": "Seed of the one random stream.",
    "num_steps": "Training iterations.",
    "learning_rate": "Adam's rate at the start.",
    "beta1": "Memory of Adam's m.",
    "beta2": "Memory of Adam's v.",
    "eps_adam": "Keeps Adam from dividing by 0.",
    "temperature": "For sampling; 0 picks the likeliest.",
    "num_samples": "Samples drawn after training.",
}

commands_option = click.option(
    "-x", "commands", multiple=True, metavar="COMMAND", help="A debugger command; may be repeated."
)
encoding_option = click.option("--encoding", metavar="NAME", help="Of the data file. [UTF-8]")
column_option = click.option(
    "--column", metavar="NAME|NUMBER", help="Of a .csv or .tsv data file, from 1; 0 is whole lines."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")


def settings_options(function: F) -> F:
    """Each arrives as a keyword argument, which is None unless the user gave it."""
    options = [
        click.option(
            "--data",
            metavar="FILE",
            help="One document a line; or 'builtin'; or 'makemore' to download the original's. "
            "[./input.txt if it exists, else built-in names]",
        ),
        encoding_option,
        column_option,
        click.option(
            "--holdout",
            type=float,
            metavar="SHARE",
            help="Set this share of the documents aside, to test on. [0; in compare 0.1]",
        ),
        click.option(
            "--weights", metavar="FILE", help="Start from exported .safetensors weights. [random]"
        ),
        *(
            click.option(flag(name), type=type(default), help=f"{MEANINGS[name]} [{default}]")
            for name, default in Settings._field_defaults.items()
        ),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def make_run(options: dict[str, Any]) -> "Run":
    from ..engine.start import new_run

    return new_run(**given(options))
