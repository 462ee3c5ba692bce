"""Reductions. `axis` is one axis, several, or None for all; `keepdims` leaves each with extent 1."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from tempe import _core
from tempe._creation import asarray
from tempe._elementwise import named
from tempe._searching import along

if TYPE_CHECKING:
    from collections.abc import Callable

    from tempe._typing import Array, ArrayLike, Axes, DTypeLike

    class _Spread(Protocol):
        def __call__(
            self,
            x: ArrayLike,
            /,
            axis: Axes | None = None,
            dtype: DTypeLike | None = None,
            *,
            correction: float = 0,
            ddof: float = 0,
            keepdims: bool = False,
        ) -> Array: ...


def sum(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The sum over the axes. Bools and narrow integers are widened to 64 bits unless `dtype` is given."""
    return _core.sum(x, axis, keepdims, dtype)


def prod(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The product over the axes. Bools and narrow integers are widened to 64 bits unless `dtype` is given."""
    return _core.prod(x, axis, keepdims, dtype)


def min(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The least element over the axes; NaN if any is."""
    return _core.min(x, axis, keepdims)


def max(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The greatest element over the axes; NaN if any is."""
    return _core.max(x, axis, keepdims)


def nanmin(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The least element over the axes that is not NaN."""
    return _core.nanmin(x, axis, keepdims)


def nanmax(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The greatest element over the axes that is not NaN."""
    return _core.nanmax(x, axis, keepdims)


def argmin(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first NaN, or else of the first least element."""
    return _core.argmin(x, axis, keepdims)


def argmax(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first NaN, or else of the first greatest element."""
    return _core.argmax(x, axis, keepdims)


def _refuse_out(out: object) -> None:
    # xarray passes on the `out=None` of `numpy.any` and `numpy.all`.
    if out is not None:
        raise TypeError("only NumPy's functions write to `out`")


def any(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether any element over the axes is not zero."""
    _refuse_out(out)
    return _core.any(x, axis, keepdims)


def all(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether no element over the axes is zero."""
    _refuse_out(out)
    return _core.all(x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """How many elements over the axes are not zero."""
    return _core.count_nonzero(x, axis, keepdims)


def in_type(
    operation: Callable[..., Array], dtype: DTypeLike | None, x: ArrayLike, *arguments: object
) -> Array:
    """Runs the operation on `x` as that type, if one is given, and gives a result of the type."""
    return (
        operation(x, *arguments)
        if dtype is None
        else asarray(operation(asarray(x, dtype), *arguments), dtype)
    )


def mean(
    x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The mean over the axes. Integers give float64 unless `dtype` is given."""
    return in_type(_core.mean, dtype, x, axis, keepdims)


def spread(name: str, operation: Callable[..., Array], doc: str, module: str = __name__) -> _Spread:
    """Makes `var`, `std` and their forms that skip NaN."""

    def function(
        x: ArrayLike,
        /,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        *,
        correction: float = 0,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        if correction and ddof:
            raise ValueError("ddof and correction are two names for one argument: give only one")
        return in_type(operation, dtype, x, axis, keepdims, correction or ddof)

    function.__module__ = module
    return named(function, name, doc)


var: _Spread = spread(
    "var", _core.var, "The variance over the axes, divided by the count less `correction` (or `ddof`)."
)
std: _Spread = spread("std", _core.stddev, "The standard deviation over the axes: the square root of `var`.")


def _with_axis(x: ArrayLike, axis: int | None) -> tuple[Array, int]:
    x = asarray(x)
    if axis is not None:
        return x, axis
    if x.ndim > 1:
        raise ValueError(f"an array with {x.ndim} axes needs an `axis` to accumulate along")
    return _core.reshape(x, -1, False), 0


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis; `include_initial` puts a 0 in front."""
    return _core.cumulative_sum(*_with_axis(x, axis), dtype, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along an axis; `include_initial` puts a 1 in front."""
    return _core.cumulative_prod(*_with_axis(x, axis), dtype, include_initial)


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running sums along an axis, or of the flattened array."""
    return _core.cumulative_sum(*along(x, axis), dtype, False)


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running products along an axis, or of the flattened array."""
    return _core.cumulative_prod(*along(x, axis), dtype, False)


def ptp(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The greatest element over the axes less the least."""
    x = asarray(x)
    return max(x, axis, keepdims=keepdims) - min(x, axis, keepdims=keepdims)
