"""The tour's own chapters, in each language. A translation holds only texts."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

from .lesson import Chapter, Lesson, Page
from .reader import read_chapter

CHAPTERS = Path(__file__).with_name("chapters")


@cache
def the_tour(language: str = "en") -> Lesson:
    chapters = []
    for number, path in enumerate(sorted(CHAPTERS.glob("*.toml")), 1):
        *_, chapter = read_chapter(path.name, path.read_text("utf-8"), number)
        if language != "en":
            texts = tomllib.loads((CHAPTERS / language / path.name).read_text("utf-8"))
            pairs = zip(chapter.pages, texts["page"], strict=True)
            chapter = Chapter(texts["title"], [_translated(page, **own) for page, own in pairs])
        chapters.append(chapter)
    return Lesson(chapters)


def _translated(
    page: Page, text: str, ask: str = "", reveal: str = "", choices: list[str] | None = None
) -> Page:
    tests = dict(zip(choices or [], page.choices.values(), strict=True))
    return replace(page, text=text, ask=ask, reveal=reveal, choices=tests)
