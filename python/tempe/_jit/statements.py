"""Python's statements as the tree's."""

from __future__ import annotations

import ast
import inspect
from typing import TYPE_CHECKING

from tempe._jit import callables, lists
from tempe._jit.attributes import AttributeHoister
from tempe._jit.expressions import EFFECTS, SYMBOLS, Expressions, Node, method
from tempe._jit.masks import MaskRewriter
from tempe._jit.tree import Expr, Statement

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tempe._jit.scope import Scope

# The bounds of a counter, the item for each of its values, and what is to be done after the loop.
type Rounds = tuple[list[Expr], Callable[[Expr], Expr], list[Expr]]


def translate(scope: Scope) -> None:
    if any(p.kind is inspect.Parameter.VAR_KEYWORD for p in scope.signature.parameters.values()):
        scope.refuse(scope.node, "a function with `**` parameters")
    body = scope.body
    if scope.unit.selects:
        body = list(map(MaskRewriter(scope, body).visit, body))
        body = list(map(AttributeHoister(scope).visit, body))
    Statements(scope).run([*body, ast.copy_location(ast.Return(), scope.node)])


class Statements(Expressions):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.completed: list[
            int | None
        ] = []  # For each open loop with an `else`, whether it has not been left.
        self.backlogs: dict[str, tuple[Expr, Expr]] = {}  # By list, each with how many items it holds.
        self.assigned: frozenset[str] = frozenset()  # Names that have a value on every way to here.

    def run(self, nodes: list[ast.stmt]) -> None:
        outer = self.assigned
        for node in nodes:
            getattr(self, f"_{type(node).__name__.lower()}", self.unsupported)(node)
            if isinstance(node, ast.Return | ast.Break | ast.Continue):
                break
        self.assigned = outer

    def _inside(self, nodes: list[ast.stmt]) -> list[Statement]:
        with self.block() as body:
            self.run(nodes)
        return body

    def _pass(self, node: ast.Pass) -> None:
        pass

    def _expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.Call) and (name := lists.appended_name(node)) in self.backlogs:
            self._add(node, self.backlogs[name], self.value(node.value.args[0]))
        elif not isinstance(node.value, ast.Constant):
            self.do(node, self.value(node.value))

    def _return(self, node: ast.Return) -> None:
        value = self.value(node.value, node)
        self.out.append(Statement("return", self.scope.span(node), (), (value,)))

    def _break(self, node: Node) -> None:
        if (flag := self.completed[-1]) is not None:
            self.set(node, flag, self.constant(node, False))
        self.out.append(Statement("break", self.scope.span(node)))

    def _continue(self, node: ast.Continue) -> None:
        self.out.append(Statement("continue", self.scope.span(node)))

    def _if(self, node: ast.If) -> None:
        self.branch(node, self.condition(node.test), self._inside(node.body), self._inside(node.orelse))

    def _raise(self, node: ast.Raise) -> None:
        if node.exc is None or node.cause or getattr(node.exc, "keywords", None):
            self.unsupported(node)
        kind, arguments = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
        first, *rest = self.values([kind, *arguments], node)
        self.do(node, self.builtin(node, "raise", first, self.constant(node, ()), *rest))

    def _assert(self, node: ast.Assert) -> None:
        condition = self.condition(node.test)
        with self.block() as failure:
            self.do(
                node,
                self.helper(
                    node, "raise", AssertionError, *self.values([node.msg] if node.msg else [], node)
                ),
            )
        self.branch(node, condition, [], failure)

    def _store(self, target: ast.expr, value: Expr) -> None:
        if isinstance(target, ast.Name):
            self.set(target, self.slot_of(target.id), value)
            self.assigned |= {target.id}
        elif isinstance(target, ast.Subscript):
            self.scope.unit.writes = True
            with self.block() as before:
                place = self.values([target.value, target.slice], target)
            if before:
                value = self.kept(target, value)
            self.out += before
            self.do(target, self.builtin(target, "[]=", value, *place))
        elif isinstance(target, ast.Tuple | ast.List) and not any(
            isinstance(e, ast.Starred) for e in target.elts
        ):
            if value.value == "tuple" and len(value.operands) == len(target.elts):
                items = [self.kept(target, item) for item in value.operands]
            else:
                whole = self.kept(
                    target, self.builtin(target, "unpack", value, self.constant(target, len(target.elts)))
                )
                items = [
                    self.builtin(target, "[]", whole, self.constant(target, i))
                    for i in range(len(target.elts))
                ]
            for element, item in zip(target.elts, items, strict=True):
                self._store(element, item)
        else:
            self.scope.refuse(target, f"an assignment to `{ast.unparse(target)}`")

    def _assign(self, node: ast.Assign) -> None:
        match node:
            case ast.Assign([ast.Tuple() | ast.List()], ast.GeneratorExp() as items):
                value = self.value(_as_list(items))
            case _:
                value = self.value(node.value)
        if len(node.targets) > 1:
            value = self.kept(node, value)
        for target in node.targets:
            self._store(target, value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            self._store(node.target, self.value(node.value))

    def _augassign(self, node: ast.AugAssign) -> None:
        self.scope.unit.writes = True
        target, symbol = node.target, SYMBOLS[type(node.op)]
        if not isinstance(target, ast.Subscript):
            self._store(target, self.builtin(node, f"{symbol}=", *self.values([target, node.value], node)))
            return
        array, key = self.values([target.value, target.slice], node)
        with self.block() as before:
            operand = self.value(node.value)
        if not before and not _may_write(operand):
            self.do(node, self.builtin(node, "[]op=", self.constant(node, symbol), array, key, operand))
            return
        # Python reads the element before it evaluates the operand.
        array, key = self.kept(node, array), self.kept(node, key)
        old = self.kept(node, self.builtin(target, "[]", array, key))
        self.out += before
        new = self.kept(node, self.builtin(node, f"{symbol}=", old, operand))
        self.do(node, self.builtin(node, "[]=", new, array, key))

    def _loop(self, node: ast.For | ast.While, write: Callable[[], None], is_cut: bool = False) -> None:
        flag = self.set(node, None, self.constant(node, True)) if node.orelse or is_cut else None
        self.completed.append(flag.value if flag else None)
        write()
        self.completed.pop()
        if flag and node.orelse:
            self.branch(node, flag, self._inside(node.orelse), [])

    def _while(self, node: ast.While) -> None:
        def write() -> None:
            with self.block() as body:
                condition = self.condition(node.test)
                if body:
                    self.branch(node, condition, [], [Statement("break", self.scope.span(node))])
                    condition = self.constant(node, True)
                self.run(node.body)
            self.out.append(Statement("while", self.scope.span(node), (), (condition,), (body,)))

        self._loop(node, write)

    def _for(self, node: ast.For) -> None:
        found = lists.only_appended(self.scope, node, self.assigned) if self.scope.unit.selects else {}

        def write() -> None:
            outer = self.backlogs
            own = {
                n: self._backlog(node, self.value(ast.copy_location(ast.Name(n), node)), found[n])
                for n in found
            }
            self.backlogs = own
            self._each(node.target, node.iter, lambda: self.run(node.body), list(own.values()))
            self.backlogs = outer

        self._loop(node, write, is_cut=bool(found))

    def _backlog(self, node: Node, items: Expr, each_round: int) -> tuple[Expr, Expr]:
        backlog = self.builtin(node, "backlog", items, self.constant(node, each_round * lists.ROUNDS))
        return self.kept(node, backlog), self.set(node, None, self.constant(node, 0))

    def _add(self, node: Node, backlog: tuple[Expr, Expr], item: Expr) -> None:
        self.set(node, backlog[1].value, self.builtin(node, "backlog+", *backlog, item))

    def _each(
        self,
        target: ast.expr,
        iterable: ast.expr,
        write: Callable[[], None],
        backlogs: Sequence[tuple[Expr, Expr]] = (),
    ) -> None:
        bounds, item, checks = self._rounds(iterable, counts=False)

        def loop(bounds: Sequence[Expr], write_round: Callable[[Expr], None]) -> None:
            counter = Expr("variable", self.scope.span(target), self.scope.temporary())
            with self.block() as body:
                write_round(self.builtin(target, "counter", counter))
            self.out.append(
                Statement("for", self.scope.span(iterable), (counter.value,), tuple(bounds), (body,))
            )

        def write_round(counter: Expr) -> None:
            self._store(target, item(counter))
            write()

        def write_rounds(counter: Expr) -> None:
            start = self.kept(iterable, counter)
            last = self.kept(iterable, self.helper(iterable, "rounds", lists.end_of_rounds, start, end, step))
            loop([start, last, step], write_round)
            for backlog, held in backlogs:
                self.do(iterable, self.builtin(iterable, "flush", backlog, held))
                self.set(iterable, held.value, self.constant(iterable, 0))
            if (flag := self.completed[-1]) is not None:
                goes_on = Expr("variable", self.scope.span(iterable), flag)
                self.branch(iterable, goes_on, [], [Statement("break", self.scope.span(iterable))])

        if backlogs:
            first, end, step = (self.kept(iterable, bound) for bound in bounds)
            loop([first, end, self.helper(iterable, "call", lists.stride, step)], write_rounds)
        else:
            loop(bounds, write_round)
        for check in checks:
            self.do(iterable, check)

    def _rounds(self, node: ast.expr, counts: bool) -> Rounds:
        """With `counts`, the counter goes from 0 in steps of 1."""
        zero, one = self.constant(node, 0), self.constant(node, 1)
        is_plain = isinstance(node, ast.Call) and not node.keywords and node.args
        (kind,) = (self.scope.resolve(node.func) if isinstance(node, ast.Call) and is_plain else None) or (
            None,
        )
        arguments = getattr(node, "args", [])
        if kind is range and len(arguments) <= 3:
            given = self.values(arguments, node)
            first, end, step = (zero, *given, one) if len(given) == 1 else (*given, one)[:3]
            if not counts:
                return [first, end, step], lambda i: i, []
            first, end, step = (self.kept(node, bound) for bound in (first, end, step))
            steps = self.builtin(node, "//", self.builtin(node, "-", first, end), step)
            count = self.kept(node, self.builtin(node, "negative", steps))
            return (
                [zero, count, one],
                lambda i: self.builtin(node, "+", first, self.builtin(node, "*", i, step)),
                [],
            )
        if kind is reversed and len(arguments) == 1:
            bounds, item, checks = self._rounds(arguments[0], counts=True)
            last = self.kept(node, self.builtin(node, "-", bounds[1], one))
            return bounds, lambda i: item(self.builtin(node, "-", last, i)), checks
        if kind is enumerate and len(arguments) <= 2:
            bounds, item, checks = self._rounds(arguments[0], counts=True)
            start = self.kept(node, self.value(arguments[1])) if arguments[1:] else zero
            return (
                bounds,
                lambda i: self.builtin(node, "tuple", self.builtin(node, "+", i, start), item(i)),
                checks,
            )
        if kind is zip:
            parts = [self._rounds(argument, counts=True) for argument in arguments]
            count = self.kept(
                node, self.helper(node, "min", min, *(bounds[1] for bounds, _, _ in (*parts, parts[0])))
            )
            checks = [check for _, _, own in parts for check in own]
            return (
                [zero, count, one],
                lambda i: self.builtin(node, "tuple", *(item(i) for _, item, _ in parts)),
                checks,
            )
        if isinstance(node, ast.List):  # Nothing can change it, and a tuple can be compiled.
            node = ast.copy_location(ast.Tuple(node.elts), node)
        items = self.helper(node, "call", callables.sequence, self.value(node))
        items = self.kept(node, self.builtin(node, "items", items))
        length = self.helper(node, "call", len, items)
        count = self.kept(node, length)
        check = self.helper(node, "call", callables.check_length, count, length)
        return [zero, count, one], lambda i: self.builtin(node, "[]", items, i), [check]

    def _comprehend(
        self,
        node: ast.ListComp | ast.GeneratorExp,
        take: Callable[[Expr], object],
        done: Expr | None = None,
        backlogs: Sequence[tuple[Expr, Expr]] = (),
    ) -> None:
        """Gives each item to `take`, until the variable `done` is true."""
        outer = self.renamed.copy(), self.scope.locals.copy()

        def write(clauses: list[ast.comprehension], conditions: list[ast.expr]) -> None:
            if conditions:
                condition = self.condition(conditions[0])
                with self.block() as body:
                    write(clauses, conditions[1:])
                self.branch(node, condition, body, [])
            elif clauses:
                names = [n.id for n in ast.walk(clauses[0].target) if isinstance(n, ast.Name)]
                if any(isinstance(n, ast.Name) and n.id in names for n in ast.walk(clauses[0].iter)):
                    self.scope.refuse(node, "a comprehension whose variable hides one that it loops over")
                self.renamed |= {name: self.scope.temporary() for name in names}
                self.scope.locals.update(names)
                self._each(
                    clauses[0].target,
                    clauses[0].iter,
                    lambda: write_round(clauses),
                    () if clauses[1:] else backlogs,
                )
            else:
                take(self.value(node.elt))

        def write_round(clauses: list[ast.comprehension]) -> None:
            write(clauses[1:], clauses[0].ifs)
            if done:
                self.branch(node, done, [Statement("break", self.scope.span(node))], [])

        write(node.generators, [])
        self.renamed, self.scope.locals = outer

    def _listcomp(self, node: ast.ListComp) -> Expr:
        result = self.kept(node, self.helper(node, "effect", callables.make_list))
        if not lists.may_be_number(node.elt):
            append = method("append")
            self._comprehend(node, lambda item: self.do(node, self.helper(node, *append, result, item)))
            return result
        backlog = self._backlog(node, result, 1)
        self.completed.append(None)
        self._comprehend(node, lambda item: self._add(node, backlog, item), backlogs=[backlog])
        self.completed.pop()
        return result

    def _call(self, node: ast.Call) -> Expr:
        """A generator is a loop where it is consumed, so only a call or an unpacking may take one."""
        match node:
            case ast.Call(function, [ast.GeneratorExp() as items, *others], keywords):
                (callee,) = self.scope.resolve(function) or (None,)
                if callee in (sum, any, all) and not others and not keywords:
                    return self._fold(items, callee)
                node = ast.copy_location(ast.Call(function, [_as_list(items), *others], keywords), node)
        return super()._call(node)

    def _fold(self, node: ast.GeneratorExp, kind: object) -> Expr:
        result = self.set(node, None, self.constant(node, 0 if kind is sum else False))

        def take(item: Expr) -> None:
            if kind is sum:
                self.set(node, result.value, self.builtin(node, "+", result, item))
            else:
                fails = self.builtin(node, "not", item)
                self.set(node, result.value, fails if kind is all else self.builtin(node, "not", fails))

        self._comprehend(node, take, None if kind is sum else result)
        return self.builtin(node, "not", result) if kind is all else result


def _as_list(items: ast.GeneratorExp) -> ast.ListComp:
    return ast.copy_location(ast.ListComp(items.elt, items.generators), items)


def _may_write(e: Expr) -> bool:
    return (
        e.kind == "function"
        or (e.kind == "builtin" and e.value in EFFECTS)
        or any(map(_may_write, e.operands))
    )
