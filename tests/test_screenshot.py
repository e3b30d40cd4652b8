"""Figures with no screen."""

import io
import shutil
import subprocess
from contextlib import closing
from xml.etree import ElementTree

import pytest

from microgpt_tui import CommandError, open_run
from microgpt_tui.canvas.canvas import Canvas, CellGrid
from microgpt_tui.canvas.svg import HIGH, WIDE, grid_svg
from microgpt_tui.canvas.theme import Theme
from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.text import exact
from microgpt_tui.views import VIEWS, make_view

from .screen.driver import Screen
from .support import TREES, small_run


@pytest.fixture
def session():
    with open_run(TREES, n_embd=4, n_head=2, num_steps=6, num_samples=2) as session:
        session.goto(3, "backward", "end")
        yield session


def words(svg):
    return " ".join(" ".join(ElementTree.fromstring(svg).itertext()).split())


def cells(svg):
    *_, width, height = map(float, ElementTree.fromstring(svg).get("viewBox").split())
    return round(width / WIDE), round(height / HIGH)


def test_view_and_inspect_choose_the_picture(session):
    assert "Ledger of" not in words(session.svg())
    assert "Ledger of" in words(session.view("ledger").svg())
    picture = words(session.inspect("wpe[1][2]").svg("panel"))
    assert "wpe[1][2]" in picture and exact(session.value("wpe[1][2]")) in picture
    assert session.execute("view 7 predictions")["panel"] == "predictions"


def test_help_lists_only_what_works_with_no_screen(session):
    listed = {usage.split()[0] for usage in session.execute("help")["commands"]}
    assert {"step", "view", "inspect"} <= listed and "tour" not in listed
    assert list(session.execute("help inspect")["commands"]) == ["inspect EXPR"]


def test_a_part_a_size_and_a_theme(session):
    session.view("loss", "predictions")
    screen, view, panel = (session.svg(part, (130, 40)) for part in ("screen", "view", "panel"))
    assert {cells(screen), cells(view), cells(panel)} == {(130, 40)}
    assert ["q quit" in words(each) for each in (screen, view, panel)] == [True, False, False]
    assert ["Worst" in words(each) for each in (screen, view, panel)] == [True, True, False]
    assert "#fbfaf7" in session.svg(theme="light") and "#fbfaf7" not in session.svg()


def test_a_command_that_answers_in_a_picture_opens_it(session):
    session.execute("plot norm(wpe)")
    assert "norm(wpe)" in words(session.svg("panel"))
    session.execute("attribute k")
    assert "Why k" in words(session.svg("panel"))


@pytest.mark.parametrize("view", VIEWS)
def test_every_panel_can_be_drawn_alone_or_says_that_it_is_not_there(session, view):
    for panel in make_view(view).named:
        try:
            session.view(view, panel)
        except CommandError as error:
            assert f"no panel '{panel}'" in str(error)
        else:
            assert session.execute("mark here") and words(session.svg("panel", (60, 8)))


@pytest.mark.parametrize(
    "wrong",
    [
        lambda session: session.view("ledgre"),
        lambda session: session.view("loss", "curv"),
        lambda session: session.inspect("nothing"),
        lambda session: session.svg("window"),
        lambda session: session.svg(size=(10**6, 10**6)),
        lambda session: session.svg(theme="pink"),
    ],
)
def test_a_wrong_request_changes_nothing(session, wrong):
    before = session.view("graph").svg()
    with pytest.raises(CommandError):
        wrong(session)
    assert session.svg() == before


def test_a_notebook_shows_the_picture(session):
    assert "iteration 3" in words(session.view("attention")._repr_svg_())


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="rsvg-convert is not installed")
def test_a_renderer_puts_ink_in_the_cells_that_have_text():
    image = pytest.importorskip("PIL.Image")
    grid = CellGrid(40, 1, Theme(light=True))
    Canvas(grid).put(0, 0, "a   <b> &   木木  ⣿⣿⣿⣿⣿⣿⣿⣿   x" + " " * 5 + "z")
    png = subprocess.check_output(["rsvg-convert"], input=grid_svg(grid, "<\x1b>").encode())
    drawn = image.open(io.BytesIO(png)).convert("L")
    for x, char in enumerate(grid.chars[0]):
        darkest, _ = drawn.crop((x * WIDE + 3, 0, (x + 1) * WIDE - 3, HIGH)).getextrema()
        assert not char or (darkest < 200) == (char != " "), x


def test_the_app_exports_the_panel_that_is_focused(folder):
    screen = Screen(Debugger(small_run()), (80, 24))
    with closing(screen.controller):
        screen.run("goto 2 backward end").press("5 v T").run("export a.svg panel", "export b.svg")
    panel, whole = ((folder / name).read_text("utf-8") for name in ("a.svg", "b.svg"))
    assert (cells(panel), cells(whole)) == ((100, 24), (80, 24))
    assert "the gradients" in words(panel) and "#fbfaf7" in panel
