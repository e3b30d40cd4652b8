"""The laws hold, and are seen to break, in scripts that look nothing like microgpt."""

import pytest

from microgpt_tui.engine.check.check import check

from ..capture.corpus import line_of
from . import scripts


@pytest.mark.parametrize("name", scripts.SOUND)
def test_a_sound_script_is_clean(folder, name):
    verdict = check(scripts.write(folder, *scripts.SOUND[name]))
    assert (verdict.findings, verdict.status) == ([], 0)
    assert ("the targets" in verdict.checked) == (name not in scripts.TARGETS_UNKNOWN)


@pytest.mark.parametrize("name", scripts.MISTAKES)
def test_a_mistake_is_named_by_its_cause_and_line(folder, name):
    model, edits, kind, text = scripts.MISTAKES[name]
    script = scripts.write(folder, model, edits)
    [found] = [one for one in check(script).findings if one.kind != "crash"]
    assert (found.kind, found.severity, found.line) == (kind, "error", line_of(script, text))
