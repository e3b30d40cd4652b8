"""The sessions in docs/experiments.md, run on the built-in names."""

import re
from contextlib import closing

import pytest

from microgpt_tui.engine.data.loading import load_dataset
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.model.settings import Settings
from microgpt_tui.engine.run.builtin import BuiltinRun
from microgpt_tui.engine.run.job import Job

from ...test_docs import ROOT, blocks

SESSIONS = blocks(ROOT / "docs" / "experiments.md", "text")


def test_there_are_sessions():
    assert SESSIONS and all(session.startswith(": ") for session in SESSIONS)


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.splitlines()[0])
def test_a_session_prints_what_the_manual_shows(session):
    """The manual leaves out what a move prints, and ends a long result with an ellipsis."""
    with closing(Debugger(BuiltinRun(Job(load_dataset(), Settings())))) as debugger:
        for exchange in re.split(r"^: ", session, flags=re.MULTILINE)[1:]:
            command, *shown = exchange.splitlines()
            printed = debugger.execute(command).text.splitlines()
            if shown[-1:] == ["…"]:
                printed[len(shown) - 1 :] = ["…"]
            assert command.startswith("goto") or printed == shown
