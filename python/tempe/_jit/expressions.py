"""Python's expressions as the tree's. Those that branch become statements, which come before their use."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import operator
import sysconfig
import types
from typing import TYPE_CHECKING, Any

import numpy as np

import tempe as tp
from tempe import _core
from tempe._jit import callables, views
from tempe._jit.tree import Expr, Statement

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tempe._jit.scope import Scope

type Node = ast.expr | ast.stmt

SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Is: "is",
    ast.USub: "negative", ast.UAdd: "positive", ast.Invert: "invert", ast.Not: "not",
}  # fmt: skip

_CONSTRUCTS: dict[type, str] = {
    ast.Lambda: "a lambda", ast.Dict: "a dict", ast.Set: "a set", ast.DictComp: "a dict comprehension",
    ast.SetComp: "a set comprehension", ast.Starred: "a starred expression", ast.Yield: "`yield`",
    ast.YieldFrom: "`yield from`", ast.FunctionDef: "a nested function", ast.ClassDef: "a class",
    ast.Try: "`try`", ast.With: "`with`", ast.Global: "`global`", ast.Nonlocal: "`nonlocal`",
    ast.Match: "`match`", ast.Import: "`import`", ast.ImportFrom: "`import`", ast.Delete: "`del`",
    ast.GeneratorExp: "a generator other than in `a, b = (...)` or as the first argument of a call",
}  # fmt: skip

EFFECTS = ("effect", "append")  # The built-ins whose calls may change anything.
_SPECIAL_METHODS = {"append": "append", "ravel": "ravel", "diagonal": "read-only"}
_MUTATING_METHODS = {"fill", "sort", "partition", "put", "resize", "setflags"}
# The methods of these classes are called as they are.
_LIBRARIES = ("<frozen", *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")))


def python_function(target: Any) -> types.FunctionType | None:
    """The user's function behind a callable, if it is one, decorated by `jit` or not."""
    function = getattr(target, "__jit_function__", target)
    is_users = (
        isinstance(function, types.FunctionType) and callables.home_of(function) not in callables.MODULES
    )
    return function if is_users else None


def call_value(target: Any, /, *arguments: Any, **options: Any) -> Any:
    """Calls a function that a variable holds."""
    from tempe._jit.function import compiled

    if isinstance(target, types.MethodType) and python_function(target.__func__):
        target, arguments = target.__func__, (target.__self__, *arguments)
    if function := python_function(target):
        return compiled(function)._call_inside(*arguments, **options)
    if (found := callables.route(target)) is None:
        raise TypeError(f"a compiled function cannot call {target!r}")
    return found[1](*arguments, **options)


@functools.cache
def method(name: str) -> tuple[str, callables.Function]:
    """The built-in for a method, and what it calls with the object first. Only arrays have pure ones."""
    as_view = views.METHODS.get(name)

    def call(receiver: Any, /, *arguments: Any, **options: Any) -> Any:
        bound = getattr(receiver, name)
        if type(bound) is types.BuiltinMethodType:
            return bound(*arguments, **options)
        if isinstance(receiver, _core.Variable):
            return as_view(receiver, *arguments, **options) if as_view else bound(*arguments, **options)
        function = python_function(_unbound(bound))
        if function and not function.__code__.co_filename.startswith(_LIBRARIES):
            return call_value(bound, *arguments, **options)
        return bound(*arguments, **options)

    if not as_view and isinstance(own := getattr(tp.Array, name, None), types.FunctionType):
        call.for_arrays = own  # type: ignore[attr-defined]
    if name in _SPECIAL_METHODS:
        return _SPECIAL_METHODS[name], call
    return "call" if hasattr(np.ndarray, name) and name not in _MUTATING_METHODS else "effect", call


def _unbound(target: Any) -> Any:
    return target.__func__ if isinstance(target, types.MethodType) else target


