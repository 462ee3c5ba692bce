"""Each expression gives NumPy's result or raises NumPy's exception."""

import itertools

import numpy as np
import pytest
from support import agree, same

import tempe as tp

CASES = """
xp.zeros((2, 3)); xp.ones(4, dtype=xp.int8); xp.full((2, 2), 7); xp.full(3, True); xp.full((2, 5), v)
xp.zeros_like(i); xp.ones_like(m, dtype=xp.bool); xp.full_like(i, 2.5); xp.zeros(-1); xp.zeros(2.5)
xp.full(2, 2**63); xp.arange(2**63, 2**63 + 2, dtype=xp.uint64); divmod(i, 3)[1]
xp.full(2, 300, dtype=xp.uint8); xp.asarray([[1, 2], [3, 4.5]]); xp.asarray([[1], [2, 3]])
xp.asarray([300], dtype=xp.int8); xp.arange(5); xp.arange(2, 20, 3); xp.arange(5, -5, -2); xp.arange(3, 1)
xp.arange(0, 1, 0.1); xp.arange(4, dtype=xp.float32); xp.arange(2**62, 2**62 + 3); xp.arange(0, xp.nan)
xp.linspace(0, 1, 7); xp.linspace(2, 3, 4, endpoint=False); xp.linspace(1, 2, 1); xp.linspace(1, 2, 0)
xp.linspace(-5, 5, 4, dtype=xp.int32); xp.linspace(0, 1, -1); xp.eye(3); xp.eye(3, 5, k=1, dtype=xp.int32)
xp.eye(2, k=-7); xp.tri(3, 4, -1); xp.tril(t); xp.triu(m, k=1); xp.tril(v); xp.diag(v); xp.diag(v, 2)
xp.diag(v, -1); xp.diag(m, 1); xp.diag(t); xp.stack(xp.meshgrid(v, m[0, :3])); xp.reshape(t, (4, -1))
xp.reshape(t, (7, -1)); xp.reshape(t, (-1, -1)); xp.reshape(m[:0], (0, -1)); t.reshape(5, 12)
xp.reshape(m.T, (-1,), copy=False); t.T; t.mT; v.mT; t.transpose(1, 0, 2); t.T.ravel()
xp.permute_dims(t, (0, 0, 1)); xp.permute_dims(t, (1, 0)); xp.permute_dims(t, (0, 1, 3))
xp.moveaxis(t, (0, 1), (-1, 0)); xp.expand_dims(m, axis=(0, -1)); xp.expand_dims(m, axis=4)
xp.squeeze(t[:1, :, :1]); xp.squeeze(t[:1], axis=0); xp.squeeze(t, axis=0); xp.flip(t); xp.flip(t, axis=1)
xp.broadcast_to(v, (2, 5)); xp.broadcast_to(v, (5, 2)); xp.broadcast_arrays(v, m)[0]; xp.unstack(t, axis=1)[2]
xp.concat([m, i]); xp.concat([m, m[:, :0], m], axis=-1); xp.concat([m, v], axis=None); xp.concat([m, v])
xp.concat([]); xp.concat([m, m.T]); xp.stack([v, v], axis=1); xp.stack([v, v[1:]]); xp.roll(m, 7)
xp.roll(m, (1, -2), axis=(0, 1)); xp.tile(m, (2, 1, 3)); xp.tile(t, 2); xp.tile(v, 0); xp.diff(m, axis=0)
xp.diff(v, n=2, append=v); xp.diff(v > 0); xp.diff(v, n=9); xp.sum(t, axis=3); xp.sum(t, axis=(0, -3))
xp.sum(i, dtype=xp.int8); xp.sum(i, dtype=xp.bool); xp.sum(t, axis=()); xp.sum(v[0]); xp.min(m[:0])
xp.max(m[:0], axis=1); xp.argmax(m[:0], axis=0); xp.sum(m[:0], axis=0); xp.prod(m[:0]); xp.all(m[:0])
xp.any(m[:0], axis=0); xp.var(m, axis=0, correction=1); m.std(ddof=1); xp.argmin(t)
xp.argmax(t, keepdims=True); xp.var(t, axis=()); xp.nanmin(xp.where(m > 0, xp.nan, m))
xp.nanmax(xp.where(m < -1, xp.nan, m), axis=1); xp.nanmax(i); xp.cumulative_sum(t, axis=1)
xp.cumulative_prod(i, axis=0, include_initial=True); xp.cumulative_sum(v > 0); xp.cumulative_sum(m); m @ v
v @ m.T; v @ v; m @ m.T; t @ m.T; m @ t.mT; v @ t.mT; t @ v; t[:, None] @ t.mT; i @ i.T; (m > 0) @ (m > 1).T
m @ m; m @ 2; xp.tensordot(t, m); xp.tensordot(t, m, axes=([1], [0])); xp.tensordot(v, m, axes=0)
xp.tensordot(t, m, axes=1); xp.vecdot(t, v); xp.vecdot(m, m, axis=0); xp.vecdot(m, v[:1])
xp.linalg.outer(v, v[1:]); xp.linalg.trace(t, offset=1); xp.linalg.diagonal(t, offset=-1)
xp.linalg.diagonal(m, offset=9); xp.linalg.solve(a, v); xp.linalg.solve(a, t.mT)
xp.linalg.solve(xp.stack([a, 2 * a]), v); xp.linalg.solve(m, v); xp.linalg.solve(a, m)
xp.linalg.solve(0 * a, v); xp.linalg.inv(a); xp.linalg.inv(xp.ones((2, 2))); xp.linalg.eigvalsh(a)
abs(xp.linalg.eigh(a).eigenvectors); xp.linalg.eigh(m); xp.linalg.inv(a[:0, :0]); xp.sort(t, axis=0)
xp.sort(m, axis=None); xp.argsort(i, stable=True); xp.sort(m[:0]); xp.sort(m > 0); xp.sort(v, axis=1)
xp.stack(xp.nonzero(t > 0)); xp.nonzero(v > 99)[0]; xp.nonzero(v[0]); xp.sort(xp.unique_values(i))
xp.bincount(abs(i[0])); xp.bincount(abs(i[0]), weights=v, minlength=9); xp.bincount(i[0] - 9); xp.bincount(v)
xp.take(m, i[0], axis=1); xp.take(m, i); xp.take(v, i + 9)
xp.take_along_axis(m, xp.argsort(m, axis=0), axis=0)
"""


