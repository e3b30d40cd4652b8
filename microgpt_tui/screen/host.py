"""What the controller needs from the program that shows it."""

from collections.abc import Callable


class ScreenHost:
    """The app overrides every method. As it stands, it serves a screenshot's single frame."""

    def post(self, callback: Callable[[], None]) -> None:
        """Call it on the screen's thread, then redraw. Safe from any thread."""

    def after(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call it later, then redraw."""

    def palette(self) -> None:
        """Open the command palette."""

    def copy_to_clipboard(self, text: str) -> None:
        """Ask the terminal to put text on the clipboard."""

    def action_suspend_process(self) -> None:
        """Stop, as Ctrl+Z does in a shell."""

    def lend_terminal(self, work: Callable[[], None]) -> None:
        """Put the screen away while another program runs."""
        work()

    def leave(self, error: Exception | None = None) -> None:
        """End the program."""
