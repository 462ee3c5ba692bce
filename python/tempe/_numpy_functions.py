"""NumPy's functions on Tempe arrays: a call is bound to NumPy's signature, and passed on by name."""

from __future__ import annotations

import functools
import inspect
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tempe import _core
from tempe._numpy_fallback import run_in_numpy
from tempe._numpy_names import NUMPY_KEYWORDS, is_plain, namesakes
from tempe._numpy_ufuncs import REDUCTIONS, lazily, suits

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

Parameter = inspect.Parameter

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_UNSET = np._NoValue
_SYNONYMS = {"a_min": "min", "a_max": "max", "rcond": "rtol"}
_NEED_NO_ELEMENTS = {np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj, np.common_type}
_UFUNCS = {getattr(np, name): ufunc for ufunc, name in REDUCTIONS.items()}
_WRITE_TO_FIRST = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}


class _Signature(NamedTuple):
    """A function's parameters. Values that have no name, as in `*args`, are known by their positions."""

    positional: tuple[str, ...]
    defaults: dict[str, Any]  # For every parameter; `Parameter.empty` if it is required.
    keywords: frozenset[str]
    takes_more: bool


class _Route(NamedTuple):
    """How some of NumPy's arguments reach a function of Tempe."""

    function: Callable[..., Any]
    positional: tuple[str | int, ...]
    keywords: dict[str, str | int]
    constants: dict[str, Any]


class Shortcut(NamedTuple):
    """A call whose arguments go on to a function of Tempe in the order in which they come."""

    function: Callable[..., Any]
    keywords: tuple[str, ...] = ()
    constants: tuple[Any, ...] = ()  # They follow the arguments.
    defaults: tuple[Any, ...] = ()  # It does not apply if an argument is its default.


@functools.cache
def _signature(function: Callable[..., Any]) -> _Signature:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        # Before NumPy 2.4, the functions that are written in C have none.
        return _Signature((), {}, frozenset(), True)
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return _Signature(
        tuple(p.name for p in named if p.kind in _POSITIONAL),
        {p.name: p.default for p in named},
        frozenset(p.name for p in named if p.kind != p.POSITIONAL_ONLY),
        any(p.kind == p.VAR_POSITIONAL for p in parameters),
    )


def _counterpart(name: str | int, theirs: _Signature, ours: _Signature) -> str | int | None:
    """Tempe's parameter of the same name, or else a required or nameless one in the same place."""
    if isinstance(name, int):
        if name < len(ours.positional):
            return ours.positional[name]
        return name if ours.takes_more else None
    for spelling in (name, _SYNONYMS.get(name)):
        if spelling in ours.defaults:
            return spelling
    if name not in theirs.positional:
        return None
    place = theirs.positional.index(name)
    if place >= len(ours.positional):
        return place if ours.takes_more and theirs.defaults[name] is Parameter.empty else None
    other = ours.positional[place]
    is_required = Parameter.empty in (theirs.defaults[name], ours.defaults[other])
    is_nameless = name not in theirs.keywords and other not in ours.keywords
    return other if (is_required or is_nameless) and other not in theirs.defaults else None


def _route_to(
    function: Callable[..., Any], theirs: _Signature, given: tuple[str | int, ...]
) -> _Route | None:
    ours = _signature(function)
    sources = {_counterpart(name, theirs, ours): name for name in given}
    if None in sources or len(sources) < len(given):
        return None
    positional = []
    for name in (*ours.positional, *range(len(ours.positional), len(given))):
        if name not in sources:
            break
        positional.append(sources.pop(name))
    # Where NumPy's default differs from Tempe's, it is passed on.
    constants = {
        name: default
        for name, default in theirs.defaults.items()
        if name in ours.keywords - {*given, *sources, *ours.positional[: len(positional)]}
        and default not in (_UNSET, Parameter.empty, ours.defaults[name])
        and (default is not None or name == "axis")
    }
    filled = {*ours.positional[: len(positional)], *sources, *constants}
    required = {name for name, default in ours.defaults.items() if default is Parameter.empty}
    if not (required <= filled and sources.keys() <= ours.keywords):
        return None
    return _Route(
        function, tuple(positional), {str(name): source for name, source in sources.items()}, constants
    )


