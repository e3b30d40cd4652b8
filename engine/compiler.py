"""Numba, set up one way for every kernel. Importing this takes a while: do it late.

The cache uses Numba's private names, so pyproject.toml bounds Numba's version.
"""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from . import disk_cache

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts; and 1/0 is infinity, not an exception.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


SOURCES = "compiler.py", "compile/tape.py", "compile/plan.py", "*/kernels/*.py"
"""Every file that a kernel may be built from, so that an edit recompiles."""
CACHE_FOLDER = disk_cache.ROOT / "kernels" / disk_cache.digest_of(*SOURCES)[:16]


class KernelCache(NullCache):  # type: ignore[misc]
    """One checksummed file for each signature. A file that fails its checksum is compiled again.

    Numba's own cache runs damaged machine code, and processes race for its shared index.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: object, context: Any) -> object:
        code = disk_cache.read(self._path(signature, context.codegen()))
        return code and CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: object, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds this process's addresses
            return
        disk_cache.write(self._path(signature, compiled.codegen), dumps(compiled._reduce()))

    def _path(self, signature: object, codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        key = f"{numba.__version__} {self._name} {signature} {processor}"
        return CACHE_FOLDER / disk_cache.digest(key.encode())


def kernel(function: F) -> F:
    """Compile a top-level function of a kernels/ folder, and keep the machine code on disk."""
    compiled = numba.njit(**OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(F, compiled)


def inner(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function))
