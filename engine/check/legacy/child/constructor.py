"""Hearing of each new node, at no cost while nobody is listening.

The constructor's code is swapped, and the class is left alone: Python stops optimising a class
that keeps changing.
"""

import sys
from collections.abc import Callable, Container
from types import CodeType, FrameType, FunctionType
from typing import Any

OnNode = Callable[[Any, tuple[Any, ...], FrameType], None]
"""Told of a new node, its constructor's arguments, and the frame that made it."""
OnCall = Callable[[FrameType, Any, Any], Any]

# New code must have as many free variables as the old, and can't count on the script's globals.
WATCHING = """
def enclosing({free}):
    def __init__(node, /, *args, **kwargs):
        init, tell, frame = "TOOLS"
        init(node, *args, **kwargs)
        return tell(node, (*args, *kwargs.values()) if kwargs else args, frame(1))
        [{free}]
    return __init__
"""


class Constructor:
    def __init__(self, init: FunctionType) -> None:
        self._init, self.code = init, init.__code__
        self._plain = FunctionType(
            self.code, init.__globals__, None, init.__defaults__, init.__closure__
        )
        self._plain.__kwdefaults__ = init.__kwdefaults__
        source = WATCHING.format(free=", ".join(self.code.co_freevars))
        self._traced: OnNode | None = None
        self._watching = _inner(_inner(compile(source, "<microgpt-tui>", "exec")))

    def tell(self, listener: OnNode | None, traced: bool = False) -> None:
        """If `tracing` is under way, `traced` is much quicker, but tells of nodes still empty."""
        self._traced, listener = (listener, None) if traced else (None, listener)
        code = self._watching
        tools = self._plain, listener, sys._getframe
        constants = tuple(tools if constant == "TOOLS" else constant for constant in code.co_consts)
        self._init.__code__ = code.replace(co_consts=constants) if listener else self.code

    def tracing(self, on_call: OnCall, ignored: Container[int]) -> OnCall:
        """A trace function, whose listener runs untraced. Other calls go to `on_call`."""
        code = self.code

        def traced(frame: Any, event: str, arg: object) -> Any:
            if (called := frame.f_code) is not code:
                return None if id(called) in ignored else on_call(frame, event, arg)
            if self._traced:
                node, *given = frame.f_locals.values()
                self._traced(node, (*given,), frame.f_back)
            return None

        return traced


def _inner(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))