@functools.lru_cache(maxsize=4096)
def _route(function: Callable[..., Any], given: tuple[str | int, ...]) -> _Route | None:
    routes = (_route_to(namesake, _signature(function), given) for namesake in namesakes(function))
    return next(filter(None, routes), None)


def shortcut(function: Any, count: int, keywords: tuple[str, ...]) -> Shortcut | None:
    """For a call with `count` arguments, of which `keywords` names the last. The extension keeps it."""
    if isinstance(function, np.ufunc):
        found = namesakes(function)
        return Shortcut(found[0]) if found and count == function.nin and not keywords else None
    if method := getattr(function, "for_arrays", None):
        is_ours = NUMPY_KEYWORDS.isdisjoint(keywords)
        return Shortcut(getattr(method, "__wrapped__", method), keywords) if is_ours else None
    if not isinstance(function, type(np.sum)) or function in _NEED_NO_ELEMENTS:
        return None
    names, defaults, _, _ = _signature(function)
    given = (*(*names, *range(len(names), count))[: count - len(keywords)], *keywords)
    if len({*given}) < count or not {"out", "overwrite_input", "copy"}.isdisjoint(given):
        return None
    route = _route(function, given) if all(name in defaults for name in keywords) else None
    if route is None or route.positional != given[: len(route.positional)]:
        return None
    ours = {source: name for name, source in route.keywords.items()}
    return Shortcut(
        route.function,
        (*(ours[name] for name in given[len(route.positional) :]), *route.constants),
        tuple(route.constants.values()),
        tuple(defaults.get(str(name), _UNSET) for name in given),
    )


def _given(
    function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]
) -> dict[Any, Any]:
    """The arguments that are not NumPy's defaults."""
    names, defaults, _, _ = _signature(function)
    pairs = (*zip((*names, *range(len(names), len(arguments))), arguments, strict=False), *options.items())
    return {
        name: value
        for name, value in pairs
        if value is not (default := defaults.get(name, _UNSET))
        and not (type(value) is str and value == default)
    }


def _lazily(function: Callable[..., Any], given: dict[Any, Any], out: Any) -> Any:
    """The result, assigned to `out` if that is given; or None."""
    route = _route(function, tuple(given))
    if route is None:
        if function in _UFUNCS and "a" in given:
            options = {"axis": None, **given, "out": (out,)}
            return lazily(_UFUNCS[function], "reduce", (options.pop("a"),), options)
        return None
    result = route.function(
        *map(given.__getitem__, route.positional),
        **{name: given[source] for name, source in route.keywords.items()},
        **route.constants,
    )
    if out is None:
        return result
    if not suits(result, out):
        return None
    out[...] = result
    return out


def array_function(
    self: object,
    function: Any,
    types: Collection[type],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    """Stays lazy if Tempe has the function and every argument that is given; otherwise runs in NumPy."""
    if not all(issubclass(kind, _core.Variable | np.ndarray) for kind in types):
        return NotImplemented
    if function in _NEED_NO_ELEMENTS:
        return function._implementation(*arguments, **options)
    given = _given(function, arguments, options)
    out = given.pop("out", None)
    writes_first = (
        function in _WRITE_TO_FIRST
        or given.get("overwrite_input")
        or (function is np.nan_to_num and not given.get("copy", True))
    )
    first = arguments[:1] or [given.get(name) for name in _signature(function).positional[:1]]
    is_ours = all(map(is_plain, (*types, *map(type, given.values()))))
    if is_ours and not writes_first and (out is None or isinstance(out, _core.Variable)):
        try:
            if (result := _lazily(function, given, out)) is not None:
                return result
        except (TypeError, NotImplementedError):
            pass  # NumPy has more types, and refuses what neither has.
        except ValueError:
            # Text picks a mode or a method, which Tempe may lack.
            if not any(isinstance(value, str) for value in given.values()):
                raise
    implementation = getattr(function, "_implementation", function)
    return run_in_numpy(implementation, arguments, options, [out, *first] if writes_first else [out])
