"""Compiled replay against the plain scalar model, on settings that no recording has."""

import numpy as np
import pytest
from hypothesis import given

from microgpt_tui.engine.compile.kernels.adam import update
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.errors import Interrupted
from microgpt_tui.engine.model import gpt
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.engine.model.value import Value, add_up, operands_first

from ...support import flat, plain_start, small_run, small_runs


def assert_replays(run):
    job, settings = run.job, run.job.settings
    docs, state_dict, rng = plain_start(job)
    losses = list(gpt.train(docs, state_dict, settings))
    samples = [
        gpt.sample(job.vocabulary.bos, settings.temperature, rng, state_dict, settings)
        for _ in range(settings.num_samples)
    ]
    assert run.samples() == [job.vocabulary.decode(tokens) for tokens in samples]
    assert run.losses.tolist() == losses
    weights = [p.data for p in flat(state_dict)]
    assert run.trainer.final.numbers[0].tolist() == weights
    assert run.episode(settings.num_steps - 1).update.data.tolist() == weights


@given(small_runs())
def test_replay_equals_the_plain_model(run):
    assert_replays(run)


def test_wide_rows_and_samples_longer_than_the_first_tape():
    run = small_run(["a" * 39], n_embd=10, block_size=40, learning_rate=0.05, temperature=0.2)
    assert_replays(run)
    assert max(map(len, run.samples())) > 32


@given(small_runs())
def test_every_backward_step_is_the_plain_models(run):
    docs, state_dict, _ = plain_start(run.job)
    loss = gpt.forward(docs[0], state_dict, run.job.settings)
    loss.backward()
    theirs = [node for node in reversed(operands_first(loss)) if node.operands]
    episode = run.episode(0)
    graph, order = episode.graph, episode.backward.order
    assert graph.data[order].tolist() == [node.data for node in theirs]
    assert episode.backward.grad[order].tolist() == [node.grad for node in theirs]
    ours = [tuple(graph.local[graph.edges(node)]) for node in order]
    assert ours == [node.local_grads for node in theirs]


def test_adam_has_pythons_bits_at_every_size():
    rng, count = np.random.default_rng(0), 200_000
    data, grad, m = rng.normal(size=(3, count)) * 10.0 ** rng.uniform(-90, 40, count)
    v, settings = np.abs(m * grad) * rng.integers(0, 2, count), Settings()
    numbers = zip(data.tolist(), grad.tolist(), m.tolist(), v.tolist())
    expected = [gpt.adam(*four, 7, settings)[:3] for four in numbers]
    assert update(data, grad, m, v, 7, settings, np.empty(count, np.uint32))
    assert list(zip(data.tolist(), m.tolist(), v.tolist())) == expected


def test_depth_needs_no_recursion():
    x = Value(1.0)
    add_up([x] * 20_000).backward()
    assert x.grad == 20_000
    deep = small_run(n_layer=6, n_embd=32, num_steps=1)
    assert deep.episode(0).update.data.tolist() == deep.trainer.state(1).numbers[0].tolist()


def test_checkpoints_stay_few_however_long_the_run():
    run = small_run(num_steps=20_000)
    run.samples()
    assert len(run.trainer._checkpoints) <= 257
    assert run.episode(12_345).graph.data[-1] == run.losses[12_345]


def test_an_interrupted_jump_changes_nothing():
    def impatient(what, done, total):
        if done > 100:
            raise Interrupted

    debugger = Debugger(small_run(num_steps=2000))
    with pytest.raises(Interrupted):
        debugger.execute("goto 2000", impatient)
    assert debugger.moment.key == (0, 0, 1)
    assert debugger.timeline.samples() == small_run(num_steps=2000).samples()


def test_background_training_gives_the_same_run():
    run, alone = small_run(num_steps=3000), small_run(num_steps=3000)
    run.start()
    for index in 2500, 7, 2999:
        assert run.episode(index).graph.data[-1] == alone.episode(index).graph.data[-1]
    run.close()


def test_mid_run_samples_leave_the_runs_own_alone():
    debugger = Debugger(small_run(num_samples=8))
    debugger.execute("samples 5")
    assert debugger.execute("prompt ab").data["completion"].startswith("ab")
    debugger.execute("prompt")
    assert debugger.moment.key == (0, 0, 1)
    assert debugger.timeline.samples() == small_run(num_samples=8).samples()


def test_a_large_model_opens_on_a_tape_for_its_first_document(monkeypatch, tmp_path):
    monkeypatch.setattr("microgpt_tui.engine.run.job.QUICK_TRACE", 0)
    monkeypatch.setattr("microgpt_tui.engine.disk_cache.ROOT", tmp_path)
    run = small_run(("a", "b", "c", "abcabc"), block_size=7, seed=0)
    early = run.episode(0)
    assert early.tape.positions == 2
    assert_replays(run)
    late = run.edited(()).episode(0)
    assert late.tape.positions == 7
    assert early.graph.data.tolist() == late.graph.data.tolist()
    assert early.backward.order.tolist() == late.backward.order.tolist()
    assert [*map(early.site, range(len(early.graph)))] == [*map(late.site, range(len(late.graph)))]
