"""Changing a script's syntax tree so that the compiler hears of what it could speed up.

Lines and columns stay as they were. The hooks are built-ins, so the script's globals don't change.
"""

import ast
from collections.abc import Iterator
from copy import deepcopy
from typing import TypeVar

from ..nodes import GRAD

N = TypeVar("N", bound=ast.AST)
FUNCTION, EXPRESSION = "__microgpt_function__", "__microgpt_expression__"
TRACING, PICK = "__microgpt_tracing__", "__microgpt_pick__"
CHOOSE, UNKNOWN, TEST = "__microgpt_choose__", "__microgpt_unknown__", "__microgpt_test__"
SWEEP, BODY = "__microgpt_sweep__", "__microgpt_body__"
LOOPS = ("zip", "enumerate", "reversed")
_TIED_TO_FRAME = (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
_FRAME_NAMES = {"super", "locals", "vars", "eval", "exec", "dir"}
_NOT_IN_SWEEP = (*_TIED_TO_FRAME, ast.Lambda, ast.comprehension)


def rewrite(tree: ast.Module, outer_loops: bool = True) -> ast.Module:
    """Without `outer_loops`, only what tracing the built-in model needs."""
    return ast.fix_missing_locations(_Rewriter(outer_loops).visit(tree))  # type: ignore[no-any-return]


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _call(function: str, *args: ast.expr, at: ast.AST) -> ast.Call:
    owner, _, method = function.partition(".")
    called = ast.Attribute(_name(owner), method, ast.Load()) if method else _name(owner)
    return ast.copy_location(ast.Call(called, list(args), []), at)


def _parameters(names: list[str]) -> ast.arguments:
    return ast.arguments([], [*map(ast.arg, names)], None, [], [], None, [])


def _choice(test: ast.expr, yes: ast.expr, no: ast.expr, at: ast.AST) -> ast.Call:
    sides = ast.copy_location(ast.IfExp(_name(".1"), yes, no), at)
    return _call(CHOOSE, ast.copy_location(ast.Lambda(_parameters([".1"]), sides), at), test, at=at)


def _is_call_of(node: ast.AST, names: tuple[str, ...]) -> bool:
    return (
        isinstance(node, ast.Call)
        and getattr(node.func, "id", None) in names
        and not any(isinstance(arg, ast.Starred) for arg in node.args)
    )


def _names(node: ast.AST, context: type = ast.Load) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _needs_its_frame(node: ast.AST) -> bool:
    tied = any(
        isinstance(part, _TIED_TO_FRAME) or getattr(part, "is_async", 0) for part in ast.walk(node)
    )
    return tied or not _FRAME_NAMES.isdisjoint(_names(node))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, outer_loops: bool) -> None:
        self._outer_loops, self._scope = outer_loops, "module"
        self._is_hot = False
        """Inside the Value class or a recursive function, where a hook would only slow things."""

    def _inside(self, node: N, scope: str, is_hot: bool) -> N:
        outer = self._scope, self._is_hot
        self._scope, self._is_hot = scope, self._is_hot or is_hot
        node.body = self.generic_visit(ast.Module(node.body, [])).body  # type: ignore[attr-defined]
        self._scope, self._is_hot = outer
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        defined = {part.name for part in node.body if isinstance(part, ast.FunctionDef)}
        return self._inside(node, "class", bool(defined & {"__add__", "__mul__", "backward"}))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        is_hot = node.name in _names(node) or "backward" in node.name
        yields = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
        is_special = node.name.startswith("__") and node.name != "__call__"
        if not (self._is_hot or is_hot or yields or is_special):
            node.decorator_list.append(ast.copy_location(_name(FUNCTION), node))
        return self._inside(node, "function", is_hot)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """A token that only picks a row can stay open, so that one tape serves every token."""
        may_be_open = isinstance(node.slice, ast.Name | ast.Subscript)
        self.generic_visit(node)
        if self._scope != "function" or not (may_be_open and isinstance(node.ctx, ast.Load)):
            return node
        picking = _call(PICK, node.value, node.slice, at=node)
        return ast.copy_location(ast.IfExp(_name(TRACING), picking, node), node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        """While tracing, it is a function of its condition, which can be tried both ways."""
        is_settled = _is_call_of(node.test, ("isinstance",)) or _needs_its_frame(node)
        self.generic_visit(node)
        if is_settled or not self._outer_loops or self._scope == "class":
            return node
        choosing = _choice(node.test, node.body, node.orelse, at=node)
        return ast.copy_location(ast.IfExp(_name(TRACING), choosing, node), node)

    def visit_If(self, node: ast.If) -> ast.AST:
        """So is one whose sides differ only in what they append or assign."""
        may_choose = self._outer_loops and self._scope == "function" and not _needs_its_frame(node)
        self.generic_visit(node)
        merged: ast.stmt
        match node.body, node.orelse:
            case (
                [ast.Expr(ast.Call(ast.Attribute(attr="append") as one, [yes], []))],
                [ast.Expr(ast.Call(other, [no], []))],
            ) if may_choose and ast.dump(one) == ast.dump(other):
                merged = ast.Expr(ast.Call(one, [_choice(_name(TEST), yes, no, at=node.test)], []))
            case [ast.Assign([target], yes)], [ast.Assign([other], no)] if may_choose and ast.dump(
                target
            ) == ast.dump(other):
                merged = ast.Assign([target], _choice(_name(TEST), yes, no, at=node.test))
            case _:
                return node
        kept = ast.NamedExpr(ast.Name(TEST, ast.Store()), node.test)
        is_unknown = ast.BoolOp(ast.And(), [_name(TRACING), _call(UNKNOWN, kept, at=node.test)])
        node.test = ast.copy_location(ast.IfExp(_name(TRACING), _name(TEST), node.test), node.test)
        return ast.copy_location(
            ast.If(is_unknown, [ast.copy_location(merged, node.test)], [node]), node
        )

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return self._lifted(node, node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if self._outer_loops and self._scope != "class" and (terms := _gradient_terms(node)):
            node.args[0] = ast.copy_location(ast.BoolOp(ast.Or(), [terms, node.args[0]]), node)
            return node
        if _is_call_of(node, ("sum",)) and node.args and isinstance(node.args[0], ast.GeneratorExp):
            return self._lifted(node, node.args[0])
        if _is_call_of(node, ("type",)) and len(node.args) == 1:  # our subclasses stay hidden
            return ast.copy_location(
                ast.Attribute(self.visit(node.args[0]), "__class__", ast.Load()), node
            )
        return self.generic_visit(node)

    def _lifted(self, node: ast.expr, loop: ast.ListComp | ast.GeneratorExp) -> ast.AST:
        """A comprehension becomes a function of what it loops over."""
        if self._is_hot or self._scope == "class" or _needs_its_frame(node):
            return self.generic_visit(node)
        self.generic_visit(node)
        arguments: list[ast.expr] = []

        def hoisted(source: ast.expr) -> ast.expr:
            if isinstance(source, ast.Call) and _is_call_of(source, LOOPS):
                source.args = [*map(hoisted, source.args)]
                return source
            arguments.append(source)
            return ast.copy_location(_name(f".{len(arguments)}"), source)

        loop.generators[0].iter = hoisted(loop.generators[0].iter)
        names = [f".{place + 1}" for place in range(len(arguments))]
        function = ast.copy_location(ast.Lambda(_parameters(names), node), node)
        return _call(EXPRESSION, function, *arguments, at=node)

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        """A loop that updates each item on its own gets a twin that updates them all at once."""
        if not self._outer_loops or self._is_hot or self._scope == "class" or not _is_sweep(node):
            return self.generic_visit(node)
        steps = [_AllAtOnce().visit(step) for step in deepcopy(node.body)]
        unpack = ast.copy_location(ast.Assign([deepcopy(node.target)], _name(".1")), node)
        done = ast.Expr(_call(f"{SWEEP}.done", at=node))
        template = ast.parse(f"def {BODY}(): pass").body[0]
        assert isinstance(template, ast.FunctionDef)
        template.args, template.body = _parameters([".1"]), [unpack, *steps, done]

        def described(source: ast.expr) -> ast.expr:
            if isinstance(source, ast.Call) and _is_call_of(source, LOOPS) and not source.keywords:
                return _call(f"{SWEEP}.each", source.func, *map(described, source.args), at=source)
            return source

        self.generic_visit(node)
        node.iter = _call(f"{SWEEP}.loop", _name(BODY), described(node.iter), at=node.iter)
        return [ast.copy_location(template, node), node]


def _gradient_terms(node: ast.Call) -> ast.expr | None:
    """For such as `sum(p.grad ** 2 for p in params)`: a try at all of the terms at once."""
    match node:
        case ast.Call(
            func=ast.Name("sum" | "max" | "min"),
            args=[
                ast.GeneratorExp(
                    term,
                    [
                        ast.comprehension(
                            ast.Name(item), ast.Name() | ast.Attribute(ast.Name()) as items, [], 0
                        )
                    ],
                )
            ],
        ):
            parts = [*ast.walk(term)]
            reads = any(getattr(part, "attr", None) in GRAD for part in parts)
            if reads and not any(isinstance(part, _NOT_IN_SWEEP) for part in parts):
                body = ast.Lambda(_parameters([item]), _AllAtOnce().visit(deepcopy(term)))
                return _call(f"{SWEEP}.terms", ast.copy_location(body, term), items, at=node)
    return None


def _is_sweep(loop: ast.For) -> bool:
    """Only assignments, one of them to an attribute, and no variable carried between turns."""
    parts = [part for step in loop.body for part in ast.walk(step)]
    if loop.orelse or any(isinstance(part, _NOT_IN_SWEEP) for part in parts):
        return False
    if not any(isinstance(p, ast.Attribute) and isinstance(p.ctx, ast.Store) for p in parts):
        return False
    assigned = _names(loop, ast.Store)

    def carried(steps: list[ast.stmt], known: set[str]) -> Iterator[bool]:
        for step in steps:
            if isinstance(step, ast.If):
                yield bool(_names(step.test) & assigned - known)
                yes, no = set(known), set(known)
                yield from (*carried(step.body, yes), *carried(step.orelse, no))
                known |= yes & no
            elif isinstance(step, ast.Assign | ast.AugAssign):
                stored = _names(step, ast.Store)
                read = _names(step) | (stored if isinstance(step, ast.AugAssign) else set())
                yield bool(read & assigned - known)
                known |= stored
            else:
                yield True

    is_simple = all(isinstance(p, ast.Name | ast.Tuple | ast.Store) for p in ast.walk(loop.target))
    return is_simple and not any(carried(loop.body, _names(loop.target, ast.Store)))


class _AllAtOnce(ast.NodeTransformer):
    """Sends whatever could have an effect through the sweep, which may refuse it."""

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        node.value, node.slice = self._through("items", node.value), self.visit(node.slice)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_store = isinstance(node.ctx, ast.Store)
        node.value = self._through("written" if is_store else "read", node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.func, node.args = _call(f"{SWEEP}.caller", node.func, at=node), node.args
        return node

    def _through(self, method: str, value: ast.expr) -> ast.expr:
        return _call(f"{SWEEP}.{method}", self.visit(value), at=value)
