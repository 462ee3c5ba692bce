"""Order statistics, averages, correlations and histograms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from tempe import _core
from tempe._creation import array, asarray

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tempe._typing import Array, ArrayLike, Axes, DTypeLike


def median(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The middle element over the axes, or the mean of the two; NaN if any element is."""
    return _core.median(x, axis, keepdims, False)


def quantile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes | None = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """The values below which the fractions `q` of the elements lie. The axes of `q` come first.

    `method` is one of NumPy's: "linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf",
    "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull",
    "median_unbiased" or "normal_unbiased".
    """
    return _core.quantile(x, q, axis, keepdims, method, False)


def fractions(percentages: ArrayLike) -> ArrayLike:
    """A Python number stays one, so that it keeps float32."""
    return percentages / 100 if isinstance(percentages, int | float) else asarray(percentages) / 100


def percentile(
    x: ArrayLike, /, q: ArrayLike, axis: Axes | None = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    """As `quantile`, for `q` from 0 to 100."""
    return quantile(x, fractions(q), axis, method=method, keepdims=keepdims)


@overload
def average(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    weights: ArrayLike | None = None,
    returned: Literal[False] = False,
    *,
    keepdims: bool = False,
) -> Array: ...
@overload
def average(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    weights: ArrayLike | None = None,
    *,
    returned: Literal[True],
    keepdims: bool = False,
) -> tuple[Array, Array]: ...
def average(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | tuple[Array, Array]:
    """The mean over the axes, with weights that have the shape of `x` or of those axes.

    `returned` also gives the sum of the weights.
    """
    results = _core.average(x, axis, weights, keepdims)
    if weights is not None:
        _core.compute(results)
        if not results[1].all():
            raise ZeroDivisionError("the weights of an average add up to zero")
    return results if returned else results[0]


def _variables(x: ArrayLike, y: ArrayLike | None, rowvar: bool, dtype: DTypeLike | None) -> Array:
    """One variable in each row."""
    parts = [asarray(part) for part in (x, y) if part is not None]
    parts = [array(part if rowvar else part.T, copy=None, ndmin=2) for part in parts]
    rows = _core.concat(parts, 0)
    return asarray(rows, np.promote_types(rows.dtype, np.float64) if dtype is None else dtype)


def cov(
    m: ArrayLike,
    /,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariances of the variables of `m` and `y`, which are rows unless `rowvar` is false.

    It divides by the count less `ddof`, which is by default 1, or 0 with `bias`. `fweights` repeat the
    observations, and `aweights` weigh them.
    """
    correction = int(not bias) if ddof is None else ddof
    return _core.cov(_variables(m, y, rowvar, dtype), correction, fweights, aweights).squeeze()


def corrcoef(
    x: ArrayLike, /, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Pearson's correlations of the variables of `x` and `y`, which are rows unless `rowvar` is false."""
    return _core.corrcoef(_variables(x, y, rowvar, dtype)).squeeze()


def histogram_bin_edges(x: ArrayLike, /, bins: ArrayLike | str = 10, range: ArrayLike | None = None) -> Array:
    """The edges that `histogram` uses."""
    if isinstance(bins, str):
        return _core.estimated_edges(x, bins, range)
    edges = asarray(bins)
    return edges if edges.ndim else _core.equal_edges(x, bins, range)


def histogram(
    x: ArrayLike,
    /,
    bins: ArrayLike | str = 10,
    range: ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The number or the weight of the elements in each bin, and the bins' edges.

    `bins` is the edges, or a number of equal bins, or a rule for that number: "auto", "fd", "doane", "scott",
    "rice", "sturges" or "sqrt". Equal bins span `range`, or else the elements. A `density` integrates to 1.
    """
    x = asarray(x)
    edges = histogram_bin_edges(x, bins, range)
    return _core.histogram([x], [edges], weights, density), edges


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[ArrayLike | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """As `histogram`, for the rows of a matrix or a list of coordinates, with `bins` for all or for each."""
    is_list = isinstance(sample, list | tuple) and all(map(np.ndim, sample))
    coordinates: list[Array] = list(map(asarray, sample) if is_list else array(asarray(sample).T, ndmin=2))
    count = len(coordinates)
    axes = zip(
        coordinates,
        [bins] * count if isinstance(bins, int | np.integer) else bins,
        [None] * count if range is None else range,
        strict=True,
    )
    edges = [histogram_bin_edges(*axis) for axis in axes]
    return asarray(_core.histogram(coordinates, edges, weights, density), np.float64), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Sequence[ArrayLike | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """As `histogramdd` for two coordinates. It gives the counts, the edges of `x` and those of `y`."""
    is_shared = isinstance(bins, int | np.integer) or len(bins) != 2
    counts, edges = histogramdd([x, y], [bins, bins] if is_shared else bins, range, density, weights)
    return counts, edges[0], edges[1]
