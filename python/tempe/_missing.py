"""Reductions that skip NaN. Each is otherwise as its namesake without `nan`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tempe import _core
from tempe._creation import asarray
from tempe._reductions import in_type, spread
from tempe._searching import along
from tempe._statistics import fractions

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, Axes, DTypeLike


def nansum(
    x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The sum over the axes, with NaN as 0."""
    return _core.nansum(x, axis, keepdims, dtype)


def nanprod(
    x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The product over the axes, with NaN as 1."""
    return _core.nanprod(x, axis, keepdims, dtype)


def nanmean(
    x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The mean over the axes of the elements that are not NaN; NaN where there are none."""
    return in_type(_core.nanmean, dtype, x, axis, keepdims)


nanvar = spread(
    "nanvar", _core.nanvar, "The variance over the axes of the elements that are not NaN.", __name__
)
nanstd = spread(
    "nanstd", _core.nanstd, "The standard deviation over the axes of the elements that are not NaN.", __name__
)


def nanargmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first least element that is not NaN. A slice of nothing but NaN is an error."""
    return _core.nanargmin(x, axis, keepdims)


def nanargmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first greatest element that is not NaN. A slice of nothing but NaN is an error."""
    return _core.nanargmax(x, axis, keepdims)


def nancumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running sums along an axis, or of the flattened array, with NaN as 0."""
    return _core.nancumsum(*along(x, axis), dtype)


def nancumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running products along an axis, or of the flattened array, with NaN as 1."""
    return _core.nancumprod(*along(x, axis), dtype)


def nanmedian(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The median over the axes of the elements that are not NaN."""
    return _core.median(x, axis, keepdims, True)


def nanquantile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes | None = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """The quantiles over the axes of the elements that are not NaN."""
    return _core.quantile(x, q, axis, keepdims, method, True)


def nanpercentile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes | None = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """The percentiles over the axes of the elements that are not NaN."""
    return nanquantile(x, fractions(q), axis, method=method, keepdims=keepdims)


def nan_to_num(
    x: ArrayLike,
    /,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Replaces NaN and the infinities, these by default with the extreme finite numbers.

    `copy=False` changes a Tempe array itself.
    """
    result = _core.nan_to_num(x, nan, posinf, neginf)
    if copy or not isinstance(x, _core.Variable):
        return result
    x[...] = result
    return asarray(x)
