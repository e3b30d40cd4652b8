"""Numba, set up one way for every kernel. Importing this takes a while: do it late.

The cache uses Numba's private names, so pyproject.toml bounds Numba's version.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from .errors import CommandError
from .storage.files import write_atomically

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts; and 1/0 is infinity, not an exception.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> Path:
    """Named after every file that a kernel may be built from, so that an edit recompiles."""
    here = Path(__file__).parent
    files = [
        here / "compiler.py",
        here / "compile/tape.py",
        here / "compile/plan.py",
        *here.glob("model/*.py"),
        *here.glob("*/kernels/*.py"),
    ]
    versions = f"{sys.version} {numba.__version__}".encode()
    digest = sha256(versions + b"".join(path.read_bytes() for path in sorted(files)))
    return user_cache_path("microgpt-tui", appauthor=False) / "kernels" / digest.hexdigest()[:16]


CACHE_FOLDER = _cache_folder()
cache_access: list[Callable[[], AbstractContextManager[object]]] = [nullcontext]
"""The last is entered around each use of the cache. A script's process lifts its overlay so."""


class KernelCache(NullCache):  # type: ignore[misc]
    """One checksummed file for each signature. A file that fails its checksum is compiled again.

    Numba's own cache runs damaged machine code, and processes race for its shared index.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: object, context: Any) -> object:
        path = self._path(signature, context.codegen())
        with suppress(OSError), cache_access[-1]():
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == _checksum(path, code):
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: object, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds this process's addresses
            return
        path, code = self._path(signature, compiled.codegen), dumps(compiled._reduce())
        with suppress(OSError, CommandError), cache_access[-1]():  # a full or read-only disk
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, [_checksum(path, code), b"\n", code], replace=True)

    def _path(self, signature: object, codegen: Any) -> Path:
        key = f"{self._name} {signature} {codegen.magic_tuple()}"  # the last names the processor
        return CACHE_FOLDER / sha256(key.encode()).hexdigest()[:32]


def _checksum(path: Path, code: bytes) -> bytes:
    return sha256(path.name.encode() + code).hexdigest().encode()


def kernel(function: F) -> F:
    """Compile a top-level function of a kernels/ folder, and keep the machine code on disk."""
    compiled = numba.njit(**OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(F, compiled)


def inner(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function))
