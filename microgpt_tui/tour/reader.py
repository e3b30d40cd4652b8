"""Reads a chapter's TOML, and says on which line any mistake is."""

import ast
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from ..engine.errors import CommandError, InputError
from ..engine.limits import check_setting
from ..engine.model.settings import Settings
from ..engine.storage.files import check_readable
from ..views import VIEWS, make_view
from .lesson import LET, PLACEHOLDER, Chapter, Lesson, LessonError, Page, Source, check_step

MOST_BYTES = 2**20
LONGEST_EXPRESSION = 1000
PAGE_FIELDS = dict(list(get_type_hints(Page).items())[3:]) | {"zoom": bool}
TOP_FIELDS = {"title": str, "page": list[dict], "data": str, "settings": dict} | PAGE_FIELDS  # type: ignore[type-arg]
KINDS = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list[str]: 'a list of texts, such as ["step 2"]',
    dict[str, str]: 'written as choices."yes" = "data > 0"',
}
PAGE_HEADER = re.compile(r"\s*\[\[\s*page\s*\]\]")


def read_lesson(path: Path) -> Lesson:
    """A teacher's file. Nothing in it is trusted."""
    check_readable(path, MOST_BYTES, "a lesson")
    raw = path.read_bytes()
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise LessonError(str(path), line, "this isn't UTF-8: save the file as UTF-8") from None
    top, head, chapter = read_chapter(str(path), text)
    folder = path.resolve().parent
    for page in chapter.pages:
        check_page(page)
        if page.script:
            _beside(folder, page.script, page.source, "script")
    data = top.get("data")
    data = data if data in (None, "builtin") else _beside(folder, data, head, "data")
    return Lesson([chapter], folder, data, _settings(top.get("settings", {}), head))


def read_chapter(file: str, text: str, number: int = 1) -> tuple[dict[str, Any], Source, Chapter]:
    """What stands above the pages goes for them all; its steps come before each page's own."""
    lines = list(enumerate(text.split("\n"), 1))
    try:
        top = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _not_toml(file, lines, str(error)) from None
    starts = [line - 1 for line, words in lines if PAGE_HEADER.match(words)]
    head = Source(file, lines)
    _check_fields(top, TOP_FIELDS, head)
    if not top.get("title") or not top.get("page"):
        raise head.error("^", 'a lesson needs a title = "…", and then a [[page]] for each page')
    shared = {key: value for key, value in top.items() if key in PAGE_FIELDS}
    pages = []
    for i, own in enumerate(top["page"]):
        source = head
        if len(starts) == len(top["page"]):
            end = [*starts, len(lines)][i + 1]
            source = Source(file, lines[starts[i] : end] + lines[: starts[0]])
        _check_fields(own, PAGE_FIELDS, source)
        steps = {"do": [*shared.get("do", []), *own.get("do", [])]}
        pages.append(Page(source, number, i + 1, **shared | own | steps))
    return top, head, Chapter(top["title"], pages)


def _not_toml(file: str, lines: list[tuple[int, str]], message: str) -> LessonError:
    reason, _, place = message.partition(" (at ")
    line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
    if re.search(r"=\s*\[?\s*[“”‘’]", lines[line - 1][1]):
        reason = 'its quotes are curly; use straight ones, as in "text"'
    elif "Illegal character '\\n'" in reason:
        reason = 'a quote isn\'t closed; text of several lines goes in """three"""'
    return LessonError(file, line, f"this isn't valid TOML: {reason[0].lower()}{reason[1:]}")


def _at(key: str) -> str:
    return rf"^[\s\[\"']*(\w+\.)?{re.escape(key)}\b"


def _check_fields(table: dict[str, Any], known: dict[str, Any], source: Source) -> None:
    for key, value in table.items():
        if key not in known:
            above = key in TOP_FIELDS and "; it goes above the first [[page]]"
            raise source.error(_at(key), f"no field {key!r:.40}{above or _offer(key, known)}")
        if not _is_a(known[key], value):
            kind = KINDS.get(known[key], "[[page]]" if key == "page" else f"[{key}]")
            raise source.error(_at(key), f"{key} must be {kind}")


def _is_a(kind: Any, value: Any) -> bool:
    if container := get_origin(kind):
        items = value.values() if isinstance(value, dict) else value
        return type(value) is container and all(_is_a(get_args(kind)[-1], it) for it in items)
    return type(value) is kind or (kind is float and type(value) is int)


def _offer(word: str, known: Any) -> str:
    nearest = get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else f"; there are: {' '.join(known)}"


def check_page(page: Page) -> None:
    def need(holds: object, key: str, reason: str) -> None:
        if not holds:
            raise page.source.error(_at(key), reason)

    need(page.text.strip(), "text", "a page needs a text")
    need(page.view in VIEWS, "view", f"no view {page.view!r:.40}{_offer(page.view, VIEWS)}")
    view = make_view(page.view)
    problem = f"the {page.view} view has no panel {page.focus!r:.40}"
    need(page.focus in ("", *view.named), "focus", problem + _offer(page.focus, view.named))
    keys = [name for key in view.keys for name in key.keys]
    problem = f"press takes the {page.view} view's own keys: {' '.join(keys) or 'it has none'}"
    need(set(page.press) <= set(keys), "press", problem)
    need(len(page.pick) in (0, 1, 2), "pick", "pick is a row and a column")
    ways = [way for way in ("answer", "choices", "goal", "types") if getattr(page, way)]
    need(not page.ask or len(ways) == 1, "ask", "ask needs one of answer, choices, goal and types")
    for key in *ways, "reveal", "then":
        need(page.ask or not getattr(page, key), key, f"{key} needs an ask")
    need(bool(page.goal) == bool(page.solution), "goal", "goal and solution go together")
    need(not page.choices or 2 <= len(page.choices) <= 9, "choices", "there can be 2 to 9 choices")
    need(not page.types or page.types.isidentifier(), "types", "types is a name, such as word")
    need(page.play >= 0 and page.within >= 0, "play" if page.play else "within", "it is negative")

    steps, texts = [*page.do, *page.solution, *page.then], [page.text, page.ask, page.reveal]
    expressions = [page.answer, page.goal, *page.pick, *page.choices.values()]
    for step in steps:
        with page.source.blaming(step):
            if let := LET.fullmatch(step):
                expressions.append(let[2])
            elif not step.startswith("{"):
                check_step(step)
    for text in *texts, *steps, *page.choices:
        expressions += PLACEHOLDER.findall(text)
        if odd := re.search(r"\{\S*|\S*\}", PLACEHOLDER.sub(" ", text)):
            raise page.source.error(re.escape(odd[0]), "a { and its } must hold an expression")
    for expression in filter(None, expressions):
        with page.source.blaming(expression):
            parse(expression)


def parse(expression: str) -> ast.expr:
    try:
        if len(expression) <= LONGEST_EXPRESSION:
            return ast.parse(" ".join(expression.splitlines()).strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        pass
    raise CommandError(f"{expression!r:.60} isn't an expression")


def _beside(folder: Path, name: str, source: Source, key: str) -> Path:
    with source.blaming(name):
        if not (path := folder / name).resolve().is_relative_to(folder):
            raise InputError(f"its {key} must be in the lesson's own folder, or below it")
        check_readable(path, 2**30, f"a lesson's {key}")
    return path


def _settings(given: dict[str, Any], source: Source) -> Settings:
    _check_fields(given, get_type_hints(Settings), source)
    for name, value in given.items():
        try:
            given[name] = check_setting(name, value)
        except InputError as error:
            raise source.error(_at(name), str(error)) from error
    return Settings(**given)
