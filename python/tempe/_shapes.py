"""NumPy's ways to reshape, join, split and extend arrays, beyond those of the Array API."""

from __future__ import annotations

import itertools
import operator
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from tempe import _core
from tempe._creation import array, asarray, ones
from tempe._manipulation import broadcast_to, concat, flip, moveaxis, reshape
from tempe._searching import along

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tempe._typing import Array, ArrayLike, Axes, DTypeLike, ShapeLike


_PAD_OPTIONS = {"constant": "constant_values", "linear_ramp": "end_values"} | dict.fromkeys(
    ["maximum", "minimum", "mean", "median"], "stat_length"
)

_MOST_PARTS = 1 << 24


def shape(x: ArrayLike, /) -> tuple[int, ...]:
    """The extent of each axis."""
    return asarray(x).shape


def ndim(x: ArrayLike, /) -> int:
    """The number of axes."""
    return asarray(x).ndim


def size(x: ArrayLike, /, axis: int | None = None) -> int:
    """The number of elements, or the extent of one axis."""
    x = asarray(x)
    return x.size if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]


def ravel(x: ArrayLike, /, order: str = "C") -> Array:
    """The elements as a vector, in the order that `reshape` takes. It is a view only if they are adjacent."""
    x = asarray(x)
    if order == "C" and _core.is_contiguous(x):
        return _core.reshape(x, -1, False)
    return reshape(x, -1, order, copy=None if _core.is_contiguous(x.T if order == "F" else x) else True)


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in this order, or reversed."""
    return asarray(x).transpose(axes)


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """A view with two axes swapped."""
    x = asarray(x)
    axes = [normalize_axis_index(axis, x.ndim) for axis in (axis1, axis2)]
    return x[...] if axes[0] == axes[1] else moveaxis(x, axes, axes[::-1])


def flipud(x: ArrayLike, /) -> Array:
    """A view that is reversed along the first axis."""
    return flip(x, 0)


def fliplr(x: ArrayLike, /) -> Array:
    """A view that is reversed along the second axis."""
    return flip(x, 1)


def rot90(x: ArrayLike, /, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """A view that is turned `k` quarter turns, from the first of the axes towards the second."""
    turned = moveaxis(x, axes, axes)
    for _ in range(k % 4):
        turned = swapaxes(flip(turned, axes[1]), *axes)
    return turned


def _at_least(x: ArrayLike, rank: int) -> Array:
    return array(x, copy=None, ndmin=rank)


def _volume(x: ArrayLike) -> Array:
    x = _at_least(x, 2)
    return x[..., None] if x.ndim == 2 else x


def _one_or_all(arrays: list[Array]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def atleast_1d(*arrays: ArrayLike) -> Any:
    """The array, or a tuple of the arrays, with a number as a vector."""
    return _one_or_all([_at_least(x, 1) for x in arrays])


def atleast_2d(*arrays: ArrayLike) -> Any:
    """The array, or a tuple of the arrays, with a number or a vector as a row."""
    return _one_or_all([_at_least(x, 2) for x in arrays])


def atleast_3d(*arrays: ArrayLike) -> Any:
    """The array, or a tuple of the arrays, with a third axis after those of `atleast_2d`."""
    return _one_or_all([_volume(x) for x in arrays])


def concatenate(
    arrays: Sequence[ArrayLike], /, axis: int | None = 0, *, dtype: DTypeLike | None = None
) -> Array:
    """As `concat`, in the type `dtype` if it is given."""
    return concat(arrays if dtype is None else [asarray(x, dtype) for x in arrays], axis)


def vstack(arrays: Sequence[ArrayLike], /, *, dtype: DTypeLike | None = None) -> Array:
    """Joins along the first axis. A vector counts as a row."""
    return concatenate([_at_least(x, 2) for x in arrays], dtype=dtype)


def hstack(arrays: Sequence[ArrayLike], /, *, dtype: DTypeLike | None = None) -> Array:
    """Joins along the second axis, or vectors along their only one."""
    parts = [_at_least(x, 1) for x in arrays]
    return concatenate(parts, int(any(part.ndim > 1 for part in parts)), dtype=dtype)


def dstack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins along the third axis, after `atleast_3d`."""
    return concat([_volume(x) for x in arrays], 2)


