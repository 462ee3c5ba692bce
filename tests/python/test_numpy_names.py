"""Each of NumPy's everyday spellings gives NumPy's result or raises NumPy's exception."""

import numpy as np
import pytest
from support import agree, same

import tempe as tp

CASES = """
xp.array([1, 2], ndmin=3); xp.copy(m); xp.identity(3); xp.eye(2, k=2**70); xp.logspace(0, 2, 5, base=2)
xp.indices((2, 3)); xp.linspace(0, 1, 4, False); xp.meshgrid(v, v, sparse=True)[1]; xp.ravel(t, "F")
t.reshape(5, -1, order="F"); m.flatten("F"); xp.transpose(t, (1, 0, 2)); xp.transpose([[1, 2]])
t.swapaxes(0, -1); xp.swapaxes(t, 1, 1); xp.swapaxes(t, 0, 3); xp.flipud(m); xp.fliplr(m); xp.fliplr(v)
xp.rot90(m); xp.rot90(t, -1, (2, 0)); xp.rot90(m, 2); xp.atleast_1d(3); xp.atleast_2d(v, m)[0]
xp.atleast_3d(v); xp.atleast_3d(m); xp.concatenate([i, i], 1, dtype=xp.float32); xp.vstack([v, m, [1] * 5])
xp.hstack([v, 1]); xp.hstack([m, i]); xp.hstack([m, v]); xp.dstack([m, i]); xp.column_stack([v, m.T])
xp.append(m, [1, 2]); xp.append(m, i, 0); xp.delete(m, [0, 2], 1); xp.delete(m, 7); xp.delete(v, slice(1, 3))
xp.delete(v, 9); xp.split(t, 2, 1)[1]; xp.split(v, 2); xp.split(v, [1, 4, 9])[1]; xp.array_split(v, 3)[1]
xp.array_split(v, 0); xp.hsplit(m, [2])[1]; xp.vsplit(m, 2)[0]; xp.repeat(m, 2); m.repeat(3, 0)
xp.repeat(t, [0, 2, 0, 3], 1); xp.repeat(v, [1, 2, 0, 0, 0]); xp.repeat(v, [1, 2]); xp.repeat(v, -1)
xp.repeat(v, [1, 1, -1, 1, 1]); xp.repeat(v, [0] * 5); xp.repeat(3, 4); xp.tile(v, reps=2)
xp.diff(m, prepend=0); xp.cumsum(m); m.cumsum(0); i.cumprod(axis=1); xp.ptp(m, 1); xp.ptp([1, 5])
m.mean(0, xp.float32); xp.var(i, dtype=xp.float32); m.round(2); xp.around(i * 7, -1); xp.round(i, 1)
xp.clip(m, a_min=0, a_max=1); xp.where(i > 0)[1]; xp.where(i, 1); xp.argwhere(t > 1); xp.argwhere(3)
xp.flatnonzero(i); xp.compress([0, 1, 1], m, 1); v.compress([True]); xp.lexsort((m[0], i[0] % 2))
xp.lexsort(i % 2); xp.sort(v, kind="stable"); xp.power(m, 2); xp.arcsin(v); xp.mod(i, 3); xp.fabs(i)
xp.rint(i); xp.deg2rad(i); xp.degrees(m); xp.isposinf(n); xp.isneginf(n); xp.divmod(i, 4)[1]; divmod(m, 2)[0]
xp.select([m > 1, m > 0], [i, -i], 9); xp.select([m > 0], []); xp.nan_to_num(n)
xp.select([m > 1, m > 0], [i.astype(xp.int8), m > 2], 1)
xp.select([m > 1, m > 0], [i.astype(xp.float32), 2.0])
xp.nan_to_num(n, nan=1, posinf=2, neginf=3); xp.nan_to_num(n.astype(xp.float32)); xp.nan_to_num(i)
xp.isclose(n, n); xp.isclose(n, n, equal_nan=True); xp.isclose(m, m + 1e-6); xp.isclose(i, 1, atol=1)
xp.isclose(1, [1, 2]); xp.polyval([1, -2, 3], m); xp.polyval(v, 2); xp.polyval([], v); xp.polyval(i[0], i)
xp.polyval(m, v); xp.gradient(v); xp.gradient(i, 2)[1]; xp.gradient(t, axis=1, edge_order=2)
xp.gradient(m, v.cumsum(), axis=1); xp.gradient(v, [0, 1, 3, 4, 9], edge_order=2); xp.gradient(v[:2])
xp.gradient(v[:1]); xp.gradient(m, 1, 2, 3); xp.gradient(v, [1, 2]); xp.gradient(v.astype(xp.float32), 0.5)
xp.trapezoid(m); xp.trapezoid(i, v); xp.trapezoid(m, dx=2, axis=0); xp.trapezoid(m, i, axis=0)
xp.interp(m, [-1, 0, 1], [3, 1, 2]); xp.interp(n, [-1, 0, 0, 1], [3, 1, 5, 2], 7, 8); xp.interp(0.5, [0], [2])
xp.interp(i, v, v * 2, period=3); xp.interp(v, [], []); xp.interp(v, [1, 2], [1]); xp.average(m, 0)
xp.interp([0, 1, 2], [0, 1, 2], [1, xp.inf, 3]); xp.average(m, 1, v); xp.average(i, weights=m)
xp.average(t, (2, 1), m.T, keepdims=True); xp.average(i, 1, v, returned=True)[1]; xp.average(m, weights=v)
xp.average(m, 0, v); xp.average(m, 0, returned=True)[1]; xp.cov(m); xp.cov(v); xp.cov(v, i[0], bias=True)
xp.cov(m, rowvar=False, ddof=2); xp.cov(m, fweights=[1, 2, 3, 1, 1], aweights=v**2); xp.cov(t)
xp.cov(m, aweights=-v**2); xp.cov(m.astype(xp.float32)); xp.corrcoef(m, i); xp.corrcoef(v)
xp.corrcoef(m, rowvar=False); xp.searchsorted([1, 2, 2, 3], i, "right"); xp.sort(v).searchsorted(0.1)
xp.searchsorted(v, m, sorter=v.argsort()); xp.searchsorted(v[:0], v); xp.searchsorted(m, 1)
xp.searchsorted(v, 1, "top"); xp.digitize(m, [-1, 0, 1]); xp.digitize(i, [3, 1, 0], right=True)
xp.digitize(i, [3, 1, 0]); xp.digitize(m, [0, 2, 1]); xp.isin(i, [1, 2.0]); xp.isin(n, n, invert=True)
xp.isin(i, []); xp.union1d(i, [99]); xp.intersect1d(i, [1.0, 2, 99]); xp.setdiff1d(i, [1, 2])
xp.unique(i % 2, axis=1); xp.unique(n); xp.unique(n, equal_nan=False); xp.unique(v[:0], True, True, True)[3]
xp.unique_counts(i).counts; xp.unique_all(n).inverse_indices; xp.unique_inverse(3).inverse_indices
xp.median(t, (0, 2)); xp.median(i, 0, keepdims=True); xp.median(n); xp.median([1, 2]); xp.median(v[:0])
xp.median(i > 0); xp.quantile(t, [[0.1], [0.7]], (2, 0), keepdims=True); xp.quantile(v, 1.5)
xp.quantile(i, 1); xp.quantile(v, 0.5, method="best"); xp.percentile(m.astype(xp.float32), 30)
xp.percentile(i, [0, 100], 1); xp.nanpercentile(m, 40, 0); xp.nanargmax(n); xp.nanargmin(v * xp.nan)
xp.nanmean(i); xp.nanvar(n[:1], ddof=1); xp.histogram(m)[0]; xp.histogram(i, 3, (0, 2))[1]
xp.histogram(m, [-1, 0, 0.1, 2], density=True)[0]; xp.histogram(m, 4, weights=i)[0]; xp.histogram(v[:0])[1]
xp.histogram([2, 2])[1]; xp.histogram(n); xp.histogram(n, 3, (-1, 1))[0]; xp.histogram(m, 0)
xp.histogram(m, [1, 0]); xp.histogram(m, 3, (1, 0)); xp.histogram(m, weights=v); xp.histogram(m, "best")
xp.histogram(m, 2.5); xp.histogram2d(v, m[0], (2, 3))[0]; xp.histogramdd(m.T[:, :3], 2, density=True)[0]
xp.histogram2d(v, v, [-2, 0, 2])[0]; xp.pad(m, 1)
xp.pad(i, ((1, 0), (2, 3)), constant_values=((7, 8), (9, 6))); xp.pad(v, -1); xp.pad(v, 1.5)
xp.pad(v, 1, "best"); xp.pad(v[:0], 1, "edge"); xp.pad(v[:0], 2)
xp.pad(m, 2, "linear_ramp", end_values=(1, 5)); xp.pad(i, (1, 2), "mean", stat_length=2)
xp.pad(v, 1, "edge", constant_values=1); xp.unique(z); xp.unique_all(z).indices; xp.unique(z, axis=1)
xp.isin(z, z[0]); xp.cov(z); xp.corrcoef(z); xp.nanmean(z + n[5:, None, None]); xp.nanstd(z, 0)
xp.nan_to_num(z + n[:5]); xp.polyval(v, z); xp.isclose(z, z[0]); xp.gradient(z[0])
xp.interp(v, xp.sort(m[0]), z[0]); xp.pad(z, 1, "reflect"); xp.average(z, 1, v); z.round(1)
"""

