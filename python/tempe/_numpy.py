"""What NumPy's own functions do with Tempe arrays."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from tempe import _core

# NumPy's operators end in these ufuncs, so that `ndarray + x` is as lazy as `x + ndarray`.
_LAZY = {
    ufunc: getattr(_core, name)
    for name in vars(_core)
    if isinstance(ufunc := vars(np).get(name), np.ufunc) and ufunc is not np.vecdot
}


def _computed(argument: Any) -> Any:
    if type(argument) in (list, tuple):
        return type(argument)(map(_computed, argument))
    return _core.to_numpy(argument) if isinstance(argument, _core.Variable) else argument


def _in_numpy(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return function(
        *_computed(arguments),
        **{name: _computed(value) for name, value in options.items()},
    )


def array_ufunc(self: object, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """A plain call of a ufunc that Tempe has stays lazy. Anything else runs in NumPy, on computed values."""
    if method == "at" and isinstance(inputs[0], _core.Variable):
        # `ufunc.at` writes even to an array that is read-only.
        return NotImplemented
    if method == "__call__" and not options and ufunc in _LAZY and all(map(_core.is_operand, inputs)):
        # NumPy has more types, and refuses what neither has.
        with suppress(TypeError):
            return _LAZY[ufunc](*inputs)
    return _in_numpy(getattr(ufunc, method), inputs, options)


def array_function(
    self: object,
    function: Any,
    types: object,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    """Runs in NumPy, on computed values."""
    if function in (np.shape, np.ndim):
        return getattr(self, function.__name__)
    return _in_numpy(getattr(function, "_implementation", function), arguments, options)
