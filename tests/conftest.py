"""Fixtures and settings for every test."""

from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger

from .support import recorded_run, recording

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=1000
)
settings.load_profile("quick")


@pytest.fixture(params=["trees-default-shape", "trees-two-layers", "names-default"])
def each_recording(request):
    return recording(request.param)


@pytest.fixture
def trees():
    """A debugger at the start of the trees-default-shape recording's run."""
    return Debugger(recorded_run(recording("trees-default-shape")))


@pytest.fixture
def names():
    """A debugger at the start of the original's run. Skips without the makemore names."""
    return Debugger(recorded_run(recording("names-default")))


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
