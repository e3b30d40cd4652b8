from contextlib import ExitStack, closing

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.scripts.run import ScriptRun


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory, for a script and its input.txt."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def debug(folder):
    """Opens a debugger on a script, and ends the script when the test does."""
    with ExitStack() as stack:
        yield lambda script, *arguments, **options: Debugger(
            stack.enter_context(closing(ScriptRun(str(script), arguments, **options)))
        )
