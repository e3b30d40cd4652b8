import re

import numpy as np
import pytest
from rich.cells import cell_len

from microgpt_tui.engine.debugger.debugger import Debugger

from ..screen.driver import Screen
from ..support import TREES, assert_recorded, recording, small_run

RECORDED = recording("trees-default-shape")
DOCS = TREES.read_text("utf-8").splitlines()
ODD = "a[/]b", "[BOS]", "a\tb", "\x1b[31m", "🙂x", "q\u0301", "木林 森", "x" * 30


def search(screen, text):
    return screen.press(f"/ {' '.join(text)} enter")


def test_documents_are_in_training_order_and_lead_to_their_iterations(trees):
    screen = Screen(trees).press("9")
    first, second = (RECORDED["iterations"][n]["document"] for n in "12")
    assert f"1 ▸{first}" in screen.text and f"2  {second}" in screen.text
    assert screen.press("down enter").debugger.moment.episode.doc == second
    screen.run("goto 80").press("escape")
    assert f"80 ▸{RECORDED['iterations']['80']['document']}" in screen.text


def test_a_document_lists_every_iteration_that_trains_on_it(trees):
    screen = Screen(trees).press("9 down tab tab tab right enter")
    assert trees.moment.episode.number == 62
    ids = "".join(f"{token:4}" for token in RECORDED["iterations"]["2"]["tokens"][:12])
    assert ids in screen.text


def test_search_narrows_the_list_as_it_is_typed(trees):
    screen = Screen(trees, (120, 36)).press("9 / a r")
    assert f"{sum('ar' in doc for doc in DOCS)} with “ar”" in screen.text
    assert "ar" in screen.press("enter enter").debugger.moment.episode.doc
    assert "No document matches" in search(screen, "[/]").text
    assert "No document matches" not in screen.press("escape").text


def test_capitals_count_only_if_the_search_has_some():
    screen = Screen(Debugger(small_run(["Ab", "ab", "c"]))).press("9")
    assert "2 with" in search(screen, "a").text and "1 with" in search(screen, "A").text


def test_the_original_finds_juanluis_and_says_who_is_never_trained_on(names):
    screen = search(Screen(names).press("9"), "juanluis").press("enter")
    assert (names.moment.episode.doc, names.moment.episode.number) == ("juanluis", 5)
    assert "The run ends before document" in search(screen, "ann").press("enter").text


def test_sorting_by_loss_puts_the_worst_iteration_first(trees):
    screen = Screen(trees, (80, 24)).run("goto end").press("9 x enter")
    assert trees.moment.episode.index == np.argmax(RECORDED["losses"])
    assert_recorded(screen.run("phase").debugger.moment.loss, max(RECORDED["losses"]))
    assert "of 60" in screen.text


def test_the_vocabulary_has_the_recorded_ids_and_true_counts(trees):
    screen = Screen(trees).press("9 tab home")
    for token, char in enumerate(RECORDED["vocab"]):
        assert f"token {token}  {char.replace(' ', '␣')}  U+{ord(char):04X}" in screen.text
        assert f" {''.join(DOCS).count(char)} use" in screen.lines[-3]
        screen.press("down")
    assert f"{sum('木' in doc for doc in DOCS)} with “木”" in screen.press("up enter").text


def test_the_documents_that_block_size_cuts_are_counted_and_listed():
    screen = Screen(Debugger(small_run(["abc", "abca", "abcabc", "a"]))).press("9")
    assert "block_size 4 cuts 2 documents short" in screen.text
    screen.press("tab tab end enter")
    assert "2 of 4 to 6 characters" in screen.text and "abca¦bc" in screen.text


@pytest.mark.parametrize("size", [(60, 18), (80, 24), (200, 60)])
@pytest.mark.parametrize("view", "6789")
def test_odd_documents_stay_text_in_every_phase(view, size):
    screen = Screen(Debugger(small_run(ODD, block_size=8, num_steps=8)), size, "none").press(view)
    for command in "goto 2 backward 9", "goto 4 adam 5", "prompt [/]", "prompt", "goto end":
        screen.run(command)
        for _ in range(5):
            assert "\x1b" not in screen.press("tab").text and "\t" not in screen.text
            assert {cell_len("".join(row)) for row in screen.controller.grid.chars} == {size[0]}
    if view == "9":
        screen.controller.view.focus = 0
        screen.settle()
        assert all(text in screen.text for text in ("a[/]b", "[BOS]", "a⇥b", "␛[31m", "🙂x"))


def test_a_small_screen_shows_what_is_cut():
    docs = ["a" * length for length in (*range(2, 14), 5, 5, 30)]
    screen = Screen(Debugger(small_run(docs, block_size=16)), (80, 24)).press("9")
    assert "a…" in screen.text and re.search(r"16–30 +1 .* cut", screen.text)
