"""Walks an expression's tree. Whatever isn't spelled out here is refused."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...errors import CommandError
from ...recording.nodes import Nodes
from ..command import did_you_mean
from . import operations as ops
from .scope import NameScope, Path
from .syntax import Expression
from .values import (
    UNKNOWN,
    Absent,
    NoValue,
    Numbers,
    Reference,
    Rows,
    Split,
    Texts,
    Value,
    common,
    from_python,
    groups,
    listed,
    numbered,
    numbers,
)

FIELDS = ("data", "grad", "m", "v")
FUNCTIONS = ("abs", "dot", "len", "max", "min", "node", "norm", "sum")
Read = Numbers | str | list[str]


def over_rows(
    expression: Expression, tree: ast.expr, scope: NameScope, as_truth: bool = False
) -> Iterator[tuple[Rows, Read]]:
    """Evaluate at each of the scope's rows, in as few groups as can be."""
    interpreter = Interpreter(expression, scope)
    try:
        with np.errstate(all="ignore"):
            value = interpreter.truth(tree) if as_truth else interpreter.read(tree)
    except Split as split:
        keys = split.keys
    else:
        yield slice(None), value
        return
    for group in groups(keys):
        for rows, value in over_rows(expression, tree, scope.only(group), as_truth):
            yield group[rows], value


