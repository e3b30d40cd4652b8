"""The translation stays in step with the English, and wraps as Chinese should."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.canvas.canvas import width_of
from microgpt_tui.screen.tour_card import wrapped
from microgpt_tui.tour.book import CHAPTERS, the_tour
from microgpt_tui.tour.languages import WORDS, users_language
from microgpt_tui.tour.lesson import PLACEHOLDER


def test_each_text_has_the_same_numbers_and_code():
    assert {path.name for path in (CHAPTERS / "zh-TW").iterdir()} == {
        path.name for path in CHAPTERS.glob("*.toml")
    }
    for pair in zip(the_tour("en").pages, the_tour("zh-TW").pages, strict=True):
        texts = ([page.text, page.ask, page.reveal, *page.choices] for page in pair)
        for english, chinese in zip(*texts, strict=True):
            for pattern in PLACEHOLDER, "`[^`]+`":
                assert set(re.findall(pattern, english)) == set(re.findall(pattern, chinese))
            has_words = re.search("[a-z]", PLACEHOLDER.sub("", english))
            assert bool(re.search("[\u4e00-\u9fff]", chinese)) == bool(has_words), english
    for english, chinese in zip(WORDS["en"], WORDS["zh-TW"]):
        assert english != chinese and english.count("{}") == chinese.count("{}")


def test_it_is_traditional_and_says_that_a_model_translated_it():
    assert "模型翻譯" in the_tour("zh-TW").pages[0].text
    for path in (CHAPTERS / "zh-TW").iterdir():
        text = "".join(re.findall("[\u4e00-\u9fff]", path.read_text("utf-8")))
        assert text.encode("big5").decode("big5") == text  # it lacks simplified characters


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_TW.UTF-8"}, "zh-TW"),
        ({"LANG": "zh_HK.UTF-8"}, "zh-TW"),
        ({"LANG": "zh_CN.UTF-8"}, "en"),
        ({"LANG": "zh_TW.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "en_GB", "LANGUAGE": "ja:zh-Hant:en"}, "zh-TW"),
        ({"LANG": "zh_TW", "LANGUAGE": "en_US:zh_TW"}, "en"),
    ],
)
def test_the_locale_chooses(monkeypatch, variables, language):
    for name in "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG":
        monkeypatch.setenv(name, variables.get(name, ""))
    assert users_language() == language


@given(
    st.lists(st.sampled_from(["字", "兩個，", "「引」", " word ", "好。", " 0.125 "]), max_size=40),
    st.integers(12, 40),
)
def test_wrapping_loses_nothing_and_strands_no_mark(pieces, width):
    text = " ".join("".join(pieces).split())
    lines = ["".join(line.cells) for line in wrapped([(text, "")], width)]
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(width_of(line) <= width for line in lines)
    assert not any(line.startswith(tuple("，。」")) or line.endswith("「") for line in lines)
    assert sum(line.count("word") + line.count("0.125") for line in lines) == len(
        re.findall("word|0.125", text)
    )
