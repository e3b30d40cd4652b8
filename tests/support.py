"""Independent truth for the tests: the recordings, and the plain scalar model."""

import hashlib
import json
import os
import platform
import subprocess
import sys
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import strategies as st

from microgpt_tui.engine.data.dataset import Dataset
from microgpt_tui.engine.data.loading import load_dataset
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.engine.model.value import Value
from microgpt_tui.engine.model.weights import random_weights, shapes
from microgpt_tui.engine.run.builtin import BuiltinRun
from microgpt_tui.engine.run.job import Job

REFERENCE = Path(__file__).parent / "reference"
TREES = REFERENCE / "trees.txt"
COMMAND = [sys.executable, "-m", "microgpt_tui"]
EXACT = platform.machine() == "x86_64" and platform.libc_ver()[0] == "glibc"
"""Elsewhere exp, log and pow may differ from the recordings in the last bit."""


def names_file():
    if not (path := os.environ.get("MICROGPT_TUI_NAMES")):
        pytest.skip("MICROGPT_TUI_NAMES doesn't name a copy of makemore's names.txt")
    return Path(path)


@cache
def recording(name):
    """A recording of the original program; its "path" is its data file."""
    data = names_file() if name.startswith("names") else TREES
    if not (path := data.with_name(f"{name}.json")).exists():
        pytest.skip(f"{path.name} is not beside {data.name}")
    return json.loads(path.read_text("utf-8")) | {"path": str(data)}


def recorded_run(found):
    return BuiltinRun(_job(found["path"], Settings(**found["settings"])))


@cache
def _job(path, settings):
    return Job(load_dataset(path), settings)


def small_run(docs=("ab", "bca", "c"), **settings):
    usual = {"n_embd": 4, "n_head": 2, "block_size": 4, "num_steps": 4, "num_samples": 2}
    return BuiltinRun(Job(Dataset("small", "small", tuple(docs)), Settings(**usual | settings)))


@st.composite
def small_runs(draw):
    heads = draw(st.integers(1, 3))
    return small_run(
        draw(st.lists(st.text("abcé木", min_size=1, max_size=6), min_size=1, max_size=4)),
        n_layer=draw(st.integers(1, 2)),
        n_head=heads,
        n_embd=heads * draw(st.integers(1, 3)),
        block_size=draw(st.integers(1, 5)),
        num_steps=draw(st.integers(1, 6)),
        seed=draw(st.integers(0, 99)),
        learning_rate=draw(st.sampled_from([0.0, 0.01, 0.1])),
        beta1=draw(st.sampled_from([0.0, 0.85])),
        temperature=draw(st.sampled_from([0.0, 1e-200, 0.5, 1.3])),
    )


def plain_start(job):
    """(documents as tokens, state_dict, random stream), ready for the model's `train`."""
    rng, docs = Random(job.settings.seed), list(job.dataset.docs)
    rng.shuffle(docs)
    state_dict = {
        name: [[Value(x) for x in random_weights(columns, rng)] for _ in range(rows)]
        for name, (rows, columns) in shapes(len(job.vocabulary), job.settings).items()
    }
    return [job.vocabulary.encode(doc) for doc in docs], state_dict, rng


def flat(state_dict):
    return [p for matrix in state_dict.values() for row in matrix for p in row]


def assert_recorded(ours, theirs):
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=0 if EXACT else 1e-9, strict=True)


def assert_hash(numbers, digest):
    assert not EXACT or hashlib.sha256(np.asarray(numbers, "<f8").tobytes()).hexdigest() == digest


def run_cli(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **{"stdin": subprocess.DEVNULL} | options,
    )
