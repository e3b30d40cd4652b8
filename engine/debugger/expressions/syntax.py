"""An expression's text and tree, and errors that point into it."""

import ast
import unicodedata
import warnings
from functools import cached_property

from ...errors import CommandError
from ...text import visible

LONGEST = 1000
MOST_PARTS = 200
DEEPEST = 50


class Expression:
    """Python's parser reads the text. Nothing is ever compiled or run."""

    def __init__(self, text: str) -> None:
        self.text = text = " ".join(text.strip().splitlines())
        if not text:
            raise CommandError("an expression is missing, such as: loss < 2")
        if len(text) > LONGEST:
            raise CommandError(f"an expression can have at most {LONGEST:,} characters")
        self.tree = self._parse()
        self.parts = [part for part in ast.walk(self.tree) if isinstance(part, ast.expr)]
        self.names = names_in(self.tree)
        if len(self.parts) > MOST_PARTS:
            raise CommandError(f"an expression can have at most {MOST_PARTS} parts")
        if _depth(self.tree) > DEEPEST:
            raise CommandError(f"an expression can be nested at most {DEEPEST} deep")

    def source(self, part: ast.expr) -> str:
        return self._sources[part]

    def error(self, part: ast.expr, message: str) -> CommandError:
        """Points at a part or, for `x.name`, at the name."""
        end = len(self.text.encode()[: part.end_col_offset].decode())
        shown = part.attr if isinstance(part, ast.Attribute) else self.source(part)
        return self._pointing(message, end - len(shown), end)

    @cached_property
    def roots(self) -> dict[ast.expr, str]:
        """For each part such as `net.rows[0]`, the name that it begins with; otherwise ""."""
        roots: dict[ast.expr, str] = {}
        for part in reversed(self.parts):
            if isinstance(part, ast.Attribute | ast.Subscript):
                roots[part] = roots[part.value]
            else:
                roots[part] = part.id if isinstance(part, ast.Name) else ""
        return roots

    @cached_property
    def _sources(self) -> dict[ast.expr, str]:
        raw = self.text.encode()
        return {p: raw[p.col_offset : p.end_col_offset].decode(errors="ignore") for p in self.parts}

    def _parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            column = min((error.offset or len(self.text) + 1) - 1, len(self.text))
            message = error.msg.partition(" (")[0].partition(". ")[0]
            if column == len(self.text):
                message = "the expression ends too soon"
            elif self.text[column] == "=":
                message = "write == to compare"
            raise self._pointing(message, column, column + 1) from None
        except (ValueError, RecursionError, MemoryError):
            raise CommandError("that can't be read as an expression") from None

    def _pointing(self, message: str, start: int, end: int) -> CommandError:
        text, start = visible(self.text), max(0, start)
        carets = " " * _width(text[:start]) + "^" * max(1, _width(text[start:end]))
        return CommandError(f"{message}\n  {text}\n  {carets}")


def names_in(tree: ast.expr) -> set[str]:
    return {part.id for part in ast.walk(tree) if isinstance(part, ast.Name)}


def _depth(tree: ast.AST) -> int:
    return 1 + max(map(_depth, ast.iter_child_nodes(tree)), default=0)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)
