"""Numerical methods on sampled functions, and comparisons with a tolerance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_tuple

from tempe import _core
from tempe._creation import asarray
from tempe._elementwise import isnan

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, Axes


def gradient(f: ArrayLike, /, *spacings: ArrayLike, axis: Axes | None = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences inside and one-sided ones at the ends.

    Several axes give a tuple. A spacing is the distance between samples, or their coordinates; give one for
    each axis, or one distance for all.
    """
    f = asarray(f)
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if not spacings or (len(spacings) == 1 and asarray(spacings[0]).ndim == 0):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"{len(axes)} axes need one distance or as many spacings, not {len(spacings)}")
    results = tuple(_core.gradient(f, *pair, edge_order) for pair in zip(spacings, axes, strict=True))
    return results[0] if len(results) == 1 else results


def trapezoid(y: ArrayLike, /, x: ArrayLike | None = None, dx: float = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule, of samples at `x` or else `dx` apart."""
    return _core.trapezoid(y, dx if x is None else x, axis)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> Array:
    """The broken line through the points (`xp`, `fp`) at `x`. Unless there is a `period`, `xp` must ascend.

    Outside the points it is `left` and `right`, by default the values at the ends.
    """
    return _core.interp(x, xp, fp, left, right, period)


_MODES: dict[str | int, str] = {0: "valid", 1: "same", 2: "full"}  # NumPy's numbers for them.


def convolve(a: ArrayLike, v: ArrayLike, mode: str | int = "full") -> Array:
    """The convolution of two vectors: "full", the "same" length as the longer, or only the "valid" part."""
    return _core.convolve(a, v, _MODES.get(mode, str(mode)))


def correlate(a: ArrayLike, v: ArrayLike, mode: str | int = "valid") -> Array:
    """The sums of `a[n + k] * conj(v[n])` for each shift k, with the modes of `convolve`."""
    return _core.correlate(a, v, _MODES.get(mode, str(mode)))


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The polynomial with the coefficients `p`, the highest power's first, at `x`."""
    return _core.polyval(p, x)


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    return _core.isclose(a, b, rtol, atol, equal_nan)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and all the elements are equal."""
    a, b = asarray(a1), asarray(a2)
    return a.shape == b.shape and bool(((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b).all())
