"""A request for a line of text, with history and completion. `terminal/input.py` edits it."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

WORD = re.compile(r"[\w.-]*$")


@dataclass
class TextRequest:
    label: str
    submit: Callable[[str], None]
    history: list[str]
    words: Callable[[str], Iterable[str]]
    """What could come next, given the text before the word being typed."""
    changed: Callable[[str], None]
    text: str
    if_empty: Callable[[], None]

    def __post_init__(self) -> None:
        self.caret, self._recalled, self._draft = len(self.text), len(self.history), ""

    def takes(self, key: str) -> bool:
        """Whether a key is for the controller. All others edit the text."""
        return key in ("up", "down", "tab") or self.ends(key)

    def ends(self, key: str) -> bool:
        return key in ("enter", "escape", "ctrl+c") or (key == "backspace" and not self.text)

    def press(self, key: str) -> None:
        if key == "tab":
            self._complete()
        elif key in ("up", "down"):
            self._recall(-1 if key == "up" else 1)
        elif key == "enter" and self.text.strip():
            if self.history[-1:] != [self.text]:
                self.history.append(self.text)
            self.submit(self.text)
        elif key == "enter":
            self.if_empty()

    def edit(self, text: str, caret: int) -> None:
        before, self.text, self.caret = self.text, text, caret
        if text != before:
            self.changed(text)

    def completions(self) -> tuple[str, list[str]]:
        """The word being typed, and the words that begin with it."""
        before = self.text[: self.caret]
        word = WORD.findall(before[-80:])[0]
        found = self.words(before.removesuffix(word))
        return word, [candidate for candidate in dict.fromkeys(found) if candidate.startswith(word)]

    def _complete(self) -> None:
        word, found = self.completions()
        rest = os.path.commonprefix(found).removeprefix(word)  # noqa: RUF071 (words, not paths)
        before = self.text[: self.caret] + rest + " " * (len(found) == 1 and " " not in self.text)
        self.edit(before + self.text[self.caret :], len(before))

    def _recall(self, way: int) -> None:
        if self._recalled == len(self.history):
            self._draft = self.text
        self._recalled = max(0, min(self._recalled + way, len(self.history)))
        text = [*self.history, self._draft][self._recalled]
        self.edit(text, len(text))
