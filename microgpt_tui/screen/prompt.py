"""The line at the bottom that takes typing, with history and completion."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import takewhile

from ..canvas.canvas import Canvas, cells_of, width_of
from ..engine.debugger.command import LONGEST_LINE

WORD = re.compile(r"[\w.-]*$")


@dataclass
class Prompt:
    label: str
    submit: Callable[[str], None]
    history: list[str] = field(default_factory=list)
    words: Callable[[str], Iterable[str]] = lambda before: ()
    """What could come next, given the text before the word being typed."""
    text: str = ""
    changed: Callable[[str], None] = lambda text: None
    if_empty: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        self._caret, self._recalled, self._draft = len(self.text), len(self.history), ""

    def completions(self) -> tuple[str, list[str]]:
        """The word being typed, and the words that begin with it."""
        before = self.text[: self._caret]
        word = WORD.findall(before[-80:])[0]
        found = self.words(before.removesuffix(word))
        return word, [candidate for candidate in dict.fromkeys(found) if candidate.startswith(word)]

    def insert(self, text: str) -> None:
        self._replace(self._caret, self._caret, text[: LONGEST_LINE + 1 - len(self.text)])

    def press(self, key: str) -> None:
        """Any key but Enter and Escape, which end the prompt."""
        caret, end = self._caret, len(self.text)
        moves = {
            "left": caret - 1,
            "right": caret + 1,
            "home": 0,
            "ctrl+a": 0,
            "end": end,
            "ctrl+e": end,
        }
        cuts = {
            "backspace": (max(0, caret - 1), caret),
            "delete": (caret, caret + 1),
            "ctrl+u": (0, caret),
            "ctrl+k": (caret, end),
            "ctrl+w": (self.text[:caret].rstrip().rfind(" ") + 1, caret),
        }
        if key in moves:
            self._caret = max(0, min(moves[key], end))
        elif key in cuts:
            self._replace(*cuts[key], "")
        elif key in ("up", "down"):
            self._recall(-1 if key == "up" else 1)
        elif key == "tab":
            word, found = self.completions()
            shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*found))
            self.insert("".join(letters[0] for letters in shared).removeprefix(word))
            if len(found) == 1 and " " not in self.text:
                self.insert(" ")
        elif key == "space" or len(key) == 1:
            self.insert(" " if key == "space" else key)

    def draw(self, canvas: Canvas) -> None:
        x = canvas.put(1, 0, self.label, "accent bold")
        line = canvas.part(x, 0)
        caret = width_of(self.text[: self._caret])
        offset = min(0, line.width - 2 - caret)
        cells = cells_of(self.text)
        line.cells(offset, 0, cells, [""] * len(cells))
        line.restyle(offset + caret, 0, 1, "reverse")

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text, self._caret = self.text[:start] + text + self.text[end:], start + len(text)
        self.changed(self.text)

    def _recall(self, way: int) -> None:
        if self._recalled == len(self.history):
            self._draft = self.text
        self._recalled = max(0, min(self._recalled + way, len(self.history)))
        self._replace(0, len(self.text), [*self.history, self._draft][self._recalled])
