"""What a panel or a view may ask of the screen. The screen's `Controller` provides it."""

from collections.abc import Callable, Iterable
from typing import Protocol

from ..engine.recording.labels import label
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
    def scene(self) -> Scene: ...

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


def visit_update(
    controller: Controls, iteration: int, param: int, then: Callable[[], None] | None = None
) -> None:
    """A script may update its weights in any order, or not at all: only the iteration can tell."""

    def find() -> None:
        episode = controller.scene.episode
        if (update := episode.update) and update.event_of[param] <= len(update.order):
            controller.visit(f"{iteration} adam {update.event_of[param]}", then)
        else:
            controller.say(f"Iteration {iteration} doesn't update {label(episode, param)}")

    episode = controller.scene.episode
    if controller.scene.run.settings:
        controller.visit(f"{iteration} adam {param + 1}", then)
    elif (episode.number, episode.is_sample) == (iteration, False):
        find()
    else:
        controller.visit(f"{iteration} backward end", find)


def typing(text: str) -> Callable[[Controls], None]:
    """The action of a key that begins a command, for the user to finish."""
    return lambda controller: controller.open_prompt(text)
