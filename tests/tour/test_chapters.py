"""Every page of the tour, on ordinary and awkward data, with right and wrong answers."""

import json
import math
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from microgpt_tui.engine.errors import CommandError
from microgpt_tui.tour.book import the_tour
from microgpt_tui.tour.course import Course
from microgpt_tui.tour.lesson import PLACEHOLDER
from microgpt_tui.tour.reader import check_page

from ..support import TREES, run_cli, small_run

TOUR = the_tour()
DATA = {
    "trees": TREES.read_text("utf-8").splitlines(),
    "one letter": ["a"],
    "awkward": ['"{x}` \x1b[/]木 e\u0301' * 3, "'\\ {}`'"],
}
RIGHT_CHOICES = {(8, 2): 2, (9, 1): 2, (9, 4): 1, (11, 3): 2}
"""The choice that each page's explanation takes for granted."""
FIRST_TAUGHT = {
    "token": (1, 2),
    "weight": (1, 3),
    "vector": (2, 1),
    "attention": (2, 1),
    "gradient": (2, 3),
    "`wte`": (3, 1),
    "`rmsnorm`": (3, 2),
    "dot product": (4, 1),
    "logit": (4, 1),
    "softmax": (4, 2),
    "head": (5, 1),
    "query": (5, 2),
    "`relu`": (6, 1),
    "residual": (6, 2),
    "temperature": (7, 2),
    "operand": (8, 1),
    "derivative": (8, 2),
    "learning rate": (9, 1),
}
"""The page that explains each idea."""


def plain(spans):
    return "".join(text for text, _ in spans)


def page_at(chapter, number):
    return TOUR.chapters[chapter - 1].pages[number - 1]


@pytest.fixture(scope="module", params=DATA)
def course(request):
    with closing(Course(TOUR, small_run(DATA[request.param]))) as course:
        yield course


@pytest.mark.parametrize("chapter", range(1, 12))
def test_a_chapter(course, chapter):
    for page in TOUR.chapters[chapter - 1].pages:
        if chapter == 10 and len(course.run.documents) < 3:
            continue  # slow, and it quotes no document
        state = course.open(page)
        for shown in [state, *replies(course, state)] if page.ask else [state]:
            values = [text for text, style in shown.text + shown.ask if style == "data"]
            assert not {"·", "nan", "inf"} & set(values), plain(shown.text)
            assert plain(shown.text).isprintable()
            course.discard(shown)


def replies(course, state):
    page = state.page
    if page.choices:
        tried = [course.reply(state, str(i + 1)) for i in range(len(page.choices))]
        (right,) = [i for i, settled in enumerate(tried, 1) if settled.right]
        assert right == RIGHT_CHOICES.get((page.chapter, page.number), right)
        assert all(plain(state.choices[right - 1]) in plain(s.text) for s in tried if not s.right)
        return tried
    if page.answer:
        answer = {1: min(len(course.run.doc(0)) + 1, 16), 3: 1, 6: 0}[page.chapter]
        tried = [course.reply(state, reply) for reply in (str(answer), f"{answer} + 1", None)]
        assert [settled.right for settled in tried] == [True, False, None]
        return tried
    if page.goal:
        assert not state.solved
        state.perform(page.solution, lambda *report: None)
        assert state.solved
        return [course.finish(state)]
    return [course.reply(state, None)]


def test_what_the_pages_say_in_words_is_so(course):
    def on(chapter, number, settled=False):
        state = course.open(page_at(chapter, number))
        return (course.reply(state, None) if settled else state).evaluator.value

    losses = course.run.all_losses()
    assert losses[-100:].mean() < losses[:10].mean()

    value = on(4, 2)
    scores = np.exp(value("logits"))
    assert value("probs") == pytest.approx(scores / scores.sum())
    assert value("loss_was") == pytest.approx(-math.log(value("p_was")))
    value = on(4, 4)
    assert value("loss") == pytest.approx(-np.log(value("chances()")).mean())

    value = on(5, 4, settled=True)
    assert value("operations(True)") < value("operations(False)")
    value = on(6, 3)
    parts = sum(part["value"] for part in value("result('parts')"))
    assert parts == pytest.approx(max(value("logits")))

    value = on(8, 3, settled=True)
    guesses, chance = value("len(chances())"), value("p")
    assert value("node(chance).grad") == pytest.approx(-1 / guesses / chance)
    value = on(8, 5)
    assert value("node(logit).grad") == pytest.approx((chance - 1) / guesses)
    assert value("last + 1") == guesses

    value = on(9, 3)
    assert value("g") != 0 == value("node(w).grad")
    before, after = on(9, 4), on(9, 4, settled=True)
    assert before("node(w).grad") == 0
    assert after("node(w).m") == pytest.approx(0.85 * before("node(w).m"))


def test_the_draw_is_judged_by_where_u_lands(course):
    state = course.open(page_at(7, 1))
    draw = state.debugger.moment.episode.draws[0]
    favourite = draw.probs.argmax()
    lands = draw.probs[:favourite].sum() <= draw.u < draw.probs[: favourite + 1].sum()
    assert course.reply(state, "1").right == lands


def test_the_buggy_copy_has_the_right_loss_and_the_wrong_slope(course):
    state = course.open(page_at(11, 1))
    assert state.evaluator.value("loss") == course.run.all_losses()[0]
    assert not state.evaluator.value("result('ok')")


def test_check_names_the_line_as_the_last_chapter_says():
    with closing(Course(TOUR, small_run())) as course:
        script = Path(course.open(page_at(11, 1)).debugger.invocation.file)
        done = run_cli("check", script, "--json")
        lines = script.read_text("utf-8").splitlines()
    blamed = [lines[found["line"] - 1] for found in json.loads(done.stdout)["findings"]]
    assert any("power(" in line for line in blamed)


def test_typed_text_is_kept_and_bad_replies_change_nothing():
    with closing(Course(TOUR, small_run())) as course:
        asked = course.open(page_at(5, 1))
        assert course.reply(asked, "cab").debugger.timeline.prompt == "cab"
        with pytest.raises(CommandError, match="not in the data set"):
            course.reply(asked, "cz")
        assert course.open(page_at(5, 4)).debugger.timeline.prompt == "cab"
        with pytest.raises(CommandError, match="answer with a number"):
            course.reply(course.open(page_at(1, 2)), "six")
        assert course.reply(course.open(page_at(6, 1)), "０").right


@pytest.mark.parametrize("idea", FIRST_TAUGHT)
def test_no_idea_comes_before_its_page(idea):
    def prose(page):
        return PLACEHOLDER.sub("", f"{page.text} {page.ask} {page.reveal}").lower()

    first = next(page for page in TOUR.pages if re.search(rf"(?<!\w){idea}", prose(page)))
    assert (first.chapter, first.number) == FIRST_TAUGHT[idea]


def test_the_chapters_would_pass_as_lessons_and_show_every_view():
    for page in TOUR.pages:
        check_page(page)
    assert all(any(page.ask for page in chapter.pages) for chapter in TOUR.chapters)
    assert len({page.view for page in TOUR.pages}) == 10


def test_the_manual_lists_every_chapter():
    manual = (Path(__file__).parents[2] / "docs" / "tour.md").read_text("utf-8")
    for number, chapter in enumerate(TOUR.chapters, 1):
        assert f"| {number} | {chapter.title} |" in manual
