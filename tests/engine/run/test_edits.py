"""Edits, made by command, against the plain scalar model given the same change."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.expressions import evaluate
from microgpt_tui.engine.errors import CommandError, Interrupted
from microgpt_tui.engine.recording.episode import Phase
from microgpt_tui.engine.recording.moment import Moment

from ...support import small_run, small_runs
from ..analysis.plain import Changes, PlainRun

NUMBERS = st.sampled_from([0.0, 0.25, 1.0, 3.0, -0.5])


def every_bit(run):
    """Each episode's numbers, as bytes."""
    found = [run.samples(), run.losses.tobytes(), run.trainer.final.numbers.tobytes()]
    for episode in run.episodes(0, 1):
        found += episode.graph.data.tobytes(), episode.update and episode.update.data.tobytes()
    return found


def edit_somewhere(debugger, changes, draw):
    """Make one edit at a random event, and note what it should mean. False if it is refused."""
    run = debugger.timeline
    job, settings = run.job, run.job.settings
    episode = run.episode(draw(st.integers(0, run.last_index())))
    phase = draw(st.sampled_from(list(episode.phases)))
    moment = Moment(episode, phase, draw(st.integers(1, episode.phases[phase])))
    debugger.move_to(moment)
    index, kind = episode.index, draw(st.sampled_from(["weight", "node", "ablate", "force"]))
    if kind == "weight":
        param, value = draw(st.integers(0, job.parameters.count - 1)), draw(NUMBERS)
        debugger.execute(f"set node({param}) = {value}")
        changes.weights[index + (phase is Phase.ADAM and param < moment.event)][param] = value
    elif kind == "node":
        node = draw(st.integers(job.parameters.count, moment.frontier - 1))
        if episode.is_ablated(node):
            return False
        debugger.execute(f"set node({node}) = {(value := draw(NUMBERS))}")
        changes.nodes[index][node] = value
    elif kind == "ablate":
        head = [draw(st.integers(0, size - 1)) for size in (settings.n_layer, settings.n_head)]
        if any(e <= index and rest == head for e, *rest in changes.heads):
            return False
        debugger.execute("ablate head {} {}".format(*head))
        changes.heads.append([index, *head])
    else:
        token = draw(st.integers(0, job.vocabulary.bos))
        debugger.execute(f"force {job.vocabulary.label(token)}")
        earlier_draws = sum(event < moment.event for event in episode.draw_events)
        changes.tokens[max(index, settings.num_steps), earlier_draws] = token
    return True


@given(small_runs(), st.data())
def test_edits_equal_the_plain_model_and_undo_restores_every_bit(run, data):
    debugger, changes, states = Debugger(run), Changes(), [every_bit(run)]
    for _ in range(data.draw(st.integers(1, 4))):
        if edit_somewhere(debugger, changes, data.draw):
            states.append(every_bit(debugger.timeline))
    edited, plain = debugger.timeline, PlainRun(run.job, changes).run()
    assert edited.losses.tolist() == plain.losses
    assert edited.samples() == plain.samples
    for step, (weights, grads) in enumerate(zip(plain.weights, plain.grads)):
        episode = edited.episode(step)
        assert episode.graph.data[: len(weights)].tolist() == weights
        assert episode.backward.grad[: len(grads)].tolist() == grads
    for state in reversed(states[:-1]):
        debugger.execute("undo")
        assert every_bit(debugger.timeline) == state


def test_a_logit_set_after_the_forward_pass_changes_its_softmax_and_loss(trees):
    trees.execute("goto 3 forward end")
    before, loss = trees.moment.key, trees.moment.loss
    trees.execute("set logits[0] = 6")
    logits = np.array(evaluate(trees, "logits"))
    assert trees.moment.key == before and logits[0] == 6
    assert evaluate(trees, "probs") == pytest.approx(np.exp(logits) / np.exp(logits).sum())
    assert trees.moment.loss > loss
    assert trees.execute("compare").data["parted"] == 3


def test_a_weight_changes_from_its_update_once_adam_has_passed_it(trees):
    trees.execute("goto 2 adam 5")
    loss = trees.moment.loss
    trees.execute("set wte[0][1] = 2")
    assert (evaluate(trees, "wte[0][1]"), trees.moment.loss) == (2, loss)
    trees.execute("goto 2 adam 1")
    assert evaluate(trees, "wte[0][1]") != 2
    trees.execute("goto 3")
    assert evaluate(trees, "wte[0][1]") == 2


