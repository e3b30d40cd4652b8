"""Reads an explanation as a person would, and checks each thing that it says against the moment."""

import math
import re

import numpy as np
import pytest

from microgpt_tui.engine.recording.backward import Status
from microgpt_tui.engine.recording.episode import Phase
from microgpt_tui.engine.recording.graph import CONST
from microgpt_tui.engine.recording.labels import label
from microgpt_tui.engine.text import number, token_text

from ...lookup import lookup

N = r"(−?\d+(?:\.\d+)?(?:e−?\d+)?)"
SUMS = {
    rf"(?:=|:|is) {N} × {N} = {N}": lambda a, b: a * b,
    rf"(?:=|:|is) {N} \+ {N} = {N}": lambda a, b: a + b,
    rf": {N} \+ {N} × {N} = {N}": lambda a, b, c: a + b * c,
    rf"(?:=|:) {N} \*\* {N} = {N}": lambda a, k: a**k,
    rf"exp\({N}\) = {N}": math.exp,
    rf"log\({N}\) = {N}": math.log,
    rf"relu\({N}\) = {N}": lambda a: max(0, a),
    rf"ln {N} = {N}": math.log,
}
"""Arithmetic as it is printed. Done on a calculator, it must give every digit of its result."""
VAGUE = r"(this|that|these) (node|head|unit|position|operands)|(raising|lowering|gives) it\b"
"""Words that point at something which the line hasn't named."""

CLAIMS = {}


def claim(pattern):
    return lambda check: CLAIMS.setdefault(pattern, check)


def read(text):
    return float(text.replace("−", "-"))


def calculate(typeset):
    text = re.sub(r"√([\d.]+(?:e−?\d+)?)", r"sqrt(\1)", typeset).replace("√", "sqrt")
    for symbol, python in {"·": "*", "−": "-", "^": "**", "²": "**2"}.items():
        text = text.replace(symbol, python)
    return eval(text.strip(), {"sqrt": math.sqrt})


def check(moment, explanation):
    """Gives the claims that were made."""
    text = "\n".join([explanation.line, *explanation.formula, explanation.paragraph])
    for pattern, compute in SUMS.items():
        for *operands, result in re.findall(pattern, text):
            assert number(compute(*map(read, operands))) == result, text
    if moment.phase is Phase.ADAM:
        for line in explanation.formula:
            if found := re.fullmatch(rf" +=(.*) = {N}", line):
                assert number(calculate(found[1])) == found[2], text
    assert not re.search(VAGUE, explanation.line, re.IGNORECASE), explanation.line
    made = set()
    for pattern, holds in CLAIMS.items():
        if found := re.search(pattern, text):
            assert holds(moment, *found.groups()), f"{pattern} is untrue: {text}"
            made.add(pattern)
    return made


def result(moment):
    return moment.episode.graph.data[moment.node]


def operands(moment):
    graph = moment.episode.graph
    return [node for node in graph.operands_of(moment.node) if graph.op[node] != CONST]


def numbers(moment, variable):
    return moment.episode.graph.data[lookup(moment, variable).flat]


def is_token(moment, token, shown):
    return token_text(moment.episode.vocabulary, token) == shown.strip("'")


def moved(moment):
    return moment.value(moment.node) - result(moment)


def gradient(moment):
    return moment.grad(moment.node, cleared=False).value


def momentum(moment):
    return moment.episode.moments.m[moment.node]


# Forward

claim(r"unit is (on|off): ")(lambda m, state: (result(m) > 0) == (state == "on"))
claim(r"unit \S+ was (on|off), ")(lambda m, state: (result(m) > 0) == (state == "on"))
claim(r"unit \S+ is off, so")(lambda m: m.value(operands(m)[1]) == 0)
claim("vector will hardly change")(lambda m: abs(result(m) - 1) <= 0.01)
claim("only one position")(lambda m: m.position == 0 and result(m) == 1)
claim(r"vector will (grow|shrink)")(lambda m, way: (result(m) > 1) == (way == "grow"))
claim(rf"= {N}, because")(lambda m, shown: shown == number(result(m)))
claim(rf"= {N}, with \d+ terms? added")(lambda m, shown: shown == number(result(m)))
claim(r"temperature (below|above) 1")(
    lambda m, side: (m.episode.draws[0].temperature < 1) == (side == "below")
)
claim(r"(?:given to|scores|key of) position (\d+) \((.+?)\)")(
    lambda m, t, token: int(t) <= m.position and is_token(m, m.episode.tokens[int(t)], token)
)
claim(r"surprise that (\S+) came next")(
    lambda m, token: is_token(m, m.episode.tokens[m.position + 1], token)
)
claim(r"probability that (\S+) comes next\.( It does)?")(
    lambda m, token, does: is_token(m, m.episode.tokens[m.position + 1], token) == bool(does)
)
claim(r"(Better|Worse) than an even guess")(
    lambda m, verdict: (result(m) < math.log(len(m.episode.vocabulary))) == (verdict == "Better")
)
claim(r"the mean over (\d+) position")(lambda m, n: int(n) == len(m.episode.tokens) - 1)
claim("query q is")(lambda m: "attn_wq" in source_of_caller(m))
claim("key k is")(lambda m: "attn_wk" in source_of_caller(m))
claim("value v is")(lambda m: "attn_wv" in source_of_caller(m))
claim("A logit scores")(lambda m: "lm_head" in source_of_caller(m))
claim("replacing it: the residual")(lambda m: "x_residual" in source_of_caller(m, -1))


