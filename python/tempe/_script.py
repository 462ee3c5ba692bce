"""DaphneDSL's functions and built-ins, called from Python."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

import tempe
from tempe import _core
from tempe._array import Array

_BUILTINS = _core.Script()
_UNHELD = frozenset([Array, np.ndarray, bool, int, float, str])  # The usual arguments, none a `Holder`.


def _one_or_all[T](results: list[T]) -> T | tuple[T, ...] | None:
    if len(results) > 1:
        return tuple(results)
    return results[0] if results else None


def to_value(obj: Any) -> object:
    """What the extension makes of anything but a number, a string or a Tempe array."""
    if isinstance(obj, list) and obj and all(getattr(item, "ndim", 0) == 2 for item in obj):
        return builtin("createList", *obj)
    if isinstance(obj, tempe.store.Store):
        return _core.ScriptValue.of_store(obj._store)
    if hasattr(type(obj), "columns") or isinstance(obj, dict):
        return _core.ScriptValue.of_frame(tempe.frame(obj)._frame)
    if not hasattr(obj, "__array__") and not isinstance(obj, list | tuple):
        return tempe.asarray(obj)
    cells = np.asarray(obj)
    if cells.dtype.kind not in "OUT":
        return tempe.asarray(cells)
    if cells.ndim not in (1, 2) or not all(isinstance(cell, str) for cell in cells.flat):
        raise TypeError("a matrix of strings has one or two axes, and nothing but strings")
    return _core.ScriptValue.of_strings((*cells.shape, 1)[:2], cells.ravel().tolist())


def builtin(name: str, /, *arguments: object, **keywords: object) -> Any:
    """Calls a built-in, and gives its results as `ScriptValue`s, which keep DaphneDSL's types.

    Syntax goes by the names in `src/lang/daphne/parser.h`, such as "+", "[]" and "as.matrix<f64>". None
    leaves an argument out.
    """
    return _one_or_all(_BUILTINS.call(name, arguments, keywords))


class Holder:
    """A value in a class of another interface. A function that is given one returns its results in kind."""

    def __init__(self, value: _core.ScriptValue) -> None:
        self._value = value

    @staticmethod
    def _hold(value: _core.ScriptValue) -> Any:
        return Holder(value)


def unheld(argument: object) -> object:
    return argument._value if isinstance(argument, Holder) else argument


class Function:
    """A function of a script, with all its overloads."""

    def __init__(self, script: _core.Script, name: str, overloads: list[tuple[list[str], str]]) -> None:
        self._script = script
        self._forms = [f"{name}({', '.join(parameters)})" for parameters, _ in overloads]
        self.__name__ = name
        comments = [comment for _, comment in overloads if comment]
        self.__doc__ = "\n\n".join(["\n".join(self._forms), *comments])

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        if not keywords and _UNHELD.issuperset(map(type, arguments)):
            results = self._script.call(self.__name__, arguments, keywords)
            return results[0].get() if len(results) == 1 else _one_or_all([value.get() for value in results])
        given = (*arguments, *keywords.values())
        deliver = next((one._hold for one in given if isinstance(one, Holder)), _core.ScriptValue.get)
        named = {name: unheld(argument) for name, argument in keywords.items()}
        results = self._script.call(self.__name__, tuple(map(unheld, arguments)), named)
        return _one_or_all([deliver(value) for value in results])

    def __repr__(self) -> str:
        return f"<DaphneDSL function {' or '.join(self._forms)}>"


class Module:
    """The functions and top-level variables of a script, as attributes."""

    def __init__(self, name: str, members: dict[str, Any]) -> None:
        self.__name__ = name
        imported: dict[str, dict[str, Any]] = {}
        for key, member in members.items():
            prefix, dot, rest = key.partition(".")
            if dot:
                imported.setdefault(prefix, {})[rest] = member
            else:
                vars(self)[key] = member
        for prefix, inner in imported.items():
            vars(self).setdefault(prefix, Module(prefix, inner))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the script has no function or variable {name!r}", name=name, obj=self)

    def __repr__(self) -> str:
        return f"<DaphneDSL script {self.__name__}>"


def _module(name: str, script: _core.Script) -> Module:
    overloads: dict[str, list[tuple[list[str], str]]] = {}
    for function, parameters, comment in script.definitions():
        overloads.setdefault(function, []).append((parameters, comment))
    variables = {key: value.get() for key, value in script.variables().items()}
    return Module(name, variables | {key: Function(script, key, forms) for key, forms in overloads.items()})


def load(path: str | os.PathLike[str], /, **arguments: object) -> Module:
    """Runs a DaphneDSL script, and gives its functions and top-level variables as attributes.

    `arguments` are the script's `$name`s, and may be arrays. A function takes arrays, frames, lists of
    matrices, numbers and strings, by position or by keyword; a 1-D array goes in as a column. Matrices and
    numbers come back as lazy arrays of two axes and of none, a matrix of strings as a NumPy array of objects,
    and several results as a tuple.
    """
    if os.fspath(path).lower().endswith((".npy", ".npz", ".csv", ".parquet", ".nc", ".safetensors")):
        raise ValueError("`load` runs a DaphneDSL script; `read` reads an array or a table")
    os.stat(path)  # noqa: PTH116  Raises FileNotFoundError and its like.
    return _module(os.fspath(path), _core.Script.load(path, arguments))


def standard(name: str) -> Module:
    """A module of the standard library, by its name with no extension."""
    return _module(name, _core.Script.standard(name))