@pytest.mark.parametrize("case", [case for line in CASES.strip().splitlines() for case in line.split("; ")])
def test_expression(case):
    rng = np.random.default_rng(0)
    v, m, t = rng.normal(size=5), rng.normal(size=(4, 5)), rng.normal(size=(3, 4, 5))
    i, a = rng.integers(-4, 4, (4, 5), np.int32), m.T @ m + np.eye(5)
    agree(eval(f"lambda xp, v, m, t, i, a: {case}"), v, m, t, i, a, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "max", "any", "all", "mean", "var", "std", "count_nonzero"]
)
def test_reductions_on_any_axes(name):
    x = np.random.default_rng(1).integers(0, 3, (2, 3, 4))
    axes = [None, -1, *itertools.combinations(range(3), 2), 0]
    for dtype, (axis, keepdims) in itertools.product(
        ["bool", "uint8", "float32"], zip(axes, itertools.cycle([True, False]))
    ):
        agree(
            lambda xp, x, a=axis, k=keepdims: getattr(xp, name)(x, axis=a, keepdims=k),
            x.astype(dtype),
            rtol=1e-6,
        )


def test_descending_sorts_are_stable():
    x = tp.asarray([1.0, 3, np.nan, 1, 3])
    same(tp.argsort(x, descending=True), [2, 1, 4, 0, 3])
    same(tp.sort(x, descending=True), [np.nan, 3, 3, 1, 1])


def test_statistics_of_nothing_are_nan():
    for function in (tp.mean, tp.var, tp.std):
        same(function(tp.zeros(0)), np.nan)
    same(tp.nanmin(tp.full(3, np.nan)), np.nan)


def test_a_product_that_does_not_fit_names_its_shapes():
    with pytest.raises(ValueError, match=r"5000x12 by 5000x1: 12 columns against 5000 rows.*transposed"):
        tp.ones((5000, 12)) @ tp.ones((5000, 1))


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(MemoryError, match=r"2\^56"):
        tp.zeros((2**40, 1)) + tp.zeros(2**40)
    with pytest.raises(MemoryError, match="PiB"):
        tp.arange(2**50).compute()
    with pytest.raises(ValueError, match="at most 32 axes"):
        tp.zeros(1)[(None,) * 32]
