"""A weight's history against the plain scalar model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.analysis import history as module
from microgpt_tui.engine.analysis.history import history
from microgpt_tui.engine.analysis.influence import movement
from microgpt_tui.engine.recording.edits import SetNode, SetWeight

from ...support import small_run, small_runs
from .plain import Changes, PlainRun


@given(small_runs(), st.data())
def test_history_is_the_plain_models(run, data):
    count, last = run.job.parameters.count, run.num_iterations - 1
    param, changes = data.draw(st.integers(0, count - 1)), Changes()
    changes.nodes[0][count], changes.weights[last][param] = 0.5, 0.25
    found = history(run.edited([SetNode(0, count, 0.5), SetWeight(last, param, 0.25)]), param)
    plain = PlainRun(run.job, changes).run()
    assert found.iterations.tolist() == list(range(1, last + 2))
    series = found.data, found.grad, found.m, found.v
    for ours, theirs in zip(series, (plain.weights, plain.grads, plain.m, plain.v)):
        assert ours.tolist() == [row[param] for row in theirs]


def test_a_long_history_is_thinned(monkeypatch):
    run = small_run(num_steps=25)
    whole = history(run, 3)
    monkeypatch.setattr(module, "MOST_POINTS", 10)
    assert history(run, 3).data.tolist() == whole.data[::3].tolist()


def test_each_documents_share_is_what_its_gradients_alone_add_through_m():
    run, param = small_run(["ab", "bca", "c", "ab"], num_steps=18), 1
    settings, plain = run.job.settings, PlainRun(run.job, Changes()).run()
    shares = dict.fromkeys(run.job.docs, 0.0)
    for doc in shares:
        m = 0.0
        for step in range(settings.num_steps):
            grad = plain.grads[step][param] * (run.job.doc(step) == doc)
            m = settings.beta1 * m + (1 - settings.beta1) * grad
            m_hat = m / (1 - settings.beta1 ** (step + 1))
            v_hat = plain.v[step][param] / (1 - settings.beta2 ** (step + 1))
            lr_t = settings.learning_rate * (1 - step / settings.num_steps)
            shares[doc] -= lr_t * m_hat / (v_hat**0.5 + settings.eps_adam)
    found = movement(run, param, settings.num_steps, 5)
    assert {share.doc: share.moved for share in found.largest} == pytest.approx(
        {doc: moved for doc, moved in shares.items() if moved}
    )
    assert np.all(np.diff([abs(share.moved) for share in found.largest]) <= 0)
    run.trainer.reach(settings.num_steps)
    assert found.total == pytest.approx(run.trainer.final.numbers[0, param] - plain.weights[0][1])
