"""Numba, set up one way for every kernel. Importing this takes a while: do it late."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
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


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
    try:
        compiled = numba.njit(cache=True, **OPTIONS)(function)
        # Numba would pass a full disk on to whoever called the kernel.
        compiled._cache._guard_against_spurious_io_errors = lambda: suppress(OSError)
        return cast(F, compiled)
    except RuntimeError:  # no folder can be written
        return cast(F, numba.njit(**OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual


def inner(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)(function))
