"""Every page of the tour, on ordinary and awkward data, with right and wrong answers."""

from contextlib import closing
from pathlib import Path

import pytest

from microgpt_tui.engine.capture.standalone import standalone_source
from microgpt_tui.engine.errors import CommandError
from microgpt_tui.tour.book import chapters, pages
from microgpt_tui.tour.course import Course
from microgpt_tui.views import VIEWS

from ..support import TREES, small_run

DATA = {
    "trees": TREES.read_text("utf-8").splitlines(),
    "one letter": ["a"],
    "awkward": ['"{x}` \x1b[/]木 e\u0301' * 3, "'\\ {}`'"],
}
RIGHT_CHOICES = {
    (2, 2): 2,
    (3, 3): 2,
    (4, 3): 2,
    (4, 4): 1,
    (7, 3): 2,
    (7, 4): 2,
    (8, 4): 2,
    (9, 1): 2,
    (9, 3): 1,
    (11, 3): 2,
}
"""The choice that each page's explanation takes for granted."""


def right_number(course, page):
    """Worked out from the data, and not by the tour."""
    doc = course.run.job.docs[0]
    return {1: min(len(doc) + 1, 16), 3: 1, 5: 32 * (len(doc[:5]) + 1), 6: 0, 10: 1}[page.chapter]


def plain(spans):
    return "".join(text for text, _ in spans)


def page_at(chapter, number):
    return chapters()[chapter - 1].pages[number - 1]


@pytest.fixture(scope="module", params=DATA)
def course(request):
    with closing(Course(small_run(DATA[request.param]))) as course:
        yield course


@pytest.mark.parametrize("chapter", range(1, 12))
def test_a_chapter(course, chapter):
    for page in chapters()[chapter - 1].pages:
        if "findings()" in page.text:
            continue  # slow, and played on the screen
        stage = course.open(page)
        stages = [stage, *replies(course, stage)] if page.ask else [stage]
        for shown in stages:
            values = [text for text, style in shown.text + shown.ask if style == "data"]
            assert not {"·", "nan", "inf"} & set(values), plain(shown.text)
            assert plain(shown.text).isprintable()
            course.discard(shown)


def replies(course, stage):
    page = stage.page
    if page.choices:
        tried = [course.reply(stage, str(i + 1)) for i in range(len(page.choices))]
        (right,) = [i for i, settled in enumerate(tried, 1) if settled.right]
        assert right == RIGHT_CHOICES.get((page.chapter, page.number), right)
        assert all(plain(stage.choices[right - 1]) in plain(s.text) for s in tried if not s.right)
        return tried
    if page.answer:
        answer = right_number(course, page)
        tried = [course.reply(stage, reply) for reply in (str(answer), f"{answer} + 1", None)]
        assert [settled.right for settled in tried] == [True, False, None]
        return tried
    if page.goal:
        assert not stage.solved
        stage.perform(page.solution, lambda *report: None)
        assert stage.solved
        return [course.finish(stage), course.reply(stage, None)]
    return [course.reply(stage, None)]


def test_the_draw_is_judged_by_where_u_lands(course):
    stage = course.open(page_at(10, 1))
    draw = stage.debugger.moment.episode.draws[0]
    favourite = draw.probs.argmax()
    lands = draw.probs[:favourite].sum() <= draw.u < draw.probs[: favourite + 1].sum()
    assert course.reply(stage, "1").right == lands


def test_the_planted_bug_is_the_only_change(course):
    script = Path(course.open(page_at(11, 1)).debugger.timeline.script).read_text("utf-8")
    pairs = zip(script.splitlines(), standalone_source().splitlines(), strict=True)
    assert [ours.strip() for ours, theirs in pairs if ours != theirs] == [
        "def power(a, k): return a**k, a ** (k - 1)"
    ]


def test_typed_text_is_kept_and_bad_replies_change_nothing():
    with closing(Course(small_run())) as course:
        asked = course.open(page_at(4, 1))
        assert course.reply(asked, "cab").debugger.timeline.text == "cab"
        with pytest.raises(CommandError, match="not in the data set"):
            course.reply(asked, "cz")
        assert course.open(page_at(5, 1)).debugger.timeline.text == "cab"
        with pytest.raises(CommandError, match="answer with a number"):
            course.reply(course.open(page_at(1, 3)), "six")


def test_the_book_is_well_formed():
    assert len(chapters()) == 11
    assert all(any(page.ask for page in chapter.pages) for chapter in chapters())
    for page in pages():
        ways = [page.answer, page.choices, page.goal, page.types]
        assert sum(map(bool, ways)) == bool(page.ask) == bool(page.reveal)
        assert bool(page.goal) == bool(page.solution)
        assert page.view in VIEWS


def test_the_manual_lists_every_chapter():
    manual = (Path(__file__).parents[2] / "docs" / "tour.md").read_text("utf-8")
    for number, chapter in enumerate(chapters(), 1):
        assert f"| {number} | {chapter.title} |" in manual
