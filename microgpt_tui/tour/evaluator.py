"""A page's expressions and steps, worked out on a live debugger.

An expression is the debugger's own, with two additions: names that `let` has set, and the
functions of `Lookups`.
"""

import ast
import re
from typing import Any

from ..canvas.canvas import Span
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.expressions import evaluate
from ..engine.explain.explanation import clipped
from ..engine.progress import Progress, silent
from ..engine.text import number, visible
from .lookups import FullText, Lookups

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
LET = re.compile(r"let (\w+) = (.+)")
MOST_ITEMS = 10


class PageEvaluator(ast.NodeTransformer):
    def __init__(self, lookups: Lookups, names: dict[str, Any]) -> None:
        self.lookups, self.names = lookups, names
        self.debugger: Debugger = lookups.debugger

    def perform(self, step: str, progress: Progress = silent) -> None:
        if let := LET.fullmatch(step):
            self.names[let[1]] = self.value(let[2])
        else:
            line = PLACEHOLDER.sub(lambda found: str(self.value(found[1])), step)
            self.lookups.latest = self.debugger.execute(line, progress).data

    def value(self, expression: str) -> Any:
        return self._value(ast.parse(expression, mode="eval").body)

    def spans(self, text: str) -> list[Span]:
        """The text, filled in. What the placeholders give is never read as markup."""
        spans = []
        for i, piece in enumerate(" ".join(text.split()).split("`")):
            for j, part in enumerate(PLACEHOLDER.split(piece)):
                style = "accent bold" if i % 2 else "data" if j % 2 else ""
                spans.append((visible(_shown(self.value(part)) if j % 2 else part), style))
        return spans

    def _value(self, tree: ast.expr) -> Any:
        tree = self.visit(tree)
        if isinstance(tree, ast.Constant):
            return tree.value
        return evaluate(self.debugger, ast.unparse(tree))

    def visit_Name(self, tree: ast.Name) -> ast.AST:
        return ast.Constant(self.names[tree.id]) if tree.id in self.names else tree

    def visit_Call(self, tree: ast.Call) -> ast.AST:
        if function := getattr(self.lookups, ast.unparse(tree.func), None):
            return ast.Constant(function(*map(self._value, tree.args)))
        return self.generic_visit(tree)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        items = [*map(_shown, value[:MOST_ITEMS]), *["…"] * (len(value) > MOST_ITEMS)]
        return ", ".join(items)
    if isinstance(value, FullText):
        return value
    if isinstance(value, str):
        return clipped(value, 20) or "(nothing)"
    return f"{value:,}" if isinstance(value, int) else number(value)
