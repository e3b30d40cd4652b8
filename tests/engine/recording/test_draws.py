"""A script's draws, against what the script itself prints."""

import ast

import numpy as np
import pytest

from ..capture import corpus

SOFTMAX = "probs = softmax([z / temperature for z in logits])"
DRAW = "token_id = random.choices(range(vocab_size), weights=[p.data for p in probs])[0]"
RANKED = "sorted(range(vocab_size), key=lambda t: -logits[t].data)"
PLAIN = "odds = [math.exp(logits[t].data / temperature) for t in short]"
BY_PLACE = "token_id = short[random.choices(range(len(short)), odds)[0]]"
WAYS = {
    "top k": (f"short = {RANKED}[:3]", PLAIN, BY_PLACE),
    "all, sorted": (f"short = {RANKED}", PLAIN, BY_PLACE),
    "worst first": (f"short = {RANKED}[2::-1]", PLAIN, BY_PLACE),
    "another temperature": (f"short = {RANKED}[:3]", PLAIN.replace("temperature", "0.3"), BY_PLACE),
    "any two": ("short = [2, 1]", PLAIN, BY_PLACE),
    "offered as tokens": (
        f"short = {RANKED}[:2]",
        PLAIN,
        "token_id, = random.choices(short, odds)",
    ),
    "not normalised": ("short = range(vocab_size)", PLAIN, BY_PLACE),
    "softmax of the shortlist": (
        f"short = {RANKED}[:3]",
        "odds = [p.data for p in softmax([logits[t] / temperature for t in short])]",
        BY_PLACE,
    ),
    "by hand": (
        f"short, {SOFTMAX.replace('=', '= range(vocab_size),')}",
        "odds, u = [p.data for p in probs], random.random()",
        "token_id = next(t for t in short if u < sum(odds[: t + 1]))",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_tokens_and_chances_are_the_script_s(folder, debug, way):
    report = "print((number, token_id, dict(zip(short, odds))))"
    edits = {SOFTMAX: "; ".join(WAYS[way]), DRAW: report, "0.08": "0.5"}
    script = corpus.write(folder, edits, data=corpus.WORDS, num_steps=1, block_size=4)
    output = corpus.run_alone(script)
    truth = [ast.literal_eval(line) for line in output.splitlines() if line.startswith("(")]
    debugger = debug(script)
    for number, text in enumerate(corpus.printed(output, "samples")):
        debugger.execute(f"goto sample {number + 1} end")
        assert debugger.moment.text == text
        own = [line[1:] for line in truth if line[0] == number]
        for draw, (token, odds) in zip(debugger.moment.draws, own, strict=True):
            chances = np.zeros(len(debugger.moment.episode.vocabulary))
            chances[list(odds)] = list(odds.values())
            assert draw.token == token
            assert draw.probs == pytest.approx(chances / chances.sum())
            assert (draw.temperature is None) == (len(odds) < len(chances))
