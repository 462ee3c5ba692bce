"""Running in NumPy what Tempe lacks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tempe import _core

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


def run_in_numpy(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    targets: Iterable[Any] = (),
) -> Any:
    """Calls the function on computed values.

    It gets a writable copy of each Tempe array among `targets`, which is assigned back if it succeeds.
    """
    arrays = _arrays_in((*arguments, *options.values()))
    if _core.any_is_traced(tuple(arrays)):
        owner = getattr(function, "__self__", None)
        name = (owner if isinstance(owner, np.ufunc) else function).__name__
        for x in arrays:
            _core.check_untraced(x, f"`{name}`, which runs in NumPy")
    _core.compute(arrays)
    written = [(x, _core.to_numpy(x).copy()) for x in targets if isinstance(x, _core.Variable)]
    copies = {id(target): copy for target, copy in written}

    def to_target(result: Any) -> Any:
        return next((target for target, copy in written if copy is result), result)

    values = dict(zip(options, _converted(options.values(), copies), strict=True)) if options else options
    result = function(*_converted(arguments, copies), **values)
    if not written:
        return result
    for target, copy in written:
        target[...] = copy
    return tuple(map(to_target, result)) if type(result) is tuple else to_target(result)


def _arrays_in(items: Iterable[Any]) -> list[_core.Variable]:
    arrays = []
    for item in items:
        if isinstance(item, _core.Variable):
            arrays.append(item)
        elif type(item) in (list, tuple):
            arrays += _arrays_in(item)
    return arrays


def _converted(items: Iterable[Any], copies: dict[int, Any]) -> list[Any]:
    """With NumPy's arrays for Tempe's: the copy of one that has a copy."""
    values = list(items)
    for place, item in enumerate(values):
        if isinstance(item, _core.Variable):
            values[place] = copies[id(item)] if id(item) in copies else _core.to_numpy(item)
        elif type(item) in (list, tuple):
            values[place] = type(item)(_converted(item, copies))
    return values
