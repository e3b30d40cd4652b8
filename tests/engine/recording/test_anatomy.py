"""The parts found by structure, against what the scripts' own variables held."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from microgpt_tui.engine.analysis.grains import outline_of
from microgpt_tui.engine.analysis.lens import can_look, lens
from microgpt_tui.engine.recording import labels
from microgpt_tui.engine.recording.names import Weight

from ...support import small_run, small_runs
from ..capture import corpus
from ..capture.corpus import variants
from ..capture.corpus.variants import BACKWARD, CORRECT, RELU, function

QUICK = {"data": corpus.WORDS, "num_steps": 1, "block_size": 3, "num_samples": 0}
SOFTMAX = "    return [e / total for e in exps]"
LOSS = "-probs[target_id].log()"
TRUTH = {
    "        x = linear(x_attn,": "        note(queries=q, keys=k, values=v, head_out=x_attn)\n"
    "        x = linear(x_attn,",
    "x_attn.extend": "note(attention=attn_weights, attn_logits=attn_logits)\n"
    "            x_attn.extend",
    "        x_residual = x\n": "        x_residual = x\n        note(stream=x)\n",
    "        x = linear(x, state_dict[f'layer{li}.mlp_fc2": "        note(hidden=x)\n"
    "        x = linear(x, state_dict[f'layer{li}.mlp_fc2",
    "    logits = linear(": "    note(stream=x)\n    logits = linear(",
    "        losses.append": "        note(logits=logits, position_losses=[loss_t])\n"
    "        truth.setdefault('tokens', []).append(token_id)\n"
    "        truth.setdefault('targets', []).append(target_id)\n        losses.append",
    BACKWARD: BACKWARD + "    print(truth)\n",
    "def linear(": """truth = {}
def note(**vectors):
    for name, vector in vectors.items():
        truth.setdefault(name, []).extend(node.data for node in vector)