rng = np.random.default_rng(0)
ARRAYS = {
    "v": rng.normal(size=5),
    "m": rng.normal(size=(4, 5)),
    "t": rng.normal(size=(3, 4, 5)),
    "i": rng.integers(-5, 6, (4, 5)),
    "n": np.array([0.5, np.nan, np.inf, -1, -np.inf, np.nan, 0, 1]),
    "z": rng.integers(0, 3, (4, 5)) + 1j * rng.integers(0, 2, (4, 5)),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", [case for line in CASES.strip().splitlines() for case in line.split("; ")])
def test_expression(case):
    tolerance = 1e-5 if "float32" in case else 1e-12
    agree(eval(f"lambda xp, {', '.join(ARRAYS)}: {case}"), *ARRAYS.values(), rtol=tolerance, atol=1e-14)


@pytest.mark.parametrize(
    "case",
    [
        "xp.allclose(m, m + 1e-9), xp.allclose(m, i), xp.array_equal(n, n), xp.array_equal(n, n, True)",
        "xp.array_equal(m, v), xp.array_equal([1], [1.0]), xp.shape([[1]]), xp.ndim(3), xp.size(m, 1)",
        "xp.broadcast_shapes((2, 1), 3), m.nbytes, m.itemsize, m.item(7), m.item(1, 2), round(v[0])",
    ],
)
def test_python_values(case):
    arrays = {name: tp.asarray(x) for name, x in ARRAYS.items()}
    assert eval(case, {"xp": tp, **arrays}) == eval(case, {"xp": np, **ARRAYS})


@pytest.mark.parametrize(
    "statement",
    [
        "m.sort(0)",
        "m[1].fill(3)",
        "xp.split(m, 2)[1][0] = 9",
        "m.swapaxes(0, 1)[0] = 9",
        "xp.array(m)[0] = 9",
    ],
)
def test_writes(statement):
    ours, theirs = tp.asarray(ARRAYS["m"]), ARRAYS["m"].copy()
    exec(statement, {"xp": tp, "m": ours})
    exec(statement, {"xp": np, "m": theirs})
    same(ours, theirs)


def test_weights_that_cancel_are_refused():
    with pytest.raises(ZeroDivisionError):
        tp.average([1, 2], weights=[1, -1])


def test_one_hot():
    same(tp.one_hot([5, np.nan, 2, 5]), np.eye(3)[[1, 2, 0, 1]])
    same(tp.one_hot([[7], [3]], tp.int8), np.array([[[0, 1]], [[1, 0]]], np.int8))


def test_inspection():
    info = tp.__array_namespace_info__()
    assert info.dtypes(kind="real floating") == {"float32": tp.float32, "float64": tp.float64}
    assert tp.zeros((1,) * info.capabilities()["max dimensions"]).device in info.devices()
