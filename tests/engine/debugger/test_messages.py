"""The debugger says only what the recording bears out."""

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.debugger.location import goto_command
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.engine.recording.parameters import Parameters

from ...support import small_run


def after(*lines, run=None):
    debugger = Debugger(run or small_run())
    return debugger, [debugger.execute(line) for line in lines][-1]


@pytest.mark.parametrize("picked", ["loss", "wte[2][1]"])
@pytest.mark.parametrize("move", ["goto 3 adam 5", "until goto 3 adam 5"])
def test_why_forgets_what_was_picked_in_another_iteration(picked, move):
    _, why = after("goto 2 backward end", f"print {picked}", move, "why")
    assert why.data["name"] == "wte['b'][0]"


def test_why_keeps_what_was_picked_in_this_iteration():
    _, why = after("goto 2 forward end", "print loss", "goto 2 backward 9", "why")
    assert why.data["name"] == "loss"


def test_a_node_is_not_picked_again_on_coming_back():
    debugger, _ = after("goto 2 forward end", "print loss", "goto 3", "goto 2")
    assert debugger.selected is None


def test_why_on_a_draw_explains_the_draw():
    debugger, why = after("goto sample 1 40", "print x[0]", "position", "why")
    assert why.text == debugger.execute("explain").text and why.data["name"] == "draw"
    debugger.execute("print probs[0]")
    assert debugger.execute("why").data["name"] == "probs['a']"


@pytest.mark.parametrize("move", ["iteration", "phase", "continue", "reverse-iteration", "C"])
def test_a_prompts_edge_is_not_the_runs(move):
    _, result = after("goto 2", "prompt a", move)
    assert "of your prompt" in result.text and "of the run" not in result.text
    assert "the weights at iteration 2" in result.text


@pytest.mark.parametrize("place", ["3 backward 2", "sample 1", "start", "end"])
@pytest.mark.parametrize("verb", ["goto", "until goto"])
def test_goto_leaves_a_prompt(verb, place):
    debugger, result = after("goto 2", "prompt a", f"{verb} {place}")
    assert debugger.timeline is debugger.run
    assert result.data == after(f"goto {place}")[1].data


def test_a_wrong_goto_stays_in_the_prompt_and_its_own_events_can_be_reached():
    debugger, _ = after("prompt a")
    with pytest.raises(CommandError, match="from 1 to 4"):
        debugger.execute("goto 500")
    wanted = debugger.moment.at(7)
    debugger.execute(goto_command(wanted))
    assert debugger.moment == wanted and debugger.timeline.prompt == "a"


@pytest.mark.parametrize(
    ("place", "text", "coming"),
    [
        ("1", "loss", True),
        ("1", "attention[0][0][1][0]", True),
        ("1", "sum(probs)", True),
        ("1", "wte[0][0].grad", True),
        ("1", "temperature", False),
        ("1", "text", False),
        ("1 adam", "position", False),
        ("sample 1", "loss", False),
        ("sample 1", "wte[0][0].grad", False),
        ("sample 1", "m_hat", False),
    ],
)
def test_only_what_is_coming_is_not_computed_yet(place, text, coming):
    _, result = after(f"goto {place}", f"print {text}")
    assert result.data["value"] is None
    assert ("not computed yet" in result.text) == coming


def test_what_was_never_found_is_said_to_be_so():
    debugger, _ = after("goto 1 backward end")
    debugger.moment.episode.anatomy.attention = None
    assert "found no attention" in debugger.execute("print attention[0][0]").text


@pytest.fixture
def spelled():
    debugger = Debugger(small_run())
    episode = debugger.moment.episode
    names = ["net.rows[0].w", "net.rows[1].w", "layers[1]['wq']", "odd name"]
    shapes = dict.fromkeys(names, (2,)) | {"rest": (episode.parameters.count - 8,)}
    episode.parameters = Parameters(shapes)
    return debugger


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("net.rows[0].w[1]", 1),
        ("net . rows[ 3 - 2 ].w[0].data", 2),
        ('layers[1]["wq"][1]', 5),
        ("state_dict['odd name'][0]", 6),
    ],
)
def test_a_weight_is_spelled_as_the_script_spells_it(spelled, text, node):
    assert spelled.execute(f"print {text}").data["value"] == spelled.moment.value(node)
    assert spelled.selected == node


@pytest.mark.parametrize("text", ["net", "net.rows[7].w", "net.row[0].w", "net.rows[0].b"])
def test_a_wrong_spelling_is_given_a_right_one(spelled, text):
    with pytest.raises(CommandError, match=r"did you mean net\.rows\[\d\]\.w"):
        spelled.execute(f"print {text}")
