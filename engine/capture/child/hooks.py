"""Running a script as `python SCRIPT` would, rewritten so that an accelerator hears its calls."""

import ast
import builtins
import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ...addresses import address
from ..nodes import NodeClass
from ..tracing import rewrite
from ..tracing.compiler import Function
from ..tracing.writer import Number, active, pick
from .accelerator import Accelerator
from .scope import is_own, own_folders
from .sweeps import Sweeps

YOUNG_OBJECTS = 1500
"""Between collections. A tape and the nodes that Python made on it are a cycle."""
OUR_FRAMES = 12
"""Room on the stack for our own calls, so that the script overflows no sooner than it would."""


def _compiled(source: str | bytes, file: str) -> CodeType:
    return compile(rewrite.rewrite(ast.parse(source, file)), file, "exec", dont_inherit=True)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.get_data(self.path), self.path)


class _Finder(PathFinder):
    """The script's own modules are rewritten too."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = super().find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_own(spec.origin):
            spec.loader = _Loader(name, spec.origin)
        return spec


class Host:
    """`found` is given the Value class as the first node is made, and makes the accelerator."""

    def __init__(self, found: Callable[[NodeClass], Accelerator]) -> None:
        self.accelerator: Accelerator | None = None
        self.sweeps = Sweeps()
        self.on_constructor: Callable[[FrameType], None] = lambda frame: None
        """Hears of every other `__init__` until then."""
        self.on_call: Callable[[Any, tuple[Any, ...]], None] | None = None
        self._found = found

    def run(
        self, script: str, source: str, arguments: Sequence[str], starting: Callable[[], None]
    ) -> None:
        file = os.path.abspath(script)
        code = _compiled(source, file)
        module = _become_main(file, [script, *arguments])
        vars(builtins).update(
            {
                rewrite.FUNCTION: self.function,
                rewrite.EXPRESSION: self.expression,
                rewrite.TRACING: active,
                rewrite.PICK: pick,
                rewrite.CHOOSE: self.choose,
                rewrite.UNKNOWN: lambda test: type(test) is Number,
                rewrite.SWEEP: self.sweeps,
            }
        )
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
        gc.freeze()  # so that a full collection needn't search Numba
        gc.set_threshold(YOUNG_OBJECTS)
        starting()
        threading.settrace(self._look_for_class)
        sys.settrace(self._look_for_class)
        try:
            exec(code, vars(module))
        finally:
            sys.settrace(None)

    def _look_for_class(self, frame: FrameType, event: str, arg: object) -> None:
        if self.accelerator:
            sys.settrace(None)  # another thread has found it
        elif frame.f_code.co_name != "__init__":
            return
        elif kind := NodeClass.made_by(frame):
            sys.settrace(None)
            threading.settrace(None)
            if folder := os.path.dirname(kind.constructor.code.co_filename):  # a dataclass has none
                own_folders.append(folder)
                is_own.cache_clear()
            self.accelerator = self.sweeps.accelerator = self._found(kind)
        else:
            self.on_constructor(frame)

    def function(self, function: Any) -> Any:
        site = Function(function.__code__)

        @wraps(function)
        def compiled_call(*args: Any, **kwargs: Any) -> Any:
            accelerator = self.accelerator
            if accelerator is None or (accelerator.is_paused and not active):
                return function(*args, **kwargs)
            if active:
                return accelerator.compiler.nested(site, function, args, kwargs)
            if self.on_call and not kwargs:
                self.on_call(compiled_call, args)
            if site.given_up or not accelerator.is_on:
                return function(*args, **kwargs)
            return accelerator.call(site, function, args, kwargs)

        return compiled_call

    def expression(self, function: FunctionType, *args: Any) -> Any:
        accelerator = self.accelerator
        if accelerator and active:
            return accelerator.compiler.comprehension(function, *args)
        if accelerator is None or accelerator.is_paused or not accelerator.is_on:
            return function(*args)
        site = accelerator.compiler.site(function.__code__)
        return function(*args) if site.given_up else accelerator.call(site, function, args, {})

    def choose(self, sides: FunctionType, condition: Any) -> Any:
        assert self.accelerator
        return self.accelerator.compiler.choose(sides, condition)


def _become_main(file: str, argv: list[str]) -> ModuleType:
    folder = os.path.dirname(os.path.realpath(file))
    own_folders.append(os.path.dirname(file))
    sys.argv = argv
    sys.path.insert(0, folder)
    for name in [name for name in sys.modules if name not in sys.builtin_module_names]:
        beside = os.path.join(folder, f"{name}.py")
        if name != "__main__" and beside != os.path.realpath(file) and os.path.isfile(beside):
            del sys.modules[name]  # the script's own file of that name comes first
    sys.setrecursionlimit(sys.getrecursionlimit() + OUR_FRAMES)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, module.__loader__ = file, SourceFileLoader("__main__", file)
    vars(module).update(__builtins__=builtins, __cached__=None, __annotations__={})
    return module


def drop_our_frames(error: BaseException | None) -> None:
    """Leave the traceback as Python would have it: without our frames, or those that rewriting
    added."""
    package, done = os.path.dirname(os.path.dirname(__file__)), set()
    while error and address(error) not in done:
        done.add(address(error))
        kept, step, is_added = [], error.__traceback__, False
        while step:
            code = step.tb_frame.f_code
            is_ours = code.co_filename.startswith((package, "<microgpt-tui>"))
            if not (is_ours or (is_added and code.co_name == "<lambda>")):
                kept.append(step)
            step, is_added = step.tb_next, is_ours and (is_added or code.co_name == "expression")
        for earlier, later in zip(kept, [*kept[1:], None]):
            earlier.tb_next = later
        error.__traceback__ = kept[0] if kept else None
        error = error.__cause__ or error.__context__
