"""The decorator."""

from __future__ import annotations

import functools
import inspect
import os
import types
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from tempe import _core
from tempe._jit import scop
from tempe._jit.scope import Getter, Unit
from tempe._jit.statements import translate

if TYPE_CHECKING:
    from collections.abc import Callable


type Path = str | os.PathLike[str]


class _Translation(NamedTuple):
    program: _core.JitProgram | scop.Scheduled
    outer_values: list[Getter]
    guards: list[tuple[Getter, Any]]


class JitFunction[**P, R]:
    """A function under `jit`."""

    def __init__(
        self, function: Callable[P, R], schedule: Path | None = None, transform: Path | None = None
    ) -> None:
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"jit takes a function that is written in Python, not {function!r}")
        functools.update_wrapper(self, function)
        self.__jit_function__ = function
        self._signature = inspect.signature(function, follow_wrapped=False)
        is_plain = all(p.kind <= p.POSITIONAL_OR_KEYWORD for p in self._signature.parameters.values())
        self._plain_count = len(self._signature.parameters) if is_plain else -1
        self._schedule = schedule and os.fspath(schedule)
        self._rules = None if transform is None else _core.Rules(os.fspath(transform))
        self._translation: _Translation | None = None

    def _translate(self) -> _Translation:
        unit = Unit(selects=True, rules=self._rules)
        unit.scope_of(self.__jit_function__)
        done = 0
        try:
            while done < len(unit.scopes):  # Translating finds more.
                translate(list(unit.scopes.values())[done])
                done += 1
            outer_values = unit.link()
        except RecursionError:
            scope = list(unit.scopes.values())[done % len(unit.scopes)]
            scope.refuse(scope.node, "a function whose formulas or branches are nested too deeply")
        program = _core.JitProgram([scope.tree for scope in unit.scopes.values()], unit.writes)
        self._translation = _Translation(
            scop.Scheduled(program, self._schedule) if self._schedule else program,
            outer_values,
            list(unit.guards.values()),
        )
        return self._translation

    def _prepare(
        self, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> tuple[_core.JitProgram | scop.Scheduled, tuple[Any, ...]]:
        if options or len(arguments) != self._plain_count:
            bound = self._signature.bind(*arguments, **options)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        program, outer_values, guards = self._translation or self._translate()
        for get, value in guards:
            if get() is not value:
                program, outer_values, _ = self._translate()
                break
        return program, (*arguments, *[get() for get in outer_values]) if outer_values else arguments

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> R:
        program, values = self._prepare(arguments, options)
        # Compiled code holds plain numbers, which have no gradient.
        if _core.any_is_traced(values) and not self._rules:
            return self.__jit_function__(*arguments, **options)  # type: ignore[no-any-return]
        return program.call(values)  # type: ignore[no-any-return]

    def _call_inside(self, /, *arguments: Any, **options: Any) -> Any:
        """Calls the function from another compiled one, with whose arrays it works."""
        program, values = self._prepare(arguments, options)
        assert isinstance(program, _core.JitProgram)
        return program.run(values)

    def explain(self, *arguments: P.args, **options: P.kwargs) -> str:
        """Calls the function, and lists its pipelines, its compiled loops, and why any loop was not."""
        program, values = self._prepare(arguments, options)
        return program.explain(values)

    def scop(self, *arguments: P.args, **options: P.kwargs) -> str:
        """Calls the function on copies, and gives its affine loop nests as OpenScop."""
        program, values = self._unscheduled()._prepare(arguments, options)
        assert isinstance(program, _core.JitProgram)
        return scop.sections(program, values)

    def dot(self) -> str:
        """The execution tree of the function and of those that it calls, as Graphviz text."""
        program = self._unscheduled()._translate().program
        assert isinstance(program, _core.JitProgram)
        return program.dot()

    @property
    def __src__(self) -> str:
        """PhySL that defines the function and what it calls. What PhySL cannot say is a `SyntaxError`."""
        from tempe._jit.physl.statements import source_of

        return source_of(Unit(rules=self._rules).scope_of(self.__jit_function__))

    def _unscheduled(self) -> JitFunction[P, R]:
        plain = JitFunction[P, R](self.__jit_function__)
        plain._rules = self._rules
        return plain

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.__jit_function__.__qualname__

    def __repr__(self) -> str:
        return f"<compiled function {self.__jit_function__.__qualname__}>"


compiled: Callable[[types.FunctionType], JitFunction[..., Any]] = functools.lru_cache(maxsize=256)(
    JitFunction
)


@overload
def jit[**P, R](
    function: Callable[P, R], /, *, schedule: Path | None = None, transform: Path | None = None
) -> JitFunction[P, R]: ...
@overload
def jit[**P, R](
    *, schedule: Path | None = None, transform: Path | None = None
) -> Callable[[Callable[P, R]], JitFunction[P, R]]: ...
def jit(function: Any = None, /, *, schedule: Path | None = None, transform: Path | None = None) -> Any:
    """Compiles a function of plain NumPy, with its loops and the functions that it calls.

    It takes NumPy or Tempe arrays, and the caller sees what it writes to them. It returns NumPy arrays,
    unless it was given a Tempe array. [Python that it cannot compile](jit.md) is a `SyntaxError` at the first
    call.
    `schedule` is an OpenScop file that orders its loop nests, and `transform` a file of
    [rules](physl.md#transformation-rules) that rewrite it.
    """
    if function is None:
        return functools.partial(jit, schedule=schedule, transform=transform)
    return JitFunction(function, schedule, transform)
