"""A small run whose data lies in the test's own folder."""

import pytest

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.start import new_run

from .support import DOCS, SMALL


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("\n".join(DOCS), "utf-8")
    return Debugger(new_run("words.txt", **SMALL))
