"""Panels that come up over the view, and get the keys first."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...canvas.canvas import Canvas, Span, wrap
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene

if TYPE_CHECKING:
    from ..controller import Controller


class Popup(Panel):
    focused = True
    hint = "any key closes"

    def height(self, width: int, scene: Scene) -> int:
        """The rows that it would like inside a border, given this many columns."""
        raise NotImplementedError

    def press(self, key: str, controller: "Controller") -> bool:
        """Take a key, or return False: the popup then closes, and the key does what it would."""
        ways = {
            "up": -1,
            "k": -1,
            "down": 1,
            "j": 1,
            "pageup": -self.row.room,
            "pagedown": self.row.room,
        }
        if key in ways:
            self.move(0, ways[key])
        elif key in ("escape", "enter", "q", "ctrl+c"):
            controller.popup = None
        else:
            return False
        return True


class TextPopup(Popup):
    def __init__(self, title: str, paragraphs: Sequence[Span] = ()) -> None:
        super().__init__()
        self.title, self.paragraphs = title, paragraphs

    def lines(self, width: int, scene: Scene) -> list[Span]:
        return [
            (line, style)
            for text, style in self.paragraphs
            for paragraph in text.split("\n")
            for line in wrap(paragraph, width)
        ]

    def height(self, width: int, scene: Scene) -> int:
        return len(self.lines(width, scene))

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        lines = self.lines(canvas.width, scene)
        for y, i in enumerate(self.scroll(len(lines), canvas.height)):
            canvas.put(0, y, *lines[i])

    def scroll(self, count: int, room: int) -> range:
        """The lines in view. Here the arrows move the text, not a cursor."""
        top, self.row.room = self.row.clamp(count - room + 1), room
        shown = range(top, min(count, top + room))
        more = scrolled(shown, count, "↑↓ lines")
        self.note = f"{more} · {self.hint}" if more else self.hint
        return shown


class Question(TextPopup):
    hint = "y yes · any other key no"

    def __init__(self, question: str, *on_yes: Callable[[], object]) -> None:
        super().__init__("Are you sure?", [(question, "bold")])
        self._on_yes = on_yes

    def press(self, key: str, controller: "Controller") -> bool:
        controller.popup = None
        for act in self._on_yes if key in ("y", "Y") else ():
            act()
        return True
