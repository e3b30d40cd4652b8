"""Plays pages, with no screen. Each starts from a fresh debugger, so any order works."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..canvas.canvas import Span
from ..engine.data.loading import load_dataset
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.expressions import evaluate
from ..engine.errors import CommandError
from ..engine.progress import Progress, silent
from ..engine.recording.recipe import Recipe
from ..engine.recording.timeline import Run
from ..engine.start import run_from
from ..engine.text import number
from .evaluator import PageEvaluator
from .languages import WORDS
from .lesson import Lesson, LessonError, Page
from .lookups import Lookups
from .scripts import Scripts


@dataclass(frozen=True)
class PageState:
    """A page as it stands. Its numbers were read when it was made, and don't follow the cursor."""

    page: Page
    evaluator: PageEvaluator
    run: Run
    """The one that it began on, which other pages share."""
    text: list[Span]
    ask: list[Span]
    """Empty where there is no question, or it has been settled."""
    choices: list[list[Span]]
    right: bool | None = None
    """Whether the user got it right; None if they haven't said."""
    correction: str = ""
    """The right answer, for a user who gave another."""
    cell: Sequence[int] = ()
    """The row and column to select."""

    @property
    def debugger(self) -> Debugger:
        return self.evaluator.debugger

    @property
    def quiet(self) -> bool:
        """Hide the narration until the reply; for a task, after it too, as a question follows."""
        return self.page.quiet and bool(self.ask or self.page.goal)

    @property
    def solved(self) -> bool:
        """Whether the user has just reached the page's goal."""
        try:
            return bool(self.ask and self.page.goal and self.evaluator.value(self.page.goal))
        except LessonError:  # they have wandered to where the goal means nothing
            return False

    def perform(self, steps: Sequence[str], progress: Progress) -> None:
        for step in steps:
            self.evaluator.perform(step, progress)

    def settled(self, right: bool | None, answer: str = "") -> Self:
        words = self.evaluator.words
        verdicts = {
            True: (words.done if self.page.goal else words.right, "good bold"),
            False: (words.wrong.format(answer), "bad bold"),
            None: ("", ""),
        }
        text = [verdicts[right], *self.evaluator.spans(self.page.reveal or self.page.text)]
        done = replace(self, text=text, ask=[], choices=[], right=right, correction=answer)
        return done.with_cell()

    def with_cell(self) -> Self:
        with self.page.source.blaming("pick"):
            return replace(self, cell=[int(self.evaluator.value(at)) for at in self.page.pick])


class Course:
    """A lesson, on runs of its own, so that it leaves the user's run and edits alone."""

    def __init__(self, lesson: Lesson, users: Run, language: str = "en") -> None:
        self.lesson, self.words = lesson, WORDS[language]
        own = users.recipe.dataset if users.recipe and lesson.data is None else None
        with lesson.pages[0].source.blaming("settings"):
            self._dataset = own or load_dataset(lesson.data)
            self.run: Run = run_from(Recipe(self._dataset, lesson.settings))
        self._scripts = Scripts(lesson.folder, self._dataset.docs)
        self._typed: dict[str, str] = {}

    def open(self, page: Page, progress: Progress = silent) -> PageState:
        with page.source.blaming(page.script):
            opened = self._scripts.open(page, progress) if page.script else None
        debugger = opened or Debugger(self.run, progress)
        lookups = Lookups(debugger, progress, may_retype=bool(opened and not self.lesson.folder))
        evaluator = PageEvaluator(lookups, self._facts(debugger.run), page.source, self.words)
        run = debugger.run
        for step in page.do:
            evaluator.perform(step, progress)
        choices = [evaluator.spans(choice) for choice in page.choices]
        ask = evaluator.spans(page.ask) if page.ask else []
        text = evaluator.spans(page.text)
        return PageState(page, evaluator, run, text, ask, choices).with_cell()

    def reopen(self, left: PageState, progress: Progress = silent) -> PageState:
        """A page as it was left: if it was answered, it still is."""
        if left.ask or not left.page.ask:
            return self.open(left.page, progress)
        return self.reply(left, None, progress).settled(left.right, left.correction)

    def reply(self, asked: PageState, reply: str | None, progress: Progress = silent) -> PageState:
        """Settle a page with a number, a choice's number or a text. None means "show me"."""
        page = asked.page
        guess = _number(asked, reply) if page.answer and reply else None
        state = self.open(page, progress)
        typed = {page.types: reply} if page.types and reply else {}
        state.evaluator.names |= typed
        try:
            state.perform([*page.solution, *page.then], progress)
        except LessonError as error:
            raise (CommandError(error.reason) if typed else error) from None
        self._typed |= typed
        if page.answer:
            with page.source.blaming(page.answer):
                answer = float(state.evaluator.value(page.answer))
            if guess is None:
                return state.settled(None)
            close = abs(guess - answer) <= page.within * abs(answer)
            return state.settled(close or number(guess) == number(answer), number(answer))
        if page.choices:
            right = [bool(state.evaluator.value(test)) for test in page.choices.values()]
            if not any(right):
                raise page.source.error(r"^\W*(page\.)?choices", "none of the choices is right")
            wording = "".join(text for text, _ in state.choices[right.index(True)])
            return state.settled(right[int(reply) - 1] if reply else None, wording)
        return state.settled(None)

    def rehearse(self, progress: Progress = silent) -> None:
        """Play every page, and raise the first LessonError."""
        for page in self.lesson.pages:
            state = self.open(page, progress)
            if page.goal:
                state.perform(page.solution, progress)
                if not state.evaluator.value(page.goal):
                    raise page.source.error(r"^\s*solution", "the solution doesn't reach the goal")
            if page.ask:
                self.discard(self.reply(state, None, progress))
            self.discard(state)

    def finish(self, state: PageState, progress: Progress = silent) -> PageState:
        """Settle a page whose goal the user has reached, with the numbers that they chose."""
        state.perform(state.page.then, progress)
        return state.settled(True)

    def discard(self, state: PageState) -> None:
        """Stop any run that an edit, a reload or a comparison has started."""
        debugger = state.debugger
        debugger.runs.close()
        for run in {debugger.run, debugger.original} - {state.run}:
            run.close()

    def close(self) -> None:
        self.run.close()
        self._scripts.close()

    def _facts(self, run: Run) -> dict[str, Any]:
        """A script's own variables stand in for the settings."""
        documents = run.documents or ()
        return {
            **(run.settings._asdict() if run.settings else {}),
            "data_set": self._dataset.name,
            "num_docs": len(documents),
            "num_params": run.parameters.count,
            "vocab_size": len(run.vocabulary or ()),
            "your_text": documents[0][:5] if documents else "",
            **self._typed,
        }


def _number(state: PageState, reply: str) -> float:
    """Arithmetic is allowed, so nobody needs a calculator."""
    try:
        guess = evaluate(state.debugger, unicodedata.normalize("NFKC", reply).replace("−", "-"))
    except CommandError:
        guess = None
    if isinstance(guess, bool) or not isinstance(guess, int | float):
        raise CommandError(state.evaluator.words.not_a_number)
    return guess
