"""Experiments need nothing of a run but its interface, and none of its counts in advance."""

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.recording.timeline import Run

from ...support import small_run


class Unplanned:
    """The built-in run, showing only what a script's would."""

    settings = num_iterations = num_samples = temperature = None

    def __init__(self, inner):
        self._inner, self.run = inner, self

    def edited(self, edits):
        return Unplanned(self._inner.edited(edits))

    def __getattr__(self, name):
        assert hasattr(Run, name) or name == "title", name
        return getattr(self._inner, name)


def test_experiments_give_the_same_on_a_run_with_no_plan():
    ours, theirs = Debugger(Unplanned(small_run())), Debugger(small_run())
    for line in [
        "goto 2 forward end",
        "set logits[0] = 9",
        "ablate head 0 1",
        "force c",
        "goto 3 adam 9",
        "set wte[0][0] = 2",
        "edits",
        "compare",
        "samples 3",
        "temperature 0.9",
        "prompt ab",
        "goto sample 2",
        "force b",
        "undo",
        "undo",
        "break if loss > 1",
        "reverse-continue",
    ]:
        assert ours.execute(line) == theirs.execute(line), line
    assert len(ours.edits) == 3
    assert ours.execute("temperature").data == {"temperature": None}
