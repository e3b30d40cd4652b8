"""`train --script` against Python itself: the same output, error and exit status."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ...support import COMMAND
from . import corpus
from .corpus.hazards import HAZARDS
from .corpus.variants import BUGS, CORRECT, WARNINGS

EDITS = (
    HAZARDS
    | CORRECT
    | {name: bug[0] for name, bug in (BUGS | WARNINGS).items() if name not in CORRECT}
)
IN_ORDER = {"set(_children), _op": "tuple(_children), _op"}
"""Python adds up a set's gradients in order of address, so only a tuple's bits can be compared."""


def outcome(*command):
    done = subprocess.run(command, input="no", capture_output=True, encoding="utf-8")
    places = re.findall(r'File "(.*)", line (\d+)', done.stderr)
    return done.returncode, done.stdout, done.stderr.splitlines()[-1:], places[:1], places[-1:]


def assert_as_python(folder, edits, **options):
    script = corpus.write(folder, edits, data=corpus.WORDS, **{"num_steps": 4} | options)
    theirs, ours = outcome(sys.executable, script), outcome(*COMMAND, "train", "--script", script)
    compared = 3 if "RecursionError" in str(theirs[2]) else None
    assert ours[:compared] == theirs[:compared]


@pytest.mark.parametrize("name", HAZARDS)
def test_each_hazard(folder, name):
    assert_as_python(folder, HAZARDS[name])


@pytest.mark.parametrize("name", ["gelu", "assigned", "preorder", "log of 0", "infinite update"])
def test_a_bug_is_not_mended(folder, name):
    assert_as_python(folder, BUGS[name][0])


@pytest.mark.parametrize(
    "name", ["a cache that outlives its document", "a second backward pass", "a walk of the graph"]
)
def test_closures_read_their_operands_when_they_run(folder, name):
    assert_as_python(folder, HAZARDS[name] | IN_ORDER, style="closures")


@settings(max_examples=settings().max_examples // 3)
@given(
    names=st.lists(st.sampled_from(sorted(EDITS)), min_size=2, max_size=4, unique=True),
    shape=st.sampled_from(sorted(corpus.SHAPES)),
    style=st.sampled_from(["tuples", "tuples", "closures"]),
    layers=st.integers(1, 2),
)
def test_any_mix_of_edits(tmp_path_factory, names, shape, style, layers):
    text, edits = corpus.value_class(style) + corpus.part("gpt"), {}
    for name in names:
        if all(old in text and old not in edits for old in EDITS[name]):
            edits |= EDITS[name]
            for old in EDITS[name]:
                text = text.replace(old, "")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("mix"))
        edits |= IN_ORDER if style == "closures" and "set(_children), _op" in text else {}
        assert_as_python(folder, edits, shape=shape, style=style, n_layer=layers)


def test_files_are_written_and_arguments_passed(folder):
    corpus.write(
        folder, {"params = [": "import sys; open('out', 'w').write(sys.argv[1])\nparams = ["}
    )
    assert outcome(*COMMAND, "train", "--script", "script.py", "--", "-x")[0] == 0
    assert (folder / "out").read_text() == "-x"
