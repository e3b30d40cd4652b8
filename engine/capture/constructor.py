"""Hearing of each new node, at no cost while nobody is listening.

The constructor's code is swapped, and the class is left alone: Python stops optimising a class
that keeps changing.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType, FunctionType
from typing import Any

OnNode = Callable[[Any, tuple[Any, ...], FrameType], None]
"""Told of a new node, its constructor's arguments, and the frame that made it."""

# New code must have as many free variables as the old, and can't count on the script's globals.
WATCHING = """
def enclosing({free}):
    def __init__(node, /, *args, **kwargs):
        own, frame, suspend, resume = "TOOLS"
        tracing = suspend()
        try:
            own.plain(node, *args, **kwargs)
            return own.listener(node, (*args, *kwargs.values()) if kwargs else args, frame(1))
        finally:
            resume(tracing)
        [{free}]
    return __init__
"""


def suspend_tracing() -> Any:
    """Our own code is quicker with no trace function. From Python 3.12, changing that is slow."""
    if function := sys.gettrace() if sys.version_info < (3, 12) else None:
        sys.settrace(None)
    return function


def resume_tracing(function: Any) -> None:
    if function and not sys.gettrace():  # a new recording brings its own
        sys.settrace(function)


class Constructor:
    def __init__(self, init: FunctionType) -> None:
        self.function, self.code = init, init.__code__
        self.plain = FunctionType(
            self.code, init.__globals__, None, init.__defaults__, init.__closure__
        )
        """The script's own, which tells nobody."""
        self.plain.__kwdefaults__ = init.__kwdefaults__
        self.listener: OnNode | None = None
        source = WATCHING.format(free=", ".join(self.code.co_freevars))
        code, tools = (
            _inner(_inner(compile(source, "<microgpt-tui>", "exec"))),
            (self, sys._getframe, suspend_tracing, resume_tracing),
        )
        constants = tuple(tools if constant == "TOOLS" else constant for constant in code.co_consts)
        self._watching = code.replace(co_consts=constants)

    def tell(self, listener: OnNode | None) -> None:
        if bool(listener) != bool(self.listener):
            self.function.__code__ = self._watching if listener else self.code
        self.listener = listener

    @contextmanager
    def telling(self, listener: OnNode | None) -> Iterator[None]:
        usual = self.listener
        self.tell(listener)
        try:
            yield
        finally:
            self.tell(usual)


def _inner(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))
