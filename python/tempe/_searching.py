"""Picking, sorting, searching and counting. Where the data decides a shape, the call computes that shape."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tempe import _core
from tempe._manipulation import reshape

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike


def _along(x: ArrayLike, axis: int | None) -> tuple[ArrayLike, int]:
    return (reshape(x, -1), 0) if axis is None else (x, axis)


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> Array:
    """The elements at `indices` along an axis, or of the flattened array."""
    x, axis = _along(x, axis)
    return _core.take(x, indices, axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """Picks from each line along the axis by that line of `indices`, such as `argsort` gives."""
    x, axis = _along(x, axis)
    return _core.take_along_axis(x, indices, axis)


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The elements sorted along an axis. The sort is always stable, and NaN counts as greatest."""
    return _core.sort(*_along(x, axis), descending)


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The positions from which `sort` takes its elements."""
    return _core.argsort(*_along(x, axis), descending)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """The positions of the elements that are not zero: one vector for each axis."""
    return _core.nonzero(x)


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements in ascending order. Each NaN is distinct."""
    return _core.unique_values(x)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """Element i counts the `i`s in a vector of integers that are not negative, or adds up their weights."""
    return _core.bincount(x, weights, minlength)
