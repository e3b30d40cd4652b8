"""The errors that users are meant to read. Each message is complete and needs no traceback."""

from collections.abc import Callable


class MicrogptError(Exception):
    """Something the user can act on. `status` is the command line's exit status."""

    status = 1


class InputError(MicrogptError):
    """A wrong call, an impossible setting or an unusable file."""

    status = 2


class CommandError(MicrogptError):
    """A debugger command that could not be carried out. Nothing has changed."""


class Interrupted(MicrogptError):
    """The user stopped long work. Raised by a progress callback."""

    def __init__(self) -> None:
        super().__init__("interrupted")


class NeedsConsent(CommandError):
    """A command that will only go ahead if the user agrees.

    An interface that can ask shows `question` and, on a yes, calls `agree` and runs the command
    again. Elsewhere this is an ordinary error, and its message says how to agree beforehand.
    """

    def __init__(self, message: str, question: str, agree: Callable[[], None]) -> None:
        super().__init__(message)
        self.question, self.agree = question, agree

    def along_with(self, earlier: Callable[[], None]) -> "NeedsConsent":
        """A yes to this question renews the yes to an earlier one, for the command's next try."""

        def agree() -> None:
            earlier()
            self.agree()

        return NeedsConsent(str(self), self.question, agree)
