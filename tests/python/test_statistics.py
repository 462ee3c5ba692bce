"""Work that depends on the data agrees with NumPy, on small arrays of any values and on large ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import agree, bits, same

import tempe as tp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
few = settings(max_examples=25, derandomize=True, deadline=None, database=None)

METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"""
MODES = "constant edge wrap reflect symmetric linear_ramp maximum minimum mean median"

shapes = arrays.array_shapes(max_dims=3, max_side=6)
integers = arrays.arrays(st.sampled_from([np.int8, np.int64]), shapes, elements=st.integers(-9, 9))
with_nan = arrays.arrays(
    np.float64, shapes, elements=st.integers(-9, 9).map(lambda k: k / 4) | st.just(np.nan)
)
samples = integers | with_nan


def draw_axis(data, x):
    return data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))


def large(kind, size=300_007):
    rng = np.random.default_rng(0)
    return {
        "normal": rng.normal(size=size),
        "float32": rng.normal(size=size).astype(np.float32),
        "ties": rng.integers(-3, 40, size),
        "ascending": np.arange(size) / 7,
        "periodic": np.arange(size) % 18,
    }[kind]


KINDS = ["normal", "float32", "ties", "ascending", "periodic"]


@pytest.mark.parametrize(
    "name",
    [
        "nansum",
        "nanprod",
        "nanmean",
        "nanvar",
        "nanstd",
        "nanargmin",
        "nanargmax",
        "nancumsum",
        "nancumprod",
        "nanmedian",
        "median",
    ],
)
@few
@given(samples, st.data())
def test_reductions(name, x, data):
    axis = draw_axis(data, x)
    agree(lambda xp, x: getattr(xp, name)(x, axis), x, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("method", METHODS.split())
@few
@given(samples, st.lists(st.integers(0, 16).map(lambda k: k / 16), min_size=1, max_size=4), st.data())
def test_quantiles(method, x, q, data):
    axis = draw_axis(data, x)
    for name in ["quantile"] if np.isnan(x).all() else ["quantile", "nanquantile"]:
        agree(
            lambda xp, x, name=name: getattr(xp, name)(x, q, axis, method=method), x, rtol=1e-12, atol=1e-13
        )


@few
@given(samples, st.booleans(), st.data())
def test_unique(x, equal_nan, data):
    options = {"axis": None if x.dtype.kind == "f" else draw_axis(data, x), "equal_nan": equal_nan}
    for pair in zip(*(xp.unique(x, True, True, True, **options) for xp in (tp, np)), strict=True):
        same(*pair)


@few
@given(samples, samples, st.sampled_from(["left", "right"]))
def test_searches(table, values, side):
    agree(lambda xp, a, b: xp.searchsorted(xp.sort(a, None), b, side), table, values)
    agree(lambda xp, a, b: xp.isin(b, a), table, values)


@pytest.mark.parametrize("mode", MODES.split())
@few
@given(integers, st.data())
def test_pad(mode, x, data):
    widths = data.draw(arrays.arrays(int, (x.ndim, 2), elements=st.integers(0, 13)))
    agree(lambda xp, x: xp.pad(x * 1.0, widths, mode), x, atol=1e-13)


@pytest.mark.parametrize("mode", ["wrap", "reflect", "symmetric"])
def test_huge_padding_is_lazy_and_is_refused_as_a_whole(mode):
    x, width = np.arange(3.0), 12 * 10**11
    padded = tp.pad(x, width, mode)
    assert padded[-5:].tolist() == np.pad(x, 12, mode)[-5:].tolist()
    with pytest.raises(MemoryError):
        np.asarray(padded)


@pytest.mark.parametrize("rule", ["auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"])
def test_rules_for_bins(rule):
    for kind in ["normal", "ties"]:
        agree(lambda xp, x: xp.histogram_bin_edges(x, rule), large(kind, 1001), atol=1e-13)


@pytest.mark.parametrize("kind", KINDS)
def test_large_selection(kind):
    x = large(kind)
    same(tp.median(x), np.median(x))
    for q in ([0, 0.25, 0.26, 0.999, 1], np.linspace(0, 1, 41)):
        same(tp.quantile(x, q, method="lower"), np.quantile(x, q, method="lower"))
    for axis in (0, 1):
        agree(lambda xp, x, axis=axis: xp.median(x[7:].reshape(-1, 1000), axis), x)


def test_large_arrays_with_nan():
    x = large("normal", 600_000).reshape(2, -1)
    x[0, ::3] = np.nan
    for name in ["median", "nanmedian", "nanmean", "nanstd", "nanargmax"]:
        agree(lambda xp, x, name=name: getattr(xp, name)(x, 1), x, rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_large_searches(kind):
    x = large(kind)
    for table in (np.sort(x[::1000]), np.sort(x)):
        for side in ("left", "right"):
            same(tp.searchsorted(table, x, side), np.searchsorted(table, x, side))
    for candidates in (x[:3], x[:30]):
        same(tp.isin(x, candidates), np.isin(x, candidates))
    for pair in zip(*(xp.unique(x, True, True, True) for xp in (tp, np)), strict=True):
        same(*pair)


@pytest.mark.parametrize("kind", KINDS)
def test_large_histograms(kind):
    x = large(kind)
    for options in ({}, {"bins": 17, "range": (0, 17)}, {"bins": [-1, 0, 0.1, 5, 17]}):
        for pair in zip(tp.histogram(x, **options), np.histogram(x, **options), strict=True):
            same(*pair)


def test_weighted_counts_do_not_depend_on_threads():
    bins, weights = large("periodic", 1_100_000), large("normal", 1_100_000)
    outcomes = set()
    for threads in (1, 3):
        with tp.config(num_threads=threads):
            outcomes.add(bits(tp.bincount(bins, weights)))
    assert len(outcomes) == 1
    same(tp.bincount(bins, weights), np.bincount(bins, weights), atol=1e-9)


@pytest.mark.parametrize(
    ("dtype", "least"), [("int8", -128), ("int64", 0), ("int64", -(2**63)), ("uint64", 2**64 - 256)]
)
def test_unique_integers_that_lie_close_together(dtype, least):
    x = np.array([least + 5 * int(step) for step in np.random.default_rng(0).integers(0, 52, 5000)], dtype)
    for ours, theirs in zip(tp.unique_all(x), np.unique_all(x), strict=True):
        same(ours, theirs)
