"""Rearranging and joining. A result that is called a view shares writes with its argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_index

from tempe import _core
from tempe._creation import asarray

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, Axes, ShapeLike


def reshape(x: ArrayLike, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> Array:
    """The elements under another shape, in which one extent may be -1: row-major, or column-major for "F".

    It is a view where NumPy's would be, unless `copy` is true. `copy=False` insists on a view.
    """
    if order != "C":
        if order != "F":
            raise ValueError(f"order is 'C' or 'F', not {order!r}")
        return reshape(asarray(x).T, shape[::-1] if isinstance(shape, Sequence) else shape, copy=copy).T
    result = _core.reshape(asarray(x), shape, copy is False)
    return _core.copy(result) if copy else result


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """A view whose axis i is axis `axes[i]` of `x`."""
    return _core.permute_dims(asarray(x), axes)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return _core.matrix_transpose(asarray(x))


def moveaxis(x: ArrayLike, /, source: Axes, destination: Axes) -> Array:
    """A view with some axes moved, and the others in their order."""
    return _core.moveaxis(asarray(x), source, destination)


def expand_dims(x: ArrayLike, /, axis: Axes = 0) -> Array:
    """A view with new axes of extent 1."""
    return _core.expand_dims(asarray(x), axis)


def squeeze(x: ArrayLike, /, axis: Axes | None = None) -> Array:
    """A view without these axes of extent 1, or without all of them."""
    return _core.squeeze(asarray(x), axis)


def flip(x: ArrayLike, /, axis: Axes | None = None) -> Array:
    """A view that is reversed along these axes, or along all."""
    return _core.flip(asarray(x), axis)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices along an axis."""
    return tuple(moveaxis(x, axis, 0))


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Array:
    """The value repeated to fill a shape. It takes no memory."""
    return _core.broadcast_to(x, shape)


def broadcast_arrays(*arrays: ArrayLike) -> list[Array]:
    """The values, broadcast to one shape."""
    return list(_core.broadcast_arrays(arrays))


def meshgrid(*arrays: ArrayLike, indexing: str = "xy", sparse: bool = False) -> list[Array]:
    """Vectors, each spread along its own axis of one grid. "xy" swaps the first two axes; "ij" does not.

    `sparse` leaves the other axes with extent 1.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shapes = ([-1 if other == axis else 1 for other in range(len(axes))] for axis in axes)
    lines = list(map(reshape, arrays, shapes))
    return list(map(_core.copy, lines)) if sparse else broadcast_arrays(*lines)


def concat(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Array:
    """Joins arrays along an axis, or flattened if it is None."""
    if axis is None:
        return _core.concat([reshape(x, -1) for x in arrays], 0)
    return _core.concat(arrays, axis)


def stack(arrays: Sequence[ArrayLike], /, axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    return _core.stack(arrays, axis)


def roll(x: ArrayLike, /, shift: int | Sequence[int], axis: Axes | None = None) -> Array:
    """Shifts the elements along axes, or in row-major order; those that leave come back at the other end."""
    if axis is None:
        x = asarray(x)
        return reshape(roll(reshape(x, -1), shift, 0), x.shape)
    result = asarray(x)
    lists: Any = [shift], [axis]
    if type(shift) is not int or type(axis) is not int:
        lists = broadcast_arrays(reshape(shift, -1), reshape(axis, -1))
    for places, along in zip(*lists, strict=True):
        result = _core.roll(result, places, along)
    return result.copy() if result is x else result


def tile(x: ArrayLike, /, reps: ShapeLike) -> Array:
    """Repeats the whole array along each of the last axes."""
    return _core.tile(x, reps)


def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeats each slice along an axis, or each element: equally often, or as often as a vector says."""
    return _core.repeat(reshape(x, -1), repeats, 0) if axis is None else _core.repeat(x, repeats, axis)


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """The differences of neighbours along an axis, taken `n` times, with `prepend` and `append` joined."""
    if prepend is None and append is None:
        return _core.diff(x, axis, n)
    x = asarray(x)
    edge = list(x.shape)
    edge[normalize_axis_index(axis, x.ndim)] = 1
    parts = [asarray(part) for part in (prepend, x, append) if part is not None]
    parts = [part if part.ndim else broadcast_to(part, edge) for part in parts]
    return _core.diff(concat(parts, axis), axis, n)
