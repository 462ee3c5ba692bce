"""Picking, sorting, searching and counting. Where the data decides a shape, the call computes that shape."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from tempe import _core
from tempe._creation import asarray
from tempe._manipulation import reshape

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tempe._typing import Array, ArrayLike


def along(x: ArrayLike, axis: int | None) -> tuple[ArrayLike, int]:
    return (reshape(x, -1), 0) if axis is None else (x, axis)


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> Array:
    """The elements at `indices` along an axis, or of the flattened array."""
    x, axis = along(x, axis)
    return _core.take(x, indices, axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """Picks from each line along the axis by that line of `indices`, such as `argsort` gives."""
    x, axis = along(x, axis)
    return _core.take_along_axis(x, indices, axis)


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The elements sorted along an axis. Every `kind` is the same stable sort, and NaN counts as greatest."""
    return _core.sort(*along(x, axis), descending)


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The positions from which `sort` takes its elements."""
    return _core.argsort(*along(x, axis), descending)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """The positions of the elements that are not zero: one vector for each axis."""
    return _core.nonzero(x)


def flatnonzero(x: ArrayLike, /) -> Array:
    """The row-major positions of the elements that are not zero."""
    x = asarray(x)
    if not x.is_sparse:
        return nonzero(x if x.ndim == 1 else reshape(x, -1))[0]
    rows, columns = nonzero(x)
    return rows * x.shape[1] + columns


def argwhere(x: ArrayLike, /) -> Array:
    """The positions of the elements that are not zero, one in each row."""
    x = asarray(x)
    return _core.stack(nonzero(x), 1) if x.ndim else flatnonzero(x)[:, None][:, :0]


def compress(condition: ArrayLike, x: ArrayLike, /, axis: int | None = None) -> Array:
    """The slices along an axis, or the elements, for which a vector of conditions holds."""
    return take(x, flatnonzero(condition), axis)


def lexsort(keys: ArrayLike | Sequence[ArrayLike], axis: int = -1) -> Array:
    """The order that sorts by the last key, then by the one before it, and so on."""
    return _core.lexsort(_core.stack(keys, 0) if isinstance(keys, list | tuple) else keys, axis)


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where each of `x2` goes in the sorted vector `x1`, or in `x1[sorter]`: on that side of its equals."""
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}")
    return _core.searchsorted(x1 if sorter is None else take(x1, sorter), x2, side == "right")


def digitize(x: ArrayLike, /, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each element among sorted edges. A bin holds its lower edge, or its upper one if `right`."""
    return _core.digitize(x, bins, right)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """Element i counts the `i`s in a vector of integers that are not negative, or adds up their weights."""
    return _core.bincount(x, weights, minlength)
