"""Keys, the header and questions, with no terminal."""

from threading import Event

import pytest

from microgpt_tui.canvas.theme import Theme
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.screen.controller import Controller
from microgpt_tui.screen.host import ScreenHost
from microgpt_tui.views import VIEWS

from ..support import assert_recorded, recording, small_run
from .driver import Screen

SGD = """
class Value:
    def __init__(self, data, children=(), local=()):
        self.data, self.grad, self.children, self.local = data, 0.0, children, local
    def __add__(self, other): return Value(self.data + other.data, (self, other), (1.0, 1.0))
    def __mul__(self, other):
        return Value(self.data * other.data, (self, other), (other.data, self.data))
    def backward(self):
        self.grad, waiting = 1.0, [self]
        for node in waiting:
            for child, local in zip(node.children, node.local):
                child.grad += local * node.grad
            waiting += node.children
params = [Value(1.0), Value(2.0)]
for step in range(4):
    loss = params[0] * params[0] + params[1] * params[1]
    loss.backward()
    for p in params:
        p.data -= 0.1 * p.grad
        p.grad = 0.0
"""


@pytest.fixture
def screen():
    screen = Screen(Debugger(small_run()))
    yield screen
    screen.controller.close()


def test_copies_are_exact_and_python_can_read_them(trees):
    screen = Screen(trees).run("inspect wpe[0][0]").press("G")
    assert screen.clipboard is None and "nothing was copied" in screen.text
    screen.run("goto 1 backward end")
    for column, grad in enumerate(
        recording("trees-default-shape")["iterations"]["1"]["grads"]["wpe"][0]
    ):
        assert_recorded(float(screen.run(f"inspect wpe[0][{column}]").press("G").clipboard), grad)
    screen.run("inspect loss").press("Y")
    assert_recorded(float(screen.clipboard), recording("trees-default-shape")["losses"][0])


@pytest.mark.parametrize(
    ("place", "weights"),
    [
        ("1 backward", "the starting weights"),
        ("3", "weights after iteration 2"),
        ("3 adam 5", "weights partway through update 3"),
        ("3 adam end", "weights after iteration 3"),
        ("sample 1", "weights after iteration 4"),
    ],
)
@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_a_prompts_header_says_whose_weights_it_uses(screen, size, place, weights):
    screen.size = size
    assert f"your prompt on {weights}" in screen.run(f"goto {place}", "prompt a").lines[0]


def test_the_header_says_adam_only_of_adam(screen, debug, folder):
    assert "ADAM" in screen.run("goto 2 adam").lines[0]
    (folder / "sgd.py").write_text(SGD)
    assert "UPDATE" in Screen(debug("sgd.py")).run("goto 2 adam").lines[0]


def test_y_on_a_draw_splits_its_logit(screen):
    screen.run("inspect wte[0][0]", "goto sample 1 end").press("y")
    assert "logit of BOS" in screen.text and "layer 0 head 1" in screen.text


@pytest.mark.parametrize(
    ("first", "second"),
    [("goto 2 end", "goto 3 end"), ("prompt a", "prompt b"), ("prompt a", "prompt")],
)
def test_a_selection_ends_with_its_episode(screen, first, second):
    screen.run(first, "inspect logits[0]")
    assert screen.controller.scene.selected is not None
    assert screen.run(second).press("backspace").controller.scene.selected is None


@pytest.mark.parametrize(
    ("place", "iteration"), [("3", 2), ("3 adam end", 3), ("3 adam 1", 2), ("sample 1", 4)]
)
def test_m_goes_to_the_update_that_made_a_weight(screen, place, iteration):
    before = screen.run(f"goto {place}", "inspect wpe[1][2]").picked[0]
    moment = screen.press("m").debugger.moment
    assert (moment.episode.number, moment.phase) == (iteration, "adam")
    assert (moment.node, moment.value(moment.node)) == (screen.controller.scene.selected, before)


def test_the_list_of_breakpoints(screen):
    screen.run("break backward", "break adam").press("B down space")
    assert [point.enabled for point in screen.debugger.breakpoints] == [True, False]
    screen.press("up x B")
    assert [point.number for point in screen.debugger.breakpoints] == [2]
    assert not screen.controller.popup


def test_waiting_commands_run_only_after_a_yes(screen, folder):
    (folder / "taken.csv").write_text("mine")
    for key, number in ("n", 1), ("y", 3):
        screen.controller.queue.patience = 0
        screen.controller.start(lambda _: screen.debugger, ["export taken.csv", "goto 3"])
        assert "y yes" in screen.settle().text
        assert screen.press(key).debugger.moment.episode.number == number
        assert ((folder / "taken.csv").read_text() == "mine") == (key == "n")


def test_a_notice_is_shown_once(screen):
    for command in "step", "print 1":
        screen.debugger.run.notice = "Hear this"
        assert "Hear this" in screen.run(command).text
        assert "Hear this" not in screen.run(command).text


def test_at_80_columns_every_view_leaves_room_for_the_grain(trees):
    screen = Screen(trees, (80, 24))
    for digit in "0123456789":
        assert screen.press(digit).lines[1].partition("Data")[2].endswith("  scalar")


def test_no_key_fails_before_the_run_has_opened():
    for view in VIEWS:
        controller = Controller(ScreenHost(), "", Theme())
        controller.view_name = view
        for key in controller.keys:
            controller.do(key)
            controller.draw(80, 24)
            if controller.popup:
                assert controller.popup.lines(70)
            controller.popup = controller.prompt = None
        controller.close()
        assert "Starting…" in controller.draw(80, 24).text


def test_a_second_ctrl_c_quits_though_a_panels_work_is_slow_to_stop(trees):
    screen, compiled = Screen(trees), Event()
    screen.controller.background("slow", 0, lambda progress: compiled.wait(30))
    screen.controller.press("ctrl+c")
    assert not screen.left
    screen.controller.press("ctrl+c")
    compiled.set()
    assert screen.left
