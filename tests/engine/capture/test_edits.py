"""A script that is the original, against the built-in model, under the same commands."""

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.start import new_run

from . import corpus
from .corpus.hazards import HAZARDS
from .corpus.variants import BUGS, CORRECT, function

SETTINGS = corpus.SMALL | {"n_layer": 2, "num_steps": 6}


@pytest.fixture
def both(folder, debug):
    script = debug(corpus.write(folder, data=corpus.WORDS, **SETTINGS))
    return script, Debugger(new_run(corpus.WORDS, **SETTINGS))


@pytest.mark.parametrize(
    "commands",
    [
        ["goto 3", "set wpe[0][0] = 2", "goto 4 adam end", "set lm_head[1][2] = -1"],
        ["goto 2 forward end", "set logits[1] = 3"],
        ["goto 3", "ablate head 1 0", "goto 5", "ablate head 0 1", "undo"],
        ["goto sample 1 end", "force a"],
    ],
    ids=["weights", "node", "head", "draw"],
)
def test_an_edit_changes_the_same_bits(both, commands):
    for debugger in both:
        for command in commands:
            debugger.execute(command)
    script, builtin = (debugger.run for debugger in both)
    assert script.samples() == builtin.samples()
    assert script.losses.tolist() == builtin.losses.tolist()
    assert (script.losses.tolist(), script.samples()) != (
        both[0].original.all_losses().tolist(),
        both[0].original.samples(),
    )
    for debugger in both:
        debugger.close()


HEAD_OUT = "head_out = [sum(w * row[j] for w, row in zip(attn_weights, values[li])) for j in own]"
HEADS = {
    "a sum of a list": {HEAD_OUT: HEAD_OUT.replace("sum(w", "sum([w").replace("[li]))", "[li])])")},
    "a loop": {
        HEAD_OUT: "head_out = [0] * head_dim\n"
        "            for w, row in zip(attn_weights, values[li]):\n"
        "                for place, j in enumerate(own):\n"
        "                    head_out[place] = head_out[place] + w * row[j]"
    },
    "a shared helper": {
        HEAD_OUT: "head_out = [dot(attn_weights, [row[j] for row in values[li]]) for j in own]",
        "sum(q[j] * key[j] for j in own)": "dot([q[j] for j in own], [key[j] for j in own])",
    }
    | function("def dot(a, b): return sum(p * q for p, q in zip(a, b))"),
    "a model that prints": HAZARDS["a print"],
}


@pytest.mark.parametrize("style", HEADS)
def test_a_head_is_ablated_however_it_is_written(folder, debug, style):
    script = debug(corpus.write(folder, HEADS[style], data=corpus.WORDS, **SETTINGS))
    builtin = Debugger(new_run(corpus.WORDS, **SETTINGS))
    for debugger in script, builtin:
        debugger.execute("goto 3")
        debugger.execute("ablate head 1 1")
    assert script.run.all_losses().tolist() == builtin.run.all_losses().tolist()
    episode = script.run.episode(3)
    assert all(map(episode.is_ablated, episode.anatomy.heads[1, 1, 1].out))
    assert not episode.graph.data[episode.anatomy.heads[1, 1, 1].out].any()


def test_the_model_runs_on_other_documents(both):
    found = []
    for debugger in both:
        debugger.execute("goto 4")
        run, moment = debugger.run, debugger.moment
        unseen, seen = run.split()
        episode = run.prompted(moment, run.vocabulary.encode("he")[1:-1], temperature=0)
        losses = run.document_losses(moment, unseen, silenced=(1, 1))
        found.append((sorted(unseen), sorted(seen), list(episode.tokens), losses.tolist()))
    assert found[0][:3] == found[1][:3]
    assert found[0][3] == pytest.approx(found[1][3], rel=1e-12)


def test_a_prompt_is_the_same_whatever_the_data_is_called(folder, debug):
    found = []
    for edits in {}, CORRECT["other names"]:
        debugger = debug(corpus.write(folder, edits, data=corpus.WORDS))
        debugger.execute("prompt he")
        found.append(debugger.moment.episode.graph.data.tolist())
    assert found[0] == found[1]


def test_a_script_that_runs_as_python_answers_before_it_ends(folder, debug):
    debugger = debug(corpus.write(folder, BUGS["assigned"][0], num_steps=4000))
    assert debugger.execute("prompt a").data["completion"].startswith("a")
    assert debugger.run.num_samples is None


def test_the_line_that_cannot_be_compiled_is_named(folder, debug):
    script = corpus.write(folder, HAZARDS["a print"])
    run = debug(script).run
    run.last_index()
    assert [(found.line, found.reason) for found in run.uncompiled] == [
        (corpus.line_of(script, "print(pos_id"), "it calls print")
    ]
