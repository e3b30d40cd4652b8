import pytest

from microgpt_tui.tour import scripts


@pytest.fixture(autouse=True)
def short_scripts_in_english(monkeypatch):
    monkeypatch.setattr(scripts, "ITERATIONS", 4)
    monkeypatch.setenv("LANGUAGE", "en")
