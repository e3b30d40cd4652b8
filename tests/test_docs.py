"""The manual says what the program does: its tables, links and examples."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from microgpt_tui.canvas.canvas import Canvas, CellGrid
from microgpt_tui.canvas.theme import Theme
from microgpt_tui.engine.debugger.command import COMMANDS
from microgpt_tui.screen.background import at_once
from microgpt_tui.widgets.scene import Scene

from .support import TREES, run_cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_tables_of_keys_and_commands_are_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_keys.py"))
    assert maker["PAGE"].read_text("utf-8").partition(maker["MARK"])[2] == maker["tables"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def shell_examples(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    calls = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("microgpt-tui ")
    ]
    return [call for call in calls if "makemore" not in call]  # that one needs the network


@pytest.mark.parametrize("page", list(filter(shell_examples, PAGES)), ids=lambda page: page.name)
def test_shell_examples_run(page, tmp_path):
    (tmp_path / "towns.txt").write_bytes(TREES.read_bytes())
    for call in shell_examples(page):
        done = run_cli(*call, cwd=tmp_path)
        assert done.returncode == 0 or "needs a terminal" in done.stderr, (call, done.stderr)


def test_the_panel_and_the_command_to_copy_work(trees):
    names = {}
    try:
        for block in blocks(ROOT / "docs" / "architecture.md", "python"):
            exec(block, names)
        assert trees.execute("size").data["nodes"] == len(trees.moment.episode.graph)
    finally:
        COMMANDS.pop("size", None)
    grid = CellGrid(20, 3, Theme())
    names["OperationPanel"]().paint(Canvas(grid), Scene.of(trees, at_once))
    assert "add" in grid.text