def source_of_caller(moment, level=-2):
    site = moment.stack[level].site
    with open(site.file, encoding="utf-8") as file:
        return file.readlines()[site.line - 1]


@claim("is the largest input")
def _largest(moment):
    inputs = moment.episode.trace.calls[moment.stack[-1].call].bindings[0].name
    return moment.value(operands(moment)[0]) == numbers(moment, inputs).max()


@claim(rf"ms, the mean square of the input, is .* = {N}")
def _mean_square(moment, shown):
    expected = np.mean(numbers(moment, "x") ** 2)
    return read(shown) == pytest.approx(expected, rel=1e-3) or was_edited(moment)


def was_edited(moment):
    return bool(getattr(moment.episode, "edits", ()))


# Backward

claim("No gradient came")(lambda m: gradient(m) == 0)
claim(r"came to the product (.+?)…?\.(?: |\n)")(
    lambda m, shown: label(m.episode, m.node).startswith(shown)
)
claim(r"[Hh]ead (\d+)(?: is ablated|'s attention)")(
    lambda m, head: (
        m.node in m.episode.anatomy.attention[:, int(head)] or m.episode.is_ablated(m.node)
    )
)
claim("own gradient is 1")(lambda m: gradient(m) == 1 and m.event == 1)
claim("Softmax of one input")(lambda m: m.position == 0)
claim(r"raising its value a little would (lower|raise)")(
    lambda m, way: (gradient(m) < 0) == (way == "lower")
)
claim(rf"{N}, final\. (Zero|Negative|Positive)")(
    lambda m, shown, sign: np.sign(read(shown)) == {"Zero": 0, "Negative": -1, "Positive": 1}[sign]
)
claim(rf"The script left the grad of .* at {N}\.")(
    lambda m, shown: shown in [number(m.grad(n).value) for n in m.episode.graph.operands_of(m.node)]
)
claim(rf"local derivative is {N}; calculus gives {N}")(lambda m, theirs, ours: theirs != ours)


@claim(rf"^The grad of (.+?) (?:is|gains) .* {N}, (final|so far)\.")
def _handed_on(moment, name, shown, state):
    for node in operands(moment):
        grad = moment.grad(node)
        is_named = name.startswith("term") or name.rstrip("…") in label(moment.episode, node, 1)
        is_final = grad.status is Status.FINAL
        if is_named and number(grad.value) == shown and is_final == (state == "final"):
            return True
    return False


@claim(rf"probability(?: minus one)?, {N}( − 1)?, over (\d+) position")
def _probability_minus_one(moment, p, minus_one, n):
    expected = (read(p) - bool(minus_one)) / int(n)
    return moment.grad(operands(moment)[0]).value == pytest.approx(expected, abs=1e-3)


# Adam

claim(r"stays at")(lambda m: moved(m) == 0)
claim(rf"(rises|falls) by {N} to {N}")(
    lambda m, way, by, to: (
        (moved(m) > 0, number(abs(moved(m))), number(m.value(m.node))) == (way == "rises", by, to)
    )
)
claim("no gradient from this document, and no momentum")(lambda m: gradient(m) == moved(m) == 0)
claim("gradient is 0, but momentum")(lambda m: gradient(m) == 0 and moved(m) * momentum(m) < 0)
claim("momentum outweighs it")(lambda m: gradient(m) * moved(m) > 0 > momentum(m) * moved(m))
claim("moves against its gradient")(lambda m: gradient(m) * moved(m) < 0)
claim("momentum agrees")(lambda m: gradient(m) * momentum(m) > 0)
claim("outweighs its momentum")(lambda m: gradient(m) * momentum(m) < 0)
claim("first step is about lr_t")(
    lambda m: m.episode.index == 0 and abs(moved(m)) == pytest.approx(lookup(m, "lr_t"), rel=0.02)
)
claim("learning rate is 0")(lambda m: lookup(m, "lr_t") == 0)
claim(rf"becomes {N}, because you set it")(
    lambda m, shown: m.phase is Phase.ADAM and number(m.value(m.node)) == shown
)

# Draws

claim(r"Drew (\S+): u")(lambda m, token: is_token(m, m.draw.token, token) and not m.draw.given)
claim(rf"u = {N} landed in its stretch, {N} to {N}")(
    lambda m, u, start, end: read(start) <= read(u) <= read(end)
)
claim("none was likelier|takes the likeliest")(
    lambda m: m.draw.probs[m.draw.token] == m.draw.probs.max()
)
claim("BOS ends the sample")(lambda m: m.draw.token == m.episode.vocabulary.bos)
claim(r"It is the next input\.")(lambda m: m.at(m.event + 1).token == m.draw.token)
claim("is given, not drawn")(lambda m: m.draw.given)
claim("The run stops here")(lambda m: m.fault)
