"""Random functions that branch on data and on chance, against Python itself."""

import random
import sys

import pytest

from ...support import COMMAND
from . import corpus
from .test_drop_in import IN_ORDER, outcome

FUNCTIONS = 30
LOOP = """
random.seed(1)
params = [Value(random.gauss(0, 1)) for _ in range(14)]
def layer(f, x):
    y = [f(a * 0.5, b) for a, b in zip(x, x[1:] + x[:1])]
    return y, sum(a * b for a, b in zip(y, x))
for f in functions:
    for step in range(3):
        try:
            y, total = layer(f, params)
        except (ValueError, ZeroDivisionError) as error:
            print(f.__name__, error)
            continue
        loss = total * 0.1 + y[0] * y[1]
        loss.backward()
        print(f.__name__, [a.data + 0.0 for a in y], [p.grad + 0.0 for p in params])
        print([a is b for a, b in zip(y, params[1:])], random.random())
        for p in params:
            p.data, p.grad = random.gauss(0, 1), 0
"""


def number(rng, depth):
    forms = ["a.data", "b.data", "0.5", "2", "random.random()"]
    if depth:
        x, y = number(rng, depth - 1), number(rng, depth - 1)
        forms += [f"({x} * {y})", f"max({x}, {y})", f"({x} if {condition(rng)} else {y})"]
        forms += [f"(math.sqrt({x}) if a.data > 0 else {y})"]
    return rng.choice(forms)


def condition(rng):
    usual = "a.data > 0", "b.data < 0.3", "a.data > b.data", "random.random() < 0.6"
    return rng.choice([*usual, *usual, "not a.data > 0", "0 < b.data < 1", "a.data and True"])


def node(rng, depth):
    forms = ["a", "b", "Value(0)"]
    if depth:
        x, y = node(rng, depth - 1), node(rng, depth - 1)
        either = f"({x} if {condition(rng)} else {y})"
        forms = [x, f"({x} + {y})", f"({x} * {number(rng, 2)})", f"{x}.relu()", either, either]
    return rng.choice(forms)


def function(rng, name):
    steps = [
        lambda: f"a = {node(rng, 2)}",
        lambda: f"if {condition(rng)}:\n        return {node(rng, 1)}",
        lambda: f"if {condition(rng)}:\n        b = {node(rng, 1)}",
    ]
    body = [rng.choice(steps)() for _ in range(rng.randrange(3))]
    return "\n    ".join([f"def {name}(a, b):", *body, f"return {node(rng, 2)}\n"])


@pytest.mark.parametrize(("seed", "style"), [(0, "tuples"), (1, "tuples"), (2, "closures")])
def test_any_branches_give_pythons_bits(folder, seed, style):
    rng, names = random.Random(seed), [f"f{i}" for i in range(FUNCTIONS)]
    value = corpus.edited(corpus.value_class(style), IN_ORDER if style == "closures" else {})
    functions = [*(function(rng, name) for name in names), f"functions = [{', '.join(names)}]"]
    (folder / "script.py").write_text("\n".join([corpus.IMPORTS, value, *functions, LOOP]))
    theirs = outcome(sys.executable, "script.py")
    assert theirs[0] == 0
    assert outcome(*COMMAND, "train", "--script", "script.py") == theirs
