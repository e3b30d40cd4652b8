"""What panels may see and import."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import microgpt_tui
from microgpt_tui.canvas.canvas import Canvas, CellGrid
from microgpt_tui.canvas.theme import Theme
from microgpt_tui.widgets.panel import Panel
from microgpt_tui.widgets.scene import Scene


def test_a_scene_holds_still_while_the_debugger_goes_on(trees):
    trees.execute("break softmax")
    scene, start = Scene.of(trees, later=None), trees.moment
    for command in "continue", "temperature 2", "set wte[0][0] = 1", "delete 1":
        trees.execute(command)
    assert (scene.moment, scene.run.edits) == (start, ())
    assert scene.temperature == scene.original.temperature != 2
    assert [point.hits for point in scene.breakpoints] == [0]


def test_a_muted_panel_drops_its_hints_and_keeps_its_note():
    class Hinted(Panel):
        def draw(self, canvas, scene):
            self.note = "enter is a word here"
            self.hint("esc", "lets go")

    def border(muted):
        panel, grid = Hinted(), CellGrid(60, 3, Theme())
        panel.muted = muted
        panel.paint(Canvas(grid), None)
        return grid.text.split("\n")[2].strip("╰─╯ ")

    assert border(False) == "enter is a word here · esc lets go"
    assert border(True) == "enter is a word here"


def test_panels_import_neither_the_screen_nor_a_kind_of_run():
    root = Path(microgpt_tui.__file__).parent
    banned = "screen", "app", "engine.run", "engine.compile", "engine.capture"
    for file in [*root.glob("views/**/*.py"), *root.glob("widgets/*.py")]:
        package = ".".join(file.parent.relative_to(root.parent).parts)
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package) + "."
                assert not module.startswith(tuple(f"microgpt_tui.{b}." for b in banned)), file