def test_setting_a_weight_leaves_the_previous_update_alone(trees):
    updated = trees.timeline.episode(1).update.data.tolist()
    trees.execute("goto 3")
    trees.execute("set wte[0][1] = 2")
    assert trees.timeline.episode(1).update.data.tolist() == updated


@pytest.mark.parametrize(
    ("kept", "undone"),
    [
        (["goto 4", "set x[0] = 1"], ["goto 4 adam end", "set wpe[0][0] = 2"]),
        (["set wpe[0][0] = 1", "set wpe[0][0] = 2"], ["set wpe[0][0] = 1"]),
    ],
)
def test_checkpoints_keep_nothing_of_an_undone_edit(kept, undone):
    debugger = Debugger(small_run(num_steps=10))
    for line in kept:
        debugger.execute(line)
    before = every_bit(debugger.timeline)
    for line in undone:
        debugger.execute(line)
    assert every_bit(debugger.timeline) != before
    debugger.execute("undo")
    assert every_bit(debugger.timeline) == before


def test_the_cursor_falls_back_to_a_fault_or_a_shorter_sample(trees):
    trees.execute("goto 2 forward end")
    probability = trees.moment.episode.anatomy.probs[0, trees.moment.episode.tokens[1]]
    result = trees.execute(f"set node({probability}) = 0")
    assert "log of 0" in result.data["fault"] and trees.moment.fault
    assert "a fault in iteration 2" in trees.execute("compare").text
    trees.execute("undo")
    trees.execute("goto sample 1")
    trees.execute("force BOS")
    trees.execute("undo")
    trees.execute("goto sample 1 end")
    trees.execute(f"set node({trees.moment.episode.anatomy.logits[0, -1]}) = 99")
    assert trees.moment.draw.position == 0 and trees.timeline.samples()[0] == ""


def test_background_training_passes_to_the_edited_run(trees):
    trees.timeline.start()
    trees.execute("ablate head 0 0")
    first = trees.timeline
    trees.execute("ablate head 0 1")
    assert trees.timeline.trainer.in_background and not first.trainer.in_background
    trees.close()
    assert not (trees.timeline.trainer.in_background or trees.original.trainer.in_background)


def test_an_interrupted_edit_changes_nothing(trees):
    def interrupt(*_):
        raise Interrupted

    trees.execute("ablate head 0 0")
    trees.execute("ablate head 0 1")
    trees.execute("goto 50")
    run, moment = trees.timeline, trees.moment
    with pytest.raises(Interrupted):
        trees.execute("undo", interrupt)
    assert trees.timeline is run and trees.moment is moment


def test_edits_are_listed_in_words(trees):
    for line in "goto 2", "set wte['e'][1] = -1 / 4", "ablate head 0 3", "force 'a'":
        trees.execute(line)
    assert trees.execute("edits").data == {
        "edits": [
            "wte['e'][1] set to −0.25 at the start of iteration 2",
            "layer 0 head 3 ablated from iteration 2 on",
            "'a' forced at position 0 of sample 1",
        ],
        "unsaved": True,
    }


def test_forcing_a_token_changes_samples_and_no_loss(trees):
    trees.execute("force z")
    found = trees.execute("compare").data
    assert found["parted"] is None and found["changed_samples"][0] == 1
    assert found["edited"]["samples"][0][0] == "z" != found["original"]["samples"][0][0]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("set wte[0][0]", "usage"),
        ("set wte[0][0] == 1", "usage"),
        ("set wte[0][0].grad = 1", "changes data"),
        ("set wte[0][0] = 1e999", "finite|large"),
        ("set wte[0][0] = 'a'", "finite"),
        ("set wte[0] = 1", "list"),
        ("ablate head 0 4", "from 0 to 3"),
        ("ablate 0 0", "usage"),
        ("force ab", "no token"),
        ("undo", "no edit"),
        ("compare", "nothing to compare"),
    ],
)
def test_a_wrong_edit_is_refused(trees, line, complaint):
    with pytest.raises(CommandError, match=complaint):
        trees.execute(line)
    assert trees.timeline is trees.original and not trees.unsaved