def linear(""",
}
TURN = function("""
def turn(x, at):
    c, s = math.cos(at), math.sin(at)
    return [y for a, b in zip(x[::2], x[1::2]) for y in (a * c - b * s, a * s + b * c)]
""")
EDITS = {
    name: CORRECT[name]
    for name in ("gelu", "lora", "experts", "fused", "free function", "dropout", "tied weights")
} | {
    "plain": {},
    "leaky by if": {RELU: "x = [xj if xj.data > 0 else xj * 0.01 for xj in x]"},
    "tanh of exp": {RELU: "x = [1 - ((2 * xj).exp() + 1) ** -1 * 2 for xj in x]"},
    "rounded weights": {"sum(wj * xj": "sum((wj + (round(wj.data, 2) - wj.data)) * xj"},
    "one sum": variants.SUMMED,
    "rope": TURN
    | {"keys[li].app": "q, k = turn(q, pos_id), turn(k, pos_id)\n        keys[li].app"},
    "bare embedding": {
        "[a + b for a, b in zip(state_dict['wte'][token_id], state_dict['wpe'][pos_id])]\n"
        "    x = rmsnorm(x)": "state_dict['wte'][token_id]"
    },
    "largest as a node": {"max(z.data for z in logits)": "max(logits, key=lambda z: z.data)"},
    "log-sum-exp": {
        SOFTMAX: "    lse = total.log() + top\n    return [(z - lse).exp() for z in logits]",
        "        probs = softmax(logits)\n": "",
        LOSS: "sum(z.exp() for z in logits).log() - logits[target_id]",
    },
    "fused softmax": {
        "(z - top).exp()": "math.exp(z.data)",
        SOFTMAX: "    ps = [e / total for e in exps]\n    return [Value(p, tuple(logits), "
        "[p * ((i == j) - r) for j, r in enumerate(ps)]) for i, p in enumerate(ps)]",
    },
    "guarded log": {LOSS: "-(probs[target_id] + 1e-9).log()"},
    "target is the input": {"tokens[pos_id + 1]": "tokens[pos_id]"},
}
NAMES = """wte wpe lm_head mlp_fc1 mlp_fc2 pos_id token_id target_id attn_logits attn_weights
head_out x_residual logits probs loss_t keys values tokens"""


def found_numbers(episode):
    """Each part's numbers, in the order that a model with a cache makes them."""
    anatomy = episode.anatomy
    parts = {name: getattr(anatomy, name) for name in ("logits", "position_losses")}
    for name in "queries", "keys", "values", "head_out", "hidden":
        parts[name] = getattr(anatomy, name).swapaxes(0, 1)
    for name in "attention", "attn_logits":
        parts[name] = getattr(anatomy, name).transpose(2, 0, 1, 3)
    parts["stream"] = np.stack(list(anatomy.stream.values()), 1)
    numbers = {name: episode.graph.data[n[n >= 0]].tolist() for name, n in parts.items()}
    return numbers | {"tokens": list(anatomy.tokens), "targets": list(anatomy.targets)}


def printed_truth(script):
    lines = corpus.run_alone(script).splitlines()
    return [ast.literal_eval(line) for line in lines if line.startswith(("{", "["))]


def disguised(name):
    return f"z{name[::-1]}" if name in NAMES.split() else name


@pytest.mark.parametrize("name", EDITS)
def test_every_part_is_found_with_every_name_changed(folder, debug, name):
    script = corpus.write(folder, EDITS[name], n_layer=2, **QUICK)
    text = corpus.edited(script.read_text(), TRUTH | {".attn_w": ".mix_"})
    script.write_text(re.sub(r"(?<![\w.])\w+|(?<=}\.)\w+", lambda m: disguised(m[0]), text))
    found = found_numbers(debug(script).moment.episode)
    assert {disguised(name): numbers for name, numbers in found.items()} == printed_truth(script)[0]


MASKS = {
    "added": {},
    "a constant": {"z + (0.0 if t <= i else -1e9)": "z if t <= i else N(-1e9)"},
    "sliced": {"[z + (0.0 if t <= i else -1e9) for t, z in enumerate(zs)]": "zs[: i + 1]"},
    "none": {"else -1e9": "else 0.0"},
}


def sequence_script(folder, edits):
    text = Path(__file__).with_name("sequence.txt").read_text("utf-8")
    (folder / "script.py").write_text(corpus.edited(text, edits), "utf-8")
    return folder / "script.py"


@pytest.mark.parametrize("mask", MASKS)
def test_a_whole_sequence_model_in_classes(folder, debug, mask):
    script = sequence_script(folder, MASKS[mask])
    truth, episode = printed_truth(script)[0], debug(script).moment.episode
    anatomy, data = episode.anatomy, episode.graph.data
    for name in "keys", "queries", "values", "hidden", "logits", "position_losses":
        assert data[getattr(anatomy, name)].tolist() == truth[name], name
    assert data[np.stack(list(anatomy.stream.values()))].tolist() == truth["stream"]
    weights = [p for square in truth["attention"] for row in square for p in row if p]
    assert data[anatomy.attention[anatomy.attention >= 0]].tolist() == weights
    assert anatomy.attention.shape == (2, 2, 4, 4)
    assert (anatomy.tokens, anatomy.targets) == ([4, 2, 0, 2], [2, 0, 2, 4])
    assert (anatomy.positions_of(anatomy.hidden[1].T) == np.arange(4)).all()
    roles = {name.split(".", 1)[1]: role for name, role in anatomy.roles.items()}
    assert roles["what"].weight is Weight.TOKEN_EMBEDDING
    assert roles["where"].weight is Weight.POSITION_EMBEDDING
    assert [role.weight for name, role in roles.items() if "ask" in name] == [Weight.QUERY] * 2
    assert anatomy.matrix(Weight.OUTPUT) is anatomy.matrix(Weight.TOKEN_EMBEDDING) is not None


def test_the_lens_goes_through_the_last_norm(folder, debug):
    script = sequence_script(folder, {})
    episode = debug(script).moment.episode
    stream, data = np.array(printed_truth(script)[0]["stream"]), episode.graph.data
    gain, bias, head = (data[episode.parameters[f"net.{n}"]] for n in ("last.g", "last.b", "what"))
    centred = stream - stream.mean(axis=2, keepdims=True)
    normed = centred / np.sqrt(stream.var(axis=2, keepdims=True) + 1e-5) * gain + bias
    odds = np.exp(normed @ head.T).swapaxes(0, 1)
    assert can_look(episode)
    assert lens(episode).probs[..., 0] == pytest.approx(odds.max(axis=2) / odds.sum(axis=2))


def test_a_sample_that_keeps_no_cache(folder, debug):
    script = sequence_script(folder, {})
    debugger = debug(script)
    debugger.execute("goto end")
    episode = debugger.moment.episode
    assert list(episode.tokens) == printed_truth(script)[-1]
    assert [draw.position for draw in episode.draws] == [0, 1, 2]


def test_keys_rotated_after_the_cache(folder, debug):
    edits = TURN | {
        "        x_attn = []\n": "        x_attn, q = [], turn(q, pos_id)\n"
        "        turned = [turn(key, t) for t, key in enumerate(keys[li])]\n",
        "for key in keys[li]]": "for key in turned]",
    }
    script = corpus.write(folder, edits | TRUTH, **QUICK)
    episode = debug(script).moment.episode
    assert found_numbers(episode) == printed_truth(script)[0]
    work, data = episode.anatomy.heads[0, 1, 2], episode.graph.data
    assert (data[work.q] * data[work.keys] == data[work.products]).all()
    assert data[work.products].sum(axis=1) / 2**0.5 == pytest.approx(data[work.scores])


def test_each_document_of_a_batch(folder, debug):
    edits = {
        "    loss = (1 / n)": """    for text in docs[1:3]:
        more = [BOS, *map(uchars.index, text), BOS]
        keys, values = [[]], [[]]
        for at in range(len(more) - 1):
            losses.append(-softmax(gpt(more[at], at, keys, values))[more[at + 1]].log())
    print(docs[:3])
    loss = (1 / n)"""
    }
    script = corpus.write(folder, edits, **QUICK | {"block_size": 8})
    moment = debug(script).moment
    documents = moment.episode.documents
    assert [document.doc for document in documents] == printed_truth(script)[0]
    for document in documents:
        assert document.anatomy.positions == len(document.doc) + 1
        there = moment.made_at(int(document.anatomy.logits[1, 0]))
        assert there.document is document
        assert (there.position, document.vocabulary.label(there.token)) == (1, document.doc[0])


def test_a_cache_shared_by_layers_is_not_shown_as_attention(folder, debug):
    edits = {"[[] for _ in range(n_layer)]": "[[]] * n_layer"}
    anatomy = debug(corpus.write(folder, edits, n_layer=2, **QUICK)).moment.episode.anatomy
    assert anatomy.attention is anatomy.keys is None
    assert anatomy.logits.shape[0] == anatomy.positions == 3


def test_a_second_mlp_is_a_stage_of_its_own(folder, debug):
    extra = "    x = [a + b for a, b in zip(x, linear(x, state_dict['layer0.attn_wo']))]\n"
    script = corpus.write(folder, {"    logits = lin": extra + "    logits = lin"}, **QUICK)
    titles = ["embedding", "layer 0 attention", "layer 0 MLP", "layer 0 MLP 2"]
    assert list(debug(script).moment.episode.anatomy.stream) == titles


@given(small_runs())
def test_the_built_in_model_agrees_with_its_variables(run):
    for index in range(min(2, run.num_iterations)):
        episode = run.episode(index)
        anatomy = episode.anatomy
        assert [*anatomy.tokens, anatomy.targets[-1]] == list(episode.tokens)
        assert anatomy.targets == list(episode.tokens[1:])
        for part, name in {"queries": "q", "keys": "k", "values": "v", "hidden": "active"}.items():
            nodes = getattr(anatomy, part).swapaxes(0, 1).reshape(anatomy.positions, -1)
            assert np.array_equal(nodes, anatomy.vectors(name)), part
        for name in episode.parameters:
            weight, layer = anatomy.roles[name]
            assert name == (weight if layer is None else f"layer{layer}.{weight}")


def test_a_matrix_belongs_to_the_stage_that_uses_it():
    episode = small_run(n_layer=2).episode(0)
    owners = map(
        outline_of(episode).owners.get, ["wpe", "layer1.attn_wo", "layer0.mlp_fc1", "lm_head"]
    )
    assert [*owners] == [("embedding", None), ("attention", 1), ("MLP", 0), ("head", None)]


def test_rows_are_labelled_by_token_whatever_their_name(folder, debug):
    edits = {"'wte'": "'table'", "'wpe'": "'wte'", "logits": "out"}
    episode = debug(corpus.write(folder, edits, **QUICK)).moment.episode
    letter = episode.vocabulary.label(1)
    nodes = (*(episode.parameters[n][1, 0] for n in ("table", "wte")), episode.anatomy.logits[0, 1])
    found = [labels.name(episode, int(node)) for node in nodes]
    assert found == [f"table['{letter}'][0]", "wte[1][0]", f"out['{letter}']"]