@dataclass
class Interpreter:
    expression: Expression
    scope: NameScope

    def value(self, tree: ast.expr) -> Value:
        """Nodes are left unread."""
        try:
            return self._value(tree)
        except NoValue as wrong:
            if isinstance(wrong, Absent) and not self.scope.strict:
                return None
            raise self.expression.error(tree, str(wrong)) from None

    def read(self, tree: ast.expr) -> Read:
        if not isinstance(value := self.value(tree), Reference):
            return UNKNOWN if value is None else value
        found = self.scope.read(value)
        return Numbers(found.values, found.known, numbered(value.nodes))

    def truth(self, tree: ast.expr) -> Numbers:
        value = self._one(tree)
        return numbers(bool(value), kind=bool) if isinstance(value, str) else value

    def _one(self, tree: ast.expr) -> Numbers | str:
        value = self.read(tree)
        if isinstance(value, list) or (isinstance(value, Numbers) and not value.layout.is_single):
            advice = "pick an item, as in [0], or use max or min"
            raise self.expression.error(tree, f"this is a list: {advice}")
        return value

    def _numbers(self, tree: ast.expr, single: bool = False) -> Numbers:
        value = self._one(tree) if single else self.read(tree)
        if not isinstance(value, Numbers):
            raise self.expression.error(tree, "this is text, and a number is needed")
        return value

    def _value(self, tree: ast.expr) -> Value:
        if (name := self.scope.paths.get(self._path(tree))) is not None:
            return Reference(Nodes(self.scope.parameters[name][()]))
        match tree:
            case ast.Constant(value):
                return from_python(value)
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute():
                return self._field(tree)
            case ast.Subscript(_, index):
                return self._item(self._owner(tree), index)
            case ast.List(items) | ast.Tuple(items):
                return listed([self._numbers(item, single=True) for item in items])
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                return self._call(name, arguments)
            case ast.Call(function, _, []):
                known = did_you_mean(self.expression.source(function), FUNCTIONS)
                known = known or f"; there are {', '.join(FUNCTIONS)}"
                raise self.expression.error(function, f"no such function{known}")
            case ast.BinOp(a, op, b) if type(op) in ops.ARITHMETIC:
                operands = self._numbers(a), self._numbers(b)
                return ops.arithmetic(type(op), *operands, self.scope.strict)
            case ast.UnaryOp(ast.Not(), a):
                return ops.negated(self.truth(a))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, a):
                apply = np.negative if isinstance(sign, ast.USub) else np.positive
                return ops.each(apply, self._numbers(a))
            case ast.BoolOp(joint, items):
                join = ops.both if isinstance(joint, ast.And) else ops.either
                return join([self.truth(item) for item in items])
            case ast.Compare(first, signs, rest):
                links = list(map(self._compare, signs, [first, *rest], rest))
                return ops.both(links) if len(links) > 1 else links[0]
        raise NoValue(
            "an expression can't do this: it has names, arithmetic, comparisons and logic"
        )

    def _path(self, tree: ast.expr) -> Path:
        """The names and keys that lead to a group of parameters; empty where none can."""
        if (self.expression.roots[tree],) not in self.scope.paths:
            return ()
        match tree:
            case ast.Name(name):
                return (name,)
            case ast.Attribute(owner, name) if self._holds_weights(path := self._path(owner)):
                return (*path, name)
            case ast.Subscript(owner, index) if not isinstance(index, ast.Slice):
                if self._holds_weights(path := self._path(owner)):
                    key = self._one(index)
                    return (*path, key if isinstance(key, str) else self._constant(key, index))
        return ()

    def is_container(self, tree: ast.expr) -> bool:
        """Whether it only leads to groups of parameters, as `net.rows[0]` to `net.rows[0].w`."""
        return self._holds_weights(self._path(tree))

    def _holds_weights(self, path: Path) -> bool:
        return self.scope.paths.get(path, "") is None

    def _owner(self, tree: ast.Attribute | ast.Subscript) -> Value:
        """Where the tree names no weights within an object that holds some, suggest those."""
        if not self._holds_weights(path := self._path(tree.value)):
            return self.value(tree.value)
        with suppress(CommandError):
            if (variable := self.value(tree.value)) is not None:
                return variable
        raise self._no_name(self.expression.source(tree), path)

    def _name(self, name: str) -> Value:
        try:
            return "BOS" if name == "BOS" else self.scope.name(name)
        except KeyError:
            raise self._no_name(name, (name,)) from None

    def _no_name(self, name: str, path: Path) -> NoValue:
        if name in FUNCTIONS:
            return NoValue(f"{name} is a function: write {name}(…)")
        paths = self.scope.paths.items()
        inside = [to for way, to in paths if to and (way[: len(path)] == path or name in way)]
        if inside:
            nearest = did_you_mean(name, inside) or f"; did you mean {inside[0]}?"
        else:
            nearest = did_you_mean(name, self.scope.names())
        return NoValue(f"no name {name!r:.40}{nearest}")

    def _field(self, tree: ast.Attribute) -> Value:
        field, parameters, owner = tree.attr, self.scope.parameters, self._owner(tree)
        if field not in FIELDS:
            nearest = did_you_mean(field, FIELDS) or "; there are data, grad, m and v"
            raise NoValue(f"no field {field!r:.40}{nearest}")
        if owner is None:
            return None
        if not isinstance(owner, Reference) or owner.field:
            raise Absent(f"only a node has .{field}, and this is a plain value")
        if field in ("m", "v") and (owner.nodes.flat >= parameters.count).any():
            raise NoValue(f"only a parameter has .{field}")
        return Reference(owner.nodes, field, owner.eventually, owner.choice)

    def _item(self, value: Value, index: ast.expr) -> Value:
        if isinstance(index, ast.Slice):
            given = index.lower, index.upper, index.step
            ends = [part and self._whole_number(part) for part in given]
            if ends[2] == 0:
                raise NoValue("a slice's step can't be 0")
            missing = any(part and end is None for part, end in zip(given, ends))
            return None if value is None or missing else ops.item(value, slice(*ends))
        place: int | None
        if isinstance(index, ast.Constant) and type(index.value) is int:
            place = index.value
        elif not isinstance(word := self._one(index), str):
            place = self._constant(word, index)
        elif (place := self.scope.token_id(word)) is None:
            raise self.expression.error(index, f"there is no token {word!r:.40}")
        elif value is not None and ops.length(value) != len(self.scope.vocabulary or ()):
            raise self.expression.error(index, "this list is indexed by number, not by token")
        return None if value is None or place is None else ops.item(value, place)

    def _whole_number(self, tree: ast.expr) -> int | None:
        return self._constant(self._numbers(tree, single=True), tree)

    def _constant(self, value: Numbers, tree: ast.expr) -> int | None:
        if not common(value.known[:, 0].astype(np.int8)):
            return None
        column = value.values[:, 0].astype(float)
        if not (column % 1 == 0).all():
            raise self.expression.error(tree, "a whole number is needed")
        return common(column.clip(-(2**62), 2**62).astype(np.int64))

    def _call(self, name: str, arguments: list[ast.expr]) -> Value:
        if name in ("min", "max") and len(arguments) > 1:
            each = [ops.reduced(name, self._numbers(argument)) for argument in arguments]
            return ops.reduced(name, listed(each))
        if name == "dot":
            if len(arguments) != 2:
                raise NoValue("dot takes two lists")
            a, b = map(self._numbers, arguments)
            return ops.dot(a, b, self.scope.strict)
        if len(arguments) != 1:
            raise NoValue(f"{name} takes one argument")
        if name == "node":
            node = self._whole_number(arguments[0])
            return None if node is None else self.scope.node(node)
        if name == "len":
            value = self.value(arguments[0])
            return None if value is None else numbers(ops.length(value), kind=int)
        operand = self._numbers(arguments[0])
        if name == "norm":
            return ops.norm(operand)
        return ops.each(np.abs, operand) if name == "abs" else ops.reduced(name, operand)

    def _compare(self, sign: ast.cmpop, left: ast.expr, right: ast.expr) -> Numbers:
        texts = self.scope.texts(left.id) if isinstance(left, ast.Name) else None
        if isinstance(sign, ast.In | ast.NotIn):
            found = self._contains(texts or self._one(left), right)
            return found if isinstance(sign, ast.In) else ops.negated(found)
        if type(sign) not in ops.COMPARISONS:
            raise NoValue("write == or != to compare")
        return self._compared(type(sign), texts or self._one(left), self._one(right))

    def _compared(self, sign: type, a: Numbers | str | Texts, b: Numbers | str) -> Numbers:
        if isinstance(a, Texts) and isinstance(b, str):
            fits = [i for i, word in a.words.items() if ops.COMPARISONS[sign](word, b)]
            return numbers(np.isin(a.choice, fits, kind="sort"), a.choice >= 0, bool)
        a = _shared(a)
        if isinstance(a, str) and isinstance(b, str):
            return numbers(ops.COMPARISONS[sign](a, b), kind=bool)
        if any(isinstance(side, Numbers) and not side.known.any() for side in (a, b)):
            return UNKNOWN
        return ops.compared(sign, self._as_number(a), self._as_number(b))

    def _as_number(self, value: Numbers | str) -> Numbers:
        """Beside a number, a token stands for its id."""
        if not isinstance(value, str):
            return value
        if (token := self.scope.token_id(value)) is None:
            raise NoValue("text can't be compared with a number")
        return numbers(token)

    def _contains(self, wanted: Numbers | str | Texts, tree: ast.expr) -> Numbers:
        if isinstance(tree, ast.List | ast.Tuple | ast.Set):
            return ops.either([self._compared(ast.Eq, wanted, self._one(x)) for x in tree.elts])
        wanted, within = _shared(wanted), self.read(tree)
        if isinstance(within, Numbers):
            equal = self._compared(ast.Eq, wanted, within)
            found = equal.true.any(axis=1)
            return numbers(found, found | (equal.known.all(axis=1) & within.known.all(1)), bool)
        if isinstance(wanted, str):
            return numbers(wanted in within, kind=bool)
        if wanted.known.any():
            raise NoValue("a number can't be looked for in text")
        return UNKNOWN


def _shared(value: Numbers | str | Texts) -> Numbers | str:
    found = value.shared() if isinstance(value, Texts) else value
    return UNKNOWN if found is None else found
