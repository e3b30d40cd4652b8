"""What a panel or a view may ask of the screen. The screen's `Controller` provides it."""

from collections.abc import Callable, Iterable
from typing import Protocol

from .scene import Scene


class SelectionControls(Protocol):
    @property
    def node(self) -> int | None:
        """The focused panel's node, or else the inspector's."""

    def select(self, node: int | None) -> None:
        """Pin a node. Backspace returns to the one before."""

    def inspect(self, node: int) -> None:
        """Pin a node, and open it in the Step view."""


class Controls(Protocol):
    @property
    def scene(self) -> Scene | None: ...

    @property
    def selection(self) -> SelectionControls: ...

    def run(self, line: str, then: Callable[[], None] | None = None) -> None:
        """Queue a command. `then` follows if it succeeds."""

    def visit(self, place: str, then: Callable[[], None] | None = None) -> None:
        """`goto` a place in the run."""

    def press(self, key: str) -> None: ...

    def say(self, text: str, style: str = "") -> None: ...

    def open_prompt(self, text: str = "") -> None:
        """Open the command line, with this much typed."""

    def ask(
        self,
        label: str,
        submit: Callable[[str], None],
        *,
        words: Callable[[str], Iterable[str]] = ...,
        changed: Callable[[str], None] = ...,
        text: str = "",
    ) -> None:
        """Ask for a line of text. `words` gives completions for what follows a text."""

    def node_named(self, expression: str) -> int:
        """The node that an expression names at the cursor. Raises a MicrogptError if none."""

    def refresh(self) -> None:
        """Draw now, so that the panels know their selections."""
