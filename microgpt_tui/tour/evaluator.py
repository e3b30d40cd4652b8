"""A page's expressions and steps, worked out on a live debugger.

An expression is the debugger's own, with two additions: names that `let` has set, and the
functions of `Lookups`.
"""

import ast
import re
from typing import Any

from ..canvas.canvas import Span
from ..engine.debugger.debugger import Debugger
from ..engine.debugger.expressions import evaluate, target
from ..engine.explain.explanation import clipped
from ..engine.progress import Progress, silent
from ..engine.text import number, visible
from .languages import Words
from .lesson import LET, PLACEHOLDER, Source, check_step
from .lookups import FullText, Lookups
from .reader import parse

MOST_ITEMS = 10
WIDE = "\u2e80-\u9fff\uff00-\uffef"
SEAM = re.compile(rf"(?<=[{WIDE}])\n(?=[{WIDE}])|(?<=[，。、：；？！「」（）])\n|\n(?=[「（])")
"""A line's end within Chinese text, where no space belongs."""


class PageEvaluator(ast.NodeTransformer):
    def __init__(
        self, lookups: Lookups, names: dict[str, Any], source: Source, words: Words
    ) -> None:
        self.lookups, self.names, self.source, self.words = lookups, names, source, words
        self.debugger: Debugger = lookups.debugger

    def perform(self, step: str, progress: Progress = silent) -> None:
        if let := LET.fullmatch(step):
            self.names[let[1]] = self.value(let[2])
            return
        line = PLACEHOLDER.sub(lambda found: str(self.value(found[1])), step)
        with self.source.blaming(step):
            check_step(line)
            name, *rest = line.split(maxsplit=1)
            if name == "inspect":
                self.debugger.selected = target(self.debugger, "".join(rest)).node
            else:
                self.lookups.latest = self.debugger.execute(line, progress).data

    def value(self, expression: str) -> Any:
        with self.source.blaming(expression):
            return self._value(parse(expression))

    def spans(self, text: str) -> list[Span]:
        """The text, filled in. What the placeholders give is never read as markup."""
        spans = []
        for i, piece in enumerate(" ".join(SEAM.sub("", text).split()).split("`")):
            for j, part in enumerate(PLACEHOLDER.split(piece)):
                style = "accent bold" if i % 2 else "data" if j % 2 else ""
                spans.append((visible(self._shown(self.value(part)) if j % 2 else part), style))
        return spans

    def _value(self, tree: ast.expr) -> Any:
        tree = self.visit(tree)
        if isinstance(tree, ast.Constant):
            return tree.value
        return evaluate(self.debugger, ast.unparse(tree))

    def visit_Name(self, tree: ast.Name) -> ast.AST:
        return ast.Constant(self.names[tree.id]) if tree.id in self.names else tree

    def visit_Call(self, tree: ast.Call) -> ast.AST:
        name = ast.unparse(tree.func)
        if name in vars(Lookups) and not name.startswith("_"):
            return ast.Constant(getattr(self.lookups, name)(*map(self._value, tree.args)))
        return self.generic_visit(tree)

    def _shown(self, value: Any) -> str:
        if isinstance(value, list):
            items = [*map(self._shown, value[:MOST_ITEMS]), *["…"] * (len(value) > MOST_ITEMS)]
            return self.words.comma.join(items)
        if isinstance(value, FullText):
            return value
        if isinstance(value, float) or value is None:
            return number(value)
        if type(value) is int:
            return f"{value:,}".replace("-", "−")
        return clipped(str(value), 20) or self.words.nothing
