"""Telling a port to NumPy, PyTorch or the like from a scalar model that only imports one."""

import ast
import sys
import warnings
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType

from ..errors import InputError
from .source import read_source

LIBRARIES = {
    "torch": "PyTorch",
    "jax": "JAX",
    "flax": "JAX",
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "mlx": "MLX",
    "tinygrad": "tinygrad",
    "paddle": "PaddlePaddle",
    "cupy": "CuPy",
    "autograd": "Autograd",
    "numpy": "NumPy",
}
GRADIENTS = {"grad", "gradient", "_grad"}
COMPANIONS = "matplotlib", "tqdm", "requests", "tiktoken", "wandb", "pandas", "scipy", "optax"
"""Common beside a port, and known to have no Value class even where they aren't installed."""
ONLY_SCALARS = "only scalar models, built from a Value class like microgpt's, can be followed"


def refuse_port(script: str) -> None:
    """Judged from the source alone, and only where no class of scalar nodes can be in it."""
    folder, imported = Path(script).absolute().parent, set()
    waiting: list[tuple[Path, str | bytes]] = [(folder, read_source(script))]
    seen: set[Path] = set()
    while waiting:
        home, source = waiting.pop()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
        except (SyntaxError, ValueError):
            return
        if any(map(_may_be_node_class, ast.walk(tree))):
            return
        for level, name in _imports(tree):
            top, base = name.partition(".")[0], (home / "_").parents[level - 1] if level else folder
            if files := list(_own_files(base, name)):
                waiting += [(f.parent, f.read_bytes()) for f in files if f not in seen]
                seen.update(files)
            elif top in LIBRARIES:
                imported.add(top)
            elif not level and _may_hold_node_class(name):
                return
    for module, library in LIBRARIES.items():
        if module in imported:
            raise InputError(
                f"can't follow {script}: it computes with {library} arrays, and {ONLY_SCALARS}"
            )


def array_node(frame: FrameType) -> str | None:
    """Why a script can't be followed, if this call of `__init__` makes a node of a whole array."""
    code = frame.f_code
    if code.co_argcount > 1 and not GRADIENTS.isdisjoint(code.co_names):
        node, data = (frame.f_locals.get(name) for name in code.co_varnames[:2])
        library = LIBRARIES.get(type(data).__module__.partition(".")[0])
        if getattr(data, "ndim", 0) and library:
            return f"its {type(node).__name__} class holds {library} arrays, and {ONLY_SCALARS}"
    return None


def _may_be_node_class(node: ast.AST) -> bool:
    """A class that gives itself a gradient. A module of PyTorch's only touches those of others."""
    if not isinstance(node, ast.ClassDef):
        return False
    for part in ast.walk(node):
        match part:
            case ast.FunctionDef(args=ast.arguments(args=[ast.arg(arg=own), *_])) if any(
                isinstance(use, ast.Attribute)
                and use.attr in GRADIENTS
                and getattr(use.value, "id", None) == own
                for use in ast.walk(part)
            ):
                return True
            case ast.FunctionDef(name="__add__" | "__mul__"):
                return True
            case ast.AnnAssign(target=ast.Name(id=name)) if name in GRADIENTS:
                return True
    return False


def _may_hold_node_class(name: str) -> bool:
    """Such as micrograd, or a module that the script finds by changing `sys.path`."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return top in ("importlib", "runpy")
    moved = not PathFinder.find_spec(top) and name.rpartition(".")[2] in ("*", top)
    return "grad" in top or name.endswith(".Value") or (moved and top not in COMPANIONS)


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """How many dots each begins with, and the whole dotted name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = f"{node.module}." if node.module else ""
            yield from ((node.level, module + alias.name) for alias in node.names)


def _own_files(folder: Path, name: str) -> Iterator[Path]:
    for part in name.split("."):
        folder /= part
        yield from filter(Path.is_file, (folder / "__init__.py", folder.with_suffix(".py")))