def _as_tuples(node: ast.expr) -> ast.expr:
    """A list with a tuple in it stays, since it may be the fields of a structured type."""
    if not isinstance(node, ast.List) or any(isinstance(item, ast.Tuple) for item in node.elts):
        return node
    return ast.copy_location(ast.Tuple([_as_tuples(item) for item in node.elts]), node)


class Expressions:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.out: list[Statement] = scope.tree.body
        self.renamed: dict[str, int] = {}  # The variables of comprehensions.

    @contextlib.contextmanager
    def block(self) -> Iterator[list[Statement]]:
        outer, self.out = self.out, []
        yield self.out
        self.out = outer

    def constant(self, node: Node, value: Any) -> Expr:
        return Expr("constant", self.scope.span(node), value)

    def builtin(self, node: Node, name: str, *operands: Expr) -> Expr:
        return Expr("builtin", self.scope.span(node), name, operands, name)

    def helper(
        self, node: Node, kind: str, function: Any, *operands: Expr, keywords: Sequence[str] = ()
    ) -> Expr:
        return self.builtin(
            node, kind, self.constant(node, function), self.constant(node, tuple(keywords)), *operands
        )

    def set(self, node: Node, slot: int | None, value: Expr) -> Expr:
        """Assigns a variable, or with None a new one, and gives it."""
        slot = self.scope.temporary() if slot is None else slot
        self.out.append(Statement("assign", self.scope.span(node), (slot,), (value,)))
        return Expr("variable", self.scope.span(node), slot)

    def do(self, node: Node, effect: Expr) -> None:
        self.out.append(Statement("assign", self.scope.span(node), (), (effect,)))

    def branch(self, node: Node, condition: Expr, body: list[Statement], otherwise: list[Statement]) -> None:
        self.out.append(Statement("if", self.scope.span(node), (), (condition,), (body, otherwise)))

    def kept(self, node: Node, value: Expr) -> Expr:
        """The value as it is now, for use after other statements."""
        return value if value.kind == "constant" else self.set(node, None, value)

    def unsupported(self, node: Node) -> Any:
        self.scope.refuse(node, _CONSTRUCTS.get(type(node), f"`{ast.unparse(node).splitlines()[0]}`"))

    def value(self, node: ast.expr | None, at: Node | None = None) -> Expr:
        if node is None:
            return self.constant(at or self.scope.node, None)
        if found := self.scope.resolve(node):
            return self.constant(node, found[0])
        result: Expr = getattr(self, f"_{type(node).__name__.lower()}", self.unsupported)(node)
        return result

    def values(self, nodes: Sequence[ast.expr | None], at: Node) -> list[Expr]:
        """From left to right, also where one needs statements."""
        done: list[Expr] = []
        for node in nodes:
            with self.block() as before:
                value = self.value(node, at)
            if before:
                done = [self.kept(at, earlier) for earlier in done]
            self.out += before
            done.append(value)
        return done

    def slot_of(self, name: str) -> int:
        return self.renamed[name] if name in self.renamed else self.scope.slot(name)

    def _constant(self, node: ast.Constant) -> Expr:
        return self.constant(node, node.value)

    def _name(self, node: ast.Name) -> Expr:
        if node.id in self.scope.locals or node.id in self.renamed:
            return Expr("variable", self.scope.span(node), self.slot_of(node.id))
        home, getter = self.scope.place_of(node.id)
        return Expr("variable", self.scope.span(node), self.scope.outer_slot(home, node.id, getter))

    def _attribute(self, node: ast.Attribute) -> Expr:
        get = operator.attrgetter(node.attr)
        if (owner := self.scope.resolve(node.value)) and isinstance(module := owner[0], types.ModuleType):
            return Expr(
                "variable",
                self.scope.span(node),
                self.scope.outer_slot(module, node.attr, lambda: get(module)),
            )
        return self.helper(node, "call", get, self.value(node.value))

    def _binop(self, node: ast.BinOp) -> Expr:
        return self.builtin(node, SYMBOLS[type(node.op)], *self.values([node.left, node.right], node))

    def _unaryop(self, node: ast.UnaryOp) -> Expr:
        if isinstance(node.op, ast.USub) and type(number := getattr(node.operand, "value", None)) in (
            int,
            float,
        ):
            return self.constant(node, -number)  # type: ignore[operator]
        return self.builtin(node, SYMBOLS[type(node.op)], self.value(node.operand))

    def _compared(self, node: Node, op: ast.cmpop, left: Expr, right: Expr) -> Expr:
        if isinstance(op, ast.IsNot | ast.NotIn):
            return self.builtin(
                node,
                "not",
                self._compared(node, ast.Is() if isinstance(op, ast.IsNot) else ast.In(), left, right),
            )
        if isinstance(op, ast.In):
            return self.helper(node, "in", callables.contains, left, right)
        return self.builtin(node, SYMBOLS[type(op)], left, right)

    def _compare(self, node: ast.Compare) -> Expr:
        second = node.comparators[0]
        if (
            isinstance(second, ast.List)
            and len(node.ops) == 1
            and isinstance(node.ops[0], ast.In | ast.NotIn)
        ):
            second = ast.copy_location(ast.Tuple(second.elts), second)  # A tuple can be compiled.
        left, right = self.values([node.left, second], node)
        if len(node.ops) == 1:
            return self._compared(node, node.ops[0], left, right)
        left, right = self.kept(node, left), self.kept(node, right)
        result = self.set(node, None, self._compared(node, node.ops[0], left, right))
        outer = self.out
        for op, operand in zip(node.ops[1:], node.comparators[1:], strict=True):
            inner: list[Statement] = []
            self.branch(node, result, inner, [])
            self.out = inner
            left, right = right, self.kept(node, self.value(operand))
            self.set(node, result.value, self._compared(node, op, left, right))
        self.out = outer
        return result

    def condition(self, node: ast.expr) -> Expr:
        """A value of which only the truth matters, so that `and` and `or` give one type."""
        return self._boolop(node, as_bool=True) if isinstance(node, ast.BoolOp) else self.value(node)

    def _boolop(self, node: ast.BoolOp, as_bool: bool = False) -> Expr:
        def operand(value: ast.expr) -> Expr:
            return (
                self.builtin(node, "not", self.builtin(node, "not", self.condition(value)))
                if as_bool
                else self.value(value)
            )

        result = self.set(node, None, operand(node.values[0]))
        outer = self.out
        for value in node.values[1:]:
            inner: list[Statement] = []
            self.branch(node, result, *((inner, []) if isinstance(node.op, ast.And) else ([], inner)))
            self.out = inner
            self.set(node, result.value, operand(value))
        self.out = outer
        return result

    def _ifexp(self, node: ast.IfExp) -> Expr:
        condition, slot = self.condition(node.test), self.scope.temporary()
        with self.block() as body:
            result = self.set(node, slot, self.value(node.body))
        with self.block() as otherwise:
            self.set(node, slot, self.value(node.orelse))
        self.branch(node, condition, body, otherwise)
        return result

    def _namedexpr(self, node: ast.NamedExpr) -> Expr:
        return self.set(node, self.slot_of(node.target.id), self.value(node.value))

    def _tuple(self, node: ast.Tuple | ast.List) -> Expr:
        return self.builtin(node, "tuple", *self.values(node.elts, node))

    def _list(self, node: ast.List) -> Expr:
        return self.helper(node, "effect", callables.make_list, *self.values(node.elts, node))

    def _slice(self, node: ast.Slice) -> Expr:
        bounds = self.values([node.lower, node.upper, node.step], node)
        if all(bound.kind == "constant" for bound in bounds):
            return self.constant(node, slice(*(bound.value for bound in bounds)))
        return self.builtin(node, "slice", *bounds)

    def _subscript(self, node: ast.Subscript) -> Expr:
        array, key = self.values([node.value, node.slice], node)
        if key.kind == "builtin" and key.value == "tuple" and all(x.kind == "constant" for x in key.operands):
            key = self.constant(node.slice, tuple(x.value for x in key.operands))
        return self.builtin(node, "[]", array, key)

    def _joinedstr(self, node: ast.JoinedStr) -> Expr:
        return self.helper(node, "effect", callables.make_text, *self.values(node.values, node))

    def _formattedvalue(self, node: ast.FormattedValue) -> Expr:
        value, form = self.values([node.value, node.format_spec], node)
        if node.conversion != -1:
            value = self.helper(
                node, "effect", {"s": str, "r": repr, "a": ascii}[chr(node.conversion)], value
            )
        return self.helper(node, "effect", format, value, *([form] if node.format_spec else []))

    def _call(self, node: ast.Call) -> Expr:
        keywords = [k.arg or self.scope.refuse(k.value, "`**` in a call") for k in node.keywords]
        nodes = [*node.args, *(keyword.value for keyword in node.keywords)]
        found = self.scope.resolve(node.func)
        if found and (function := python_function(found[0])):
            return self._call_function(node, function, self.values(nodes, node), keywords)
        if found:
            kind, target = callables.route(found[0]) or self.scope.refuse(
                node, f"a call of `{ast.unparse(node.func)}`"
            )
            if callables.home_of(found[0]) == "numpy" and kind != "effect" and target is not np.block:
                # NumPy takes a tuple of numbers or arrays as it takes a list, and a tuple can be compiled.
                nodes = list(map(_as_tuples, nodes))
        elif isinstance(node.func, ast.Attribute):
            kind, target = method(node.func.attr)
            nodes.insert(0, node.func.value)
        else:
            kind, target = "effect", call_value
            nodes.insert(0, node.func)
        operands = self.values(nodes, node)
        if (
            isinstance(target, np.ufunc)
            and len(nodes) == target.nin + 1
            and keywords in ([], ["out"])
            and target.nout == 1
        ):
            return self._call_into(node, target, operands)
        if "out" in keywords or (isinstance(target, np.ufunc) and len(node.args) > target.nin):
            kind = "effect"
        self.scope.unit.writes |= kind in EFFECTS
        name = ast.unparse(node.func).rpartition(".")[2]
        return self.helper(node, kind, target, *operands, keywords=keywords)._replace(name=name)

    def _call_into(self, node: ast.Call, ufunc: np.ufunc, operands: list[Expr]) -> Expr:
        *inputs, out = (self.kept(node, operand) for operand in operands)
        self.scope.unit.writes = True
        result = self.helper(node, "elementwise", ufunc, *inputs)._replace(name=ufunc.__name__)
        result = self.helper(node, "call", callables.same_kind, result, out)
        self.do(node, self.builtin(node, "[]=", result, out, self.constant(node, ...)))
        return out

    def _call_function(
        self, node: ast.Call, function: types.FunctionType, operands: list[Expr], keywords: list[str]
    ) -> Expr:
        callee = self.scope.unit.scope_of(function)
        if keywords:
            operands = [self.kept(node, operand) for operand in operands]
        count = len(operands) - len(keywords)
        try:
            given = callee.signature.bind(
                *operands[:count], **dict(zip(keywords, operands[count:], strict=True))
            ).arguments
        except TypeError as error:
            self.scope.refuse(node, f"this call of `{function.__name__}`: {error}")
        ordered = []
        for name, parameter in callee.signature.parameters.items():
            if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
                ordered.append(self.builtin(node, "tuple", *given.get(name, ())))
            elif name in given:
                ordered.append(given[name])
            else:
                slot = self.scope.outer_slot(parameter, name, lambda value=parameter.default: value)  # type: ignore[misc]
                ordered.append(Expr("variable", self.scope.span(node), slot))
        self.scope.calls.append((callee, ordered))
        return Expr("function", self.scope.span(node), callee.number, ordered, function.__name__)
