"""Who may import whom. Imports inside functions and under TYPE_CHECKING count too."""

import ast
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ENGINE = "microgpt_tui.engine"
INSIDE_A_RUN = tuple(f"{ENGINE}.{name}" for name in ("run", "compile", "capture"))
MAKERS_OF_RUNS = (
    *INSIDE_A_RUN,
    f"{ENGINE}.start",
    f"{ENGINE}.check",  # it follows a script from inside the script's own process
    f"{ENGINE}.diff",  # it runs the built-in model on a script's weights
    f"{ENGINE}.compare.scripts",  # it varies their seeds
    "microgpt_tui.cli",
)
BEHIND_THE_INTERFACE = {"job", "trainer", "tape", "builtin"}


@cache
def modules():
    """Each one's name, with its package and its tree."""
    found = {}
    for folder, prefix in ("microgpt_tui", []), ("engine", ["microgpt_tui"]):
        for path in (ROOT / folder).rglob("*.py"):
            *package, stem = *prefix, *path.relative_to(ROOT).with_suffix("").parts
            name = ".".join(package if stem == "__init__" else [*package, stem])
            found[name] = ".".join(package), ast.parse(path.read_text("utf-8"))
    return found


@cache
def imports(module):
    package, tree = modules()[module]
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{base}.{alias.name}" for alias in node.names)
            found |= {name if name in modules() else base for name in names}
    return found


def within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def users_of_runs():
    return [module for module in modules() if not within(module, MAKERS_OF_RUNS)]


def test_there_are_no_import_circles():
    assert f"{ENGINE}.recording.moment" in imports(f"{ENGINE}.debugger.debugger")
    try:
        TopologicalSorter({module: imports(module) for module in modules()}).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_only_the_makers_of_runs_import_their_parts():
    pairs = [(user, used) for user in users_of_runs() for used in imports(user)]
    assert [pair for pair in pairs if within(pair[1], INSIDE_A_RUN)] == []


def test_nothing_reaches_past_a_runs_interface():
    reaching = [
        f"{module}:{node.lineno} .{node.attr}"
        for module in users_of_runs()
        for node in ast.walk(modules()[module][1])
        if isinstance(node, ast.Attribute) and node.attr in BEHIND_THE_INTERFACE
    ]
    assert reaching == []


def test_the_engine_imports_nothing_of_the_screen():
    used = {name for module in modules() if within(module, [ENGINE]) for name in imports(module)}
    outer = {name for name in used if within(name, ["microgpt_tui", "textual", "rich"])}
    assert {name for name in outer if not within(name, [ENGINE])} <= {"microgpt_tui"}
