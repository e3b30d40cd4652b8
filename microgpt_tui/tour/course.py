"""Playing pages, with no screen. Each starts from a fresh debugger, so any order works."""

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
from ..engine.run.builtin import BuiltinRun
from ..engine.run.job import Job
from ..engine.text import number
from .book import Page
from .live import Live
from .lookups import Lookups
from .planted import Planted


@dataclass(frozen=True)
class Stage:
    """A page as it stands. Its numbers were read when it was made, and don't follow the cursor."""

    page: Page
    live: Live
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
        return self.live.debugger

    @property
    def quiet(self) -> bool:
        """Until the reply or, for a task, throughout: that leads up to the next page's question."""
        return self.page.quiet and bool(self.ask or self.page.goal)

    @property
    def solved(self) -> bool:
        """Whether the user has just reached the page's goal."""
        try:
            return bool(self.ask and self.page.goal and self.live.value(self.page.goal))
        except CommandError:  # they have wandered to where the goal means nothing
            return False

    def perform(self, steps: Sequence[str], progress: Progress) -> None:
        for step in steps:
            self.live.perform(step, progress)

    def settled(self, right: bool | None, answer: str = "") -> Self:
        verdicts = {
            True: ("✓ Right. ", "good bold"),
            False: (f"✗ The answer is “{answer}”. ", "bad bold"),
            None: ("", ""),
        }
        text = [verdicts[right], *self.live.spans(self.page.reveal)]
        done = replace(self, text=text, ask=[], choices=[], right=right, correction=answer)
        return done.pointing()

    def pointing(self) -> Self:
        return replace(self, cell=[self.live.value(index) for index in self.page.pick])


class Course:
    """The tour of one data set. It has a run of its own with the usual settings, which are what
    the chapters describe, and so it leaves the user's run and edits alone."""

    def __init__(self, theirs: BuiltinRun | None) -> None:
        job = theirs.job if theirs else Job(load_dataset(), Settings())
        if job.settings != Settings() or job.has_given_weights:
            job = Job(job.dataset, Settings())
        self.run = BuiltinRun(job)
        self._planted: Planted | None = None
        self._typed: dict[str, str] = {}

    def open(self, page: Page, progress: Progress = silent) -> Stage:
        if page.on_script and not self._planted:
            self._planted = Planted(self.run.job.docs)
        planted = self._planted if page.on_script else None
        debugger = Debugger(planted.run if planted else self.run, progress)
        live = Live(Lookups(debugger, planted, progress), self._facts())
        for step in page.do:
            live.perform(step, progress)
        choices = [live.spans(choice) for choice in page.choices]
        ask = live.spans(page.ask) if page.ask else []
        return Stage(page, live, live.spans(page.text), ask, choices).pointing()

    def reopen(self, left: Stage, progress: Progress = silent) -> Stage:
        """A page as it was left: if it was answered, it still is."""
        if left.ask or not left.page.ask:
            return self.open(left.page, progress)
        return self.reply(left, None, progress).settled(left.right, left.correction)

    def reply(self, asked: Stage, reply: str | None, progress: Progress = silent) -> Stage:
        """Settle a page with a number, a choice's number or a text. None means "show me"."""
        page = asked.page
        guess = _number(asked, reply) if page.answer and reply else None
        stage = self.open(page, progress)
        if page.types and reply:
            stage.live.names[page.types] = reply
        stage.perform([*page.solution, *page.then], progress)
        if page.types and reply:
            self._typed[page.types] = reply
        if guess is not None:
            answer = stage.live.value(page.answer)
            close = abs(guess - answer) <= page.within * abs(answer)
            return stage.settled(close, number(answer))
        if page.choices and reply:
            right = [bool(stage.live.value(test)) for test in page.choices.values()].index(True)
            wording = "".join(text for text, _ in stage.choices[right])
            return stage.settled(int(reply) - 1 == right, wording)
        return stage.settled(None)

    def finish(self, stage: Stage, progress: Progress = silent) -> Stage:
        """Settle a page whose goal the user has reached, with the numbers that they chose."""
        stage.perform(stage.page.then, progress)
        return stage.settled(True)

    def discard(self, stage: Stage) -> None:
        """Stop any run that an edit has started."""
        if (run := stage.debugger.builtin) and run is not self.run:
            run.close()

    def close(self) -> None:
        self.run.close()
        if self._planted:
            self._planted.close()

    def _facts(self) -> dict[str, Any]:
        job = self.run.job
        return {
            **job.settings._asdict(),
            "data_set": job.dataset.name,
            "num_docs": len(job.docs),
            "num_params": job.parameters.count,
            "vocab_size": len(job.vocabulary),
            "your_text": job.docs[0][:5],
            **self._typed,
        }


def _number(stage: Stage, reply: str) -> float:
    """Arithmetic is allowed, so nobody needs a calculator."""
    try:
        guess = evaluate(stage.debugger, reply.replace("−", "-"))
    except CommandError:
        guess = None
    if isinstance(guess, bool) or not isinstance(guess, int | float):
        raise CommandError("answer with a number, or arithmetic such as (1 + 2) / 4")
    return guess
