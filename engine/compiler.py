"""Numba, set up one way for every kernel. Importing this takes a while: do it late."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts; and 1/0 is infinity, not an exception.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> Path:
    """Numba notices edits to a kernel's own file only, so the folder is named after them all."""
    here = Path(__file__).parent
    files = [here / "compiler.py", *here.glob("model/*.py"), *here.glob("*/kernels/*.py")]
    digest = hashlib.sha256(__name__.encode() + b"".join(p.read_bytes() for p in sorted(files)))
    return user_cache_path("microgpt-tui") / "kernels" / digest.hexdigest()[:16]


CACHE_FOLDER = str(_cache_folder())


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache, but a damaged file or a full disk only means compiling again."""

    def load_overload(self, signature: object, context: object) -> object:
        """The original first loads all that compiling needs, which takes a tenth of a second."""
        with suppress(OSError, EOFError, UnpicklingError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, compiled)


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**OPTIONS)(function)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
    with suppress(RuntimeError):  # no folder can be written
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = usual
    return cast(F, compiled)


def inner(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function))
