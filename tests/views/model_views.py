"""What the tests of the attention, cache and weights views share."""

from contextlib import closing, contextmanager

from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger

from ..engine.capture import corpus
from ..screen.driver import Screen
from ..support import recorded_run, recording

RECORDING = recording("trees-two-layers")
FIRST, SECOND = RECORDING["iterations"]["1"], RECORDING["iterations"]["2"]
SCORES = "[sum(q[j] * key[j] for j in own) / head_dim ** 0.5 for key in keys[li]]"
ROPE_AFTER_CACHE = {
    "def gpt(": """def turned(x, own, angle):
    a, b, c, s = x[own[0]], x[own[1]], math.cos(angle), math.sin(angle)
    return [a * c + b * -s, a * s + b * c]

def gpt(""",
    "attn_logits = " + SCORES: """q_h = turned(q, own, pos_id)
            k_h = [turned(key, own, t) for t, key in enumerate(keys[li])]
            attn_logits = [sum(a * b for a, b in zip(q_h, k)) / head_dim ** 0.5 for k in k_h]""",
}


def recorded(view, *commands, size=(160, 48)):
    return Screen(Debugger(recorded_run(RECORDING)), size).run(*commands, f"view {view}")


def picked_at(screen, row, column):
    """(data, gradient) of a cell of the focused panel."""
    screen.controller.panel.pick(row, column)
    return screen.settle().picked


def panel_text(screen, panel):
    x, y, width, height = dict(screen.controller.layout)[panel]
    return "\n".join(
        "".join(row[x : x + width]) for row in screen.controller.grid.chars[y:][:height]
    )


@contextmanager
def scripted(script, view):
    with closing(ScriptRun(str(script))) as run:
        yield Screen(Debugger(run)).run(f"view {view}")


def script_without_a_model(folder):
    script = folder / "tiny.py"
    body = "\na, b = Value(2.0), Value(3.0)\nloss = a * b + a\nloss.backward()\n"
    script.write_text(corpus.IMPORTS + corpus.value_class("tuples") + body, "utf-8")
    return script