def column_stack(arrays: Sequence[ArrayLike], /) -> Array:
    """Joins along the second axis. A vector counts as a column."""
    return concat([x if x.ndim > 1 else x.reshape(x.size, 1) for x in map(asarray, arrays)], 1)


def append(x: ArrayLike, /, values: ArrayLike, axis: int | None = None) -> Array:
    """A new array with `values` after `x` along an axis, or with both flattened."""
    return concat([x, values], axis)


def delete(x: ArrayLike, /, obj: ArrayLike | slice, axis: int | None = None) -> Array:
    """A new array without the slices along an axis, or the elements, that the index `obj` picks."""
    x, axis = along(asarray(x), axis)
    if type(obj) is int and -size(x, axis) <= obj < size(x, axis):
        before, _, after = array_split(x, [obj % size(x, axis), obj % size(x, axis) + 1], axis)
        return _core.concat((before, after), axis)
    kept = ones(size(x, axis), bool)
    kept[obj] = False
    return _core.take(x, kept.nonzero()[0], axis)


def array_split(x: ArrayLike, /, indices_or_sections: int | ArrayLike, axis: int = 0) -> list[Array]:
    """Views of the parts along an axis: cut before these positions, or into so many nearly equal ones."""
    x = asarray(x)
    axis = normalize_axis_index(axis, x.ndim)
    cuts = asarray(indices_or_sections).tolist()
    if not isinstance(cuts, list):
        if cuts < 1:
            raise ValueError(f"cannot split an array into {cuts} parts")
        if cuts > _MOST_PARTS:
            raise ValueError(f"an array splits into at most {_MOST_PARTS} parts, not {cuts}")
        least, longer = divmod(x.shape[axis], operator.index(cuts))
        cuts = [i * least + min(i, longer) for i in range(1, cuts)]
    return [x[(slice(None),) * axis + (slice(*ends),)] for ends in itertools.pairwise([0, *cuts, None])]


def split(x: ArrayLike, /, indices_or_sections: int | ArrayLike, axis: int = 0) -> list[Array]:
    """As `array_split`, but a number of parts must divide the axis."""
    parts = array_split(x, indices_or_sections, axis)
    if ndim(indices_or_sections) == 0 and parts[0].shape != parts[-1].shape:
        raise ValueError(f"{size(x, axis)} slices do not split into {len(parts)} equal parts")
    return parts


def vsplit(x: ArrayLike, /, indices_or_sections: int | ArrayLike) -> list[Array]:
    """`split` along the first axis."""
    return split(x, indices_or_sections, 0)


def hsplit(x: ArrayLike, /, indices_or_sections: int | ArrayLike) -> list[Array]:
    """`split` along the second axis, or a vector along its only one."""
    x = asarray(x)
    return split(x, indices_or_sections, int(x.ndim > 1))


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that these broadcast to."""
    return _core.broadcast_arrays([0, *(broadcast_to(0, each) for each in shapes)])[0].shape


def sliding_window_view(x: ArrayLike, /, window_shape: ShapeLike, axis: Axes | None = None) -> Array:
    """Every window of that shape over these axes, or over all. New last axes run through each window.

    It is a lazy value, not a view. As in NumPy, it is also `lib.stride_tricks.sliding_window_view`.
    """
    x = asarray(x)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    lengths = ravel(window_shape).tolist()
    if len(lengths) != len(axes):
        raise ValueError(f"a window over {len(axes)} axes cannot have the shape {window_shape}")
    for length, each in zip(lengths, axes, strict=True):
        x = _core.sliding_windows(x, length, each)
    return x


def pad(
    x: ArrayLike,
    /,
    pad_width: ArrayLike,
    mode: str = "constant",
    *,
    constant_values: ArrayLike | None = None,
    end_values: ArrayLike | None = None,
    stat_length: ArrayLike | None = None,
) -> Array:
    """Extends both ends of each axis. The width and each option is a number, a pair, or a pair for each axis.

    The modes are "constant" (with `constant_values`), "empty", "edge", "wrap", "reflect", "symmetric",
    "linear_ramp" (to `end_values`), and "maximum", "minimum", "mean" and "median" (over `stat_length`).
    """
    options = {"constant_values": constant_values, "end_values": end_values, "stat_length": stat_length}
    values = options.pop(_PAD_OPTIONS.get(mode, ""), None)
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"the mode {mode!r} takes no {name}")
    return _core.pad(x, pad_width, mode, values)
