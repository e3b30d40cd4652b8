"""The errors that users are meant to read. Each message is complete and needs no traceback."""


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
