"""Fixtures and settings for every test."""

import pytest
from hypothesis import HealthCheck, settings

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
