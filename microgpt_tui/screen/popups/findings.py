"""What `check` finds in the script on show, and the way to each finding's evidence."""

import linecache
from collections.abc import Callable
from functools import partial
from os.path import abspath
from typing import TYPE_CHECKING

from ...canvas.canvas import Span, fit
from ...engine.recording.cells import line_words
from ...engine.text import counted
from ...widgets.scene import Later, Scene
from ..session import ScreenSession
from .base import Popup
from .breakpoints import STEPS

if TYPE_CHECKING:
    from ...engine.check.verdict import Finding, Verdict

LONG_RUN = 2000
"""Iterations. A shorter run gets to finish first, so that checking doesn't slow its curve."""


def verdict_of(scene: Scene) -> Later["Verdict"]:
    from ...engine.check.check import examine

    run = scene.original
    return scene.later("findings", run, partial(examine, run))


def badge(scene: Scene) -> Span | None:
    """For the header, once a script has been checked unasked."""
    run = scene.original
    if run.settings is not None or not run.in_background:
        return None
    if run.num_samples is None and len(run.losses) < (3 if run.uncompiled else LONG_RUN):
        return None
    verdict, fresh, _ = verdict_of(scene)
    if not (fresh and verdict and verdict.findings):
        return None
    if verdict.errors:
        return f" {counted(verdict.errors, 'error')}: press ! ", "bad bold reverse"
    return f" {counted(len(verdict.findings), 'warning')}: press ! ", "data reverse"


def list_findings(session: ScreenSession) -> None:
    def travel(found: "Finding") -> None:
        def say() -> None:
            text = f"{line_words(found.file, found.line).capitalize()}: {found.message}"
            session.message = text, "bad" if found.severity == "error" else "data"

        session.run(found.goto, say) if found.goto else say()

    if session.scene.original.settings is None:
        session.popup = FindingsPopup(session.scene, travel)
    else:
        session.say("Only your own script is checked for mistakes: microgpt-tui run FILE")


class FindingsPopup(Popup):
    closed_by = (*Popup.closed_by, "!")

    def __init__(self, scene: Scene, travel: Callable[["Finding"], None]) -> None:
        super().__init__(f"Findings in {scene.original.title}")
        self._scene, self._travel, self._chosen = scene, travel, 0
        self._findings: list[Finding] = []

    def lines(self, width: int) -> list[list[Span]]:
        verdict, fresh, status = verdict_of(self._scene)
        if not (fresh and verdict):
            return [[(status or "checking", "dim")]]
        self._findings, lines = verdict.findings, list[list[Span]]()
        if verdict.findings:
            self.hint = "↑ ↓ choose · enter goes to the evidence · esc closes"
        for i, found in enumerate(verdict.findings):
            is_chosen, style = i == self._chosen, "bad" if found.severity == "error" else "data"
            title = f"{found.severity}: {found.kind}", f"  {line_words(found.file, found.line)}  "
            source = linecache.getline(abspath(found.file), found.line).strip()
            lines.append(
                [
                    ("▸ " if is_chosen else "  ", "accent bold"),
                    (title[0], f"{style} bold"),
                    (title[1], "bold"),
                    (fit(source, max(0, width - len("".join(title)) - 3)).rstrip(), "dim"),
                ]
            )
            if is_chosen:
                self.cursor = i
                lines += [[(found.message, "")], []]
        if lines and lines[-1]:
            lines.append([])
        summary = [verdict.error or "", *verdict.summary.split("\n")]
        return lines + [[(line, "dim" if i > 1 else "")] for i, line in enumerate(summary) if line]

    def press(self, key: str) -> bool:
        if key not in STEPS or not self._findings:
            return False
        self._chosen = (self._chosen + STEPS[key]) % len(self._findings)
        return True

    def close(self, key: str) -> bool:
        if key == "enter" and self._findings:
            self._travel(self._findings[self._chosen])
        return super().close(key)
