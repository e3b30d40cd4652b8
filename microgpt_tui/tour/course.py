"""Plays pages, with no screen. Each starts from a fresh debugger, so any order works."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..canvas.canvas import Span
from ..engine.data.loading import load_dataset
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.expressions import evaluate
from ..engine.errors import CommandError
from ..engine.model.settings import Settings
from ..engine.progress import Progress, silent
from ..engine.recording.recipe import Recipe
from ..engine.recording.timeline import Run
from ..engine.start import run_from
from ..engine.text import number
from .book import Page
from .buggy_script import BuggyScript
from .evaluator import PageEvaluator
from .lookups import Lookups


@dataclass(frozen=True)
class PageState:
    """A page as it stands. Its numbers were read when it was made, and don't follow the cursor."""

    page: Page
    evaluator: PageEvaluator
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
        except CommandError:  # they have wandered to where the goal means nothing
            return False

    def perform(self, steps: Sequence[str], progress: Progress) -> None:
        for step in steps:
            self.evaluator.perform(step, progress)

    def settled(self, right: bool | None, answer: str = "") -> Self:
        verdicts = {
            True: ("✓ Right. ", "good bold"),
            False: (f"✗ The answer is “{answer}”. ", "bad bold"),
            None: ("", ""),
        }
        text = [verdicts[right], *self.evaluator.spans(self.page.reveal)]
        done = replace(self, text=text, ask=[], choices=[], right=right, correction=answer)
        return done.with_cell()

    def with_cell(self) -> Self:
        return replace(self, cell=[self.evaluator.value(index) for index in self.page.pick])


class Course:
    """The tour of one data set. It has a run of its own with the usual settings, which are what
    the chapters describe, and so it leaves the user's run and edits alone."""

    def __init__(self, users: Run) -> None:
        self._dataset = users.recipe.dataset if users.recipe else load_dataset()
        self.run: Run = run_from(Recipe(self._dataset, Settings()))
        self._documents = list(self.run.documents or ())
        self._buggy: BuggyScript | None = None
        self._typed: dict[str, str] = {}

    def open(self, page: Page, progress: Progress = silent) -> PageState:
        if page.on_script and not self._buggy:
            self._buggy = BuggyScript(self._documents)
        buggy = self._buggy if page.on_script else None
        debugger = Debugger(buggy.run if buggy else self.run, progress)
        evaluator = PageEvaluator(Lookups(debugger, buggy, progress), self._facts())
        for step in page.do:
            evaluator.perform(step, progress)
        choices = [evaluator.spans(choice) for choice in page.choices]
        ask = evaluator.spans(page.ask) if page.ask else []
        return PageState(page, evaluator, evaluator.spans(page.text), ask, choices).with_cell()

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
        if page.types and reply:
            state.evaluator.names[page.types] = reply
        state.perform([*page.solution, *page.then], progress)
        if page.types and reply:
            self._typed[page.types] = reply
        if guess is not None:
            answer = state.evaluator.value(page.answer)
            close = abs(guess - answer) <= page.within * abs(answer)
            return state.settled(close, number(answer))
        if page.choices and reply:
            right = [bool(state.evaluator.value(test)) for test in page.choices.values()].index(
                True
            )
            wording = "".join(text for text, _ in state.choices[right])
            return state.settled(int(reply) - 1 == right, wording)
        return state.settled(None)

    def finish(self, state: PageState, progress: Progress = silent) -> PageState:
        """Settle a page whose goal the user has reached, with the numbers that they chose."""
        state.perform(state.page.then, progress)
        return state.settled(True)

    def discard(self, state: PageState) -> None:
        """Stop any run that an edit has started."""
        if state.debugger.run is not state.debugger.original:
            state.debugger.run.close()

    def close(self) -> None:
        self.run.close()
        if self._buggy:
            self._buggy.close()

    def _facts(self) -> dict[str, Any]:
        return {
            **Settings()._asdict(),
            "data_set": self._dataset.name,
            "num_docs": len(self._documents),
            "num_params": self.run.parameters.count,
            "vocab_size": len(self.run.vocabulary or ()),
            "your_text": self._documents[0][:5],
            **self._typed,
        }


def _number(state: PageState, reply: str) -> float:
    """Arithmetic is allowed, so nobody needs a calculator."""
    try:
        guess = evaluate(state.debugger, reply.replace("−", "-"))
    except CommandError:
        guess = None
    if isinstance(guess, bool) or not isinstance(guess, int | float):
        raise CommandError("answer with a number, or arithmetic such as (1 + 2) / 4")
    return guess
