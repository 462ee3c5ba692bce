"""Finds the lists that a `for` only appends to. A compiled loop leaves their items in a backlog:

for i in range(n):        backlog = room for ROUNDS items
    out.append(f(i))      for first in range(0, n, ROUNDS):
                              held = 0
                              for i in range(first, min(first + ROUNDS, n)):
                                  backlog[held] = f(i); held += 1
                              out.extend(backlog[:held])
"""

from __future__ import annotations

import ast
import collections
import operator
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tempe._jit.scope import Scope

ROUNDS = 8192


def stride(step: Any) -> int:
    """Long steps get fewer rounds at a time, so that this fits in 64 bits."""
    size = operator.index(step)
    return size * min(ROUNDS, sys.maxsize // (abs(size) or 1) or 1)


def end_of_rounds(first: int, end: Any, step: Any) -> int:
    return (min if step > 0 else max)(first + stride(step), operator.index(end))


def may_be_number(item: ast.expr) -> bool:
    """A guess that spares loops over other items the backlog."""
    if isinstance(item, ast.Subscript):
        return not any(isinstance(part, ast.Slice) for part in getattr(item.slice, "elts", [item.slice]))
    return not isinstance(
        item, ast.GeneratorExp | ast.Starred | ast.Tuple | ast.List | ast.ListComp | ast.JoinedStr
    )


def appended_name(node: ast.AST) -> str | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item], [])):
            return name if may_be_number(item) else None
    return None


def _once_a_round(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        yield statement
        if isinstance(statement, ast.If):
            yield from _once_a_round([*statement.body, *statement.orelse])


def _displays(name: str, target: ast.expr, value: ast.expr) -> int:
    """How often the assignment gives that name a new list."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return sum(_displays(name, *pair) for pair in zip(target.elts, value.elts, strict=True))
    return getattr(target, "id", None) == name and isinstance(value, ast.List | ast.ListComp)


def _is_own_list(scope: Scope, name: str) -> bool:
    """Whether it only ever names a list that the function has made."""
    nodes = [node for statement in scope.body for node in ast.walk(statement)]
    stores = sum(
        isinstance(n, ast.Name) and n.id == name and isinstance(getattr(n, "ctx", 0), ast.Store)
        for n in nodes
    )
    displays = sum(
        _displays(name, n.targets[0], n.value)
        for n in nodes
        if isinstance(n, ast.Assign) and not n.targets[1:]
    )
    return name not in scope.signature.parameters and 0 < displays == stores


def only_appended(scope: Scope, loop: ast.For, assigned: frozenset[str]) -> dict[str, int]:
    """Those lists among the `assigned` names, each with the most items that a round can give it."""
    nodes = [node for part in (loop.target, loop.iter, *loop.body) for node in ast.walk(part)]
    if any(isinstance(node, ast.Return) for node in nodes):
        return {}
    uses = collections.Counter(node.id for node in nodes if isinstance(node, ast.Name))
    appends = collections.Counter(filter(None, map(appended_name, _once_a_round(loop.body))))
    return {
        name: n
        for name, n in appends.items()
        if n == uses[name] and name in assigned and _is_own_list(scope, name)
    }
