"""Every number against the recordings of the original program."""

import numpy as np

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.model import gpt

from ...support import assert_hash, assert_recorded, flat, plain_start, recorded_run, recording


def test_whole_run(each_recording):
    run = recorded_run(each_recording)
    assert run.samples() == each_recording["samples"]
    assert_recorded(run.losses, each_recording["losses"])
    assert_hash(run.trainer.final.numbers[0], each_recording["params_sha256"])
    assert run.job.vocabulary.chars == each_recording["vocab"]
    assert run.job.parameters.count == each_recording["num_params"]


def test_iterations_in_detail(each_recording):
    debugger = Debugger(recorded_run(each_recording))
    for number, expected in each_recording["iterations"].items():
        debugger.execute(f"goto {number} backward end")
        moment = debugger.moment
        episode, anatomy = moment.episode, moment.episode.anatomy
        assert episode.doc == expected["document"]
        assert episode.phases == expected["events"]
        assert_recorded(moment.loss, expected["loss"])
        assert_recorded(moment.data(anatomy.position_losses), expected["position_losses"])
        assert_recorded(moment.data(anatomy.keys), expected["keys"])
        assert_recorded(moment.data(anatomy.values), expected["values"])
        assert_recorded(moment.data(anatomy.probs[-1]), expected["last_position_probs"])
        weights = [w for layer in expected["attention"] for h in layer for row in h for w in row]
        assert_recorded(moment.data(anatomy.attention[anatomy.attention >= 0]), weights)
        for name, grads in expected.get("grads", {}).items():
            assert_recorded(moment.grad_values(episode.parameters[name]), grads)
        assert_hash(moment.grad_values(np.arange(len(moment.weights))), expected["grads_sha256"])

        debugger.execute(f"goto {number} adam end")
        moment, after = debugger.moment, expected["after_adam"]
        assert episode.update.working(0)["lr_t"] == after["lr"]
        assert_recorded(moment.data(episode.parameters["lm_head"][0]), after["lm_head_row_0"])
        assert_hash(moment.weights, after["params_sha256"])
        assert_hash(moment.moments.m, after["m_sha256"])
        assert_hash(moment.moments.v, after["v_sha256"])


def test_stepped_samples_spell_the_recorded_ones(each_recording):
    debugger = Debugger(recorded_run(each_recording))
    for number, text in enumerate(each_recording["samples"], 1):
        debugger.execute(f"goto sample {number} end")
        assert debugger.moment.text == text


def test_the_plain_model_gives_the_recording_too():
    expected = recording("trees-two-layers")
    job = recorded_run(expected).job
    docs, state_dict, rng = plain_start(job)
    assert_recorded(list(gpt.train(docs, state_dict, job.settings)), expected["losses"])
    assert_hash([p.data for p in flat(state_dict)], expected["params_sha256"])
    for text in expected["samples"][:5]:
        drawn = gpt.sample(
            job.vocabulary.bos, job.settings.temperature, rng, state_dict, job.settings
        )
        assert job.vocabulary.decode(drawn) == text
