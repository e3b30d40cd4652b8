"""A time-travel debugger for training a GPT."""

import os
from typing import TYPE_CHECKING

if not os.path.isdir(os.path.join(__path__[0], "engine")):
    __path__.append(os.path.dirname(__path__[0]))  # in a checkout, engine/ is beside this package

from .engine.errors import CommandError, InputError, MicrogptError, NeedsConsent

if TYPE_CHECKING:
    from .api import (
        History,
        Place,
        Session,
        Settings,
        Verdict,
        check,
        diff,
        open_run,
        open_saved,
        open_script,
    )
else:

    def __getattr__(name: str) -> object:
        """The API needs NumPy, which the command line's --help shouldn't wait for."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = "0.1.0"
__all__ = [
    "CommandError",
    "History",
    "InputError",
    "MicrogptError",
    "NeedsConsent",
    "Place",
    "Session",
    "Settings",
    "Verdict",
    "check",
    "diff",
    "open_run",
    "open_saved",
    "open_script",
]
