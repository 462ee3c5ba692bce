"""Gradients and mini-batches."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any, Self

from tempe import _core, _trees

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tempe._typing import Array, ArrayLike


@functools.lru_cache(64)
def _positions(argnums: int | tuple[int, ...], count: int) -> list[int]:
    wanted = (argnums,) if isinstance(argnums, int) else argnums
    if not all(-count <= i < count for i in wanted):
        raise TypeError(f"argnums is {argnums}, but the call has {count} positional arguments")
    positions = [i % count for i in wanted]
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums {argnums} names an argument twice")
    return positions


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives the value of `function`, which is one float, and its [gradient](gradients.md).

    That is with respect to the positional argument `argnums`, or is a tuple for a tuple of them. An argument
    is an array of floats, or dicts, lists and tuples of them, and its gradient is nested alike. With
    `has_aux`, the value is a pair, and only its first item is differentiated.
    """
    wanted = argnums if isinstance(argnums, int) else tuple(argnums)

    @functools.wraps(function, updated=())
    def differentiated(*arguments: Any, **options: Any) -> tuple[Any, Any]:
        positions = _positions(wanted, len(arguments))
        chosen = [arguments[i] for i in positions]
        aux = None

        def call(watched: tuple[Array, ...]) -> Any:
            nonlocal aux
            given = list(arguments)
            for i, tree in enumerate(_trees.rebuilt(chosen, watched)):
                given[positions[i]] = tree
            result = function(*given, **options)
            is_pair = isinstance(result, (tuple, list)) and len(result) == 2
            if has_aux and is_pair:
                result, aux = result
            elif has_aux or result is None or isinstance(result, (tuple, list, dict)):
                needed = "a pair" if has_aux else "one number (or a pair, with has_aux=True)"
                raise TypeError(f"the function must return {needed}, not {type(result).__name__}")
            return result

        value, found = _core.value_and_grad(call, _trees.leaves(chosen))
        gradients = _trees.rebuilt(chosen, found)
        gradient = gradients[0] if isinstance(wanted, int) else tuple(gradients)
        return (value, aux) if has_aux else value, gradient

    return differentiated


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """As `value_and_grad`, without the value: it gives the gradient, or with `has_aux` that and the rest."""
    with_value = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function, updated=())
    def gradient(*arguments: Any, **options: Any) -> Any:
        value, gradients = with_value(*arguments, **options)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def stop_gradient(x: Any, /) -> Any:
    """The same array, or nested arrays, as constants: they pass no gradient, and `float` can read them."""
    return _trees.rebuilt(x, map(_core.stop_gradient, _trees.leaves(x)))


class Batches:
    """The iterator that `batches` gives. Its `len` is the number of batches left."""

    __module__ = "tempe"

    def __init__(self, batches: _core.Batches, epochs: int, start: int) -> None:
        self._batches = batches
        self._step = start
        self._end = epochs * batches.per_epoch

    @property
    def per_epoch(self) -> int:
        """The number of batches in an epoch."""
        return self._batches.per_epoch

    def __len__(self) -> int:
        return max(0, self._end - self._step)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self._step >= self._end:
            raise StopIteration
        batch = self._batches.at(self._step)
        self._step += 1
        return batch if len(batch) > 1 else batch[0]


def batches(
    *arrays: ArrayLike,
    size: int,
    seed: int = 0,
    shuffle: bool = True,
    epochs: int = 1,
    start: int = 0,
    drop_last: bool = False,
) -> Batches:
    """Mini-batches of `size` rows: arrays for one array, and tuples that line up for several.

    Each epoch takes every row once, in a new order that follows from the seed. `drop_last` leaves out a short
    last batch. `start` skips so many batches at no cost, to resume. The arrays may lie in files of any size.
    """
    for name, number in (("seed", seed), ("epochs", epochs), ("start", start), ("size", size)):
        if not 0 <= operator.index(number) < 2**63:
            raise ValueError(f"{name} must be from 0 to 2**63 - 1, not {number}")
    return Batches(_core.Batches(arrays, int(size), bool(shuffle), int(seed), bool(drop_last)), epochs, start)
