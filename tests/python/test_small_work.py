"""The short ways that small arrays take, and the operations that came with them, against NumPy."""

import itertools
import operator

import numpy as np
import pytest

import tempe as tp

rng = np.random.default_rng(0)


def same(got, want):
    assert isinstance(got, tp.Array)
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("function", [np.convolve, np.correlate])
@pytest.mark.parametrize("mode", ["full", "same", "valid", 0, 1, 2])
def test_convolutions(function, mode):
    for lengths in [*itertools.product([1, 4, 7], repeat=2), (9001, 30), (31, 9001)]:
        a, v = (rng.integers(-9, 9, 2 * n)[::2] for n in lengths)
        same(function(tp.asarray(a, copy=False), v, mode), function(a, v, mode))
    for a, v in [
        ([1 + 2j, 3j, 4], [2, 1j]),
        ([1.0, 2, 3, 4], [np.inf, 1, 2]),
        ([True, False], [True, True, False]),
    ]:
        same(function(tp.asarray(a), v, mode), function(a, v, mode))


@pytest.mark.parametrize("arguments", [([], [1]), ([[1, 2]], [1]), ([1], [1], "wide")], ids=str)
def test_a_convolution_refuses(arguments):
    with pytest.raises(ValueError, match=r"vectors|mode"):
        tp.convolve(*arguments)


@pytest.mark.parametrize("ufunc", [np.minimum, np.maximum])
def test_running_extremes(ufunc):
    x = np.where(rng.random((50, 3)) < 0.02, np.nan, rng.normal(size=(50, 3)))
    same(ufunc.accumulate(tp.asarray(x)), ufunc.accumulate(x))


@pytest.mark.parametrize("n", [1, 2, 1000, 200_003])
def test_argsort_of_keys_that_differ_only_in_their_last_bits(n):
    close = 1 + rng.integers(0, 50, n) * 2.0**-52
    close[0], close[-1] = np.nan, -np.inf
    wide = rng.integers(0, 50, n) + rng.choice([-(2**63), 0, 2**63 - 50], n)
    for x in (close, wide, wide.astype(np.uint64), close.astype(np.float32), wide % 7):
        same(tp.argsort(x), np.argsort(x, stable=True))


@pytest.mark.parametrize("n", [0, 63, 64, 1000, 140_001])
def test_nonzero_takes_any_byte_for_true(n):
    mask = (rng.integers(0, 256, n) * (rng.random(n) < 0.3)).astype(np.uint8)
    same(tp.flatnonzero(tp.asarray(mask.view(bool))), np.flatnonzero(mask))
    same(tp.flatnonzero(tp.asarray(mask != 0)[::-2]), np.flatnonzero(mask[::-2]))


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul])
def test_small_complex_arithmetic_has_the_bits_of_large(op):
    z, w = tp.asarray(rng.normal(size=(2, 90, 70)) + 1j * rng.normal(size=(2, 90, 70)))
    same(
        op(z.T[:9, ::-7], w[3, :13]),
        np.asarray(op(z.T[:, ::-1].copy()[:, :85], w[3, np.arange(85) // 7]))[:9, ::7],
    )


def test_a_small_assignment_changes_no_earlier_value():
    x = tp.asarray(np.arange(12.0).reshape(3, 4))
    shown, row = np.asarray(x), x[0].copy()
    x[0] = x[1] * 2
    x[2, ::-1] = x[2]
    assert shown[0].tolist() == row.tolist() == [0, 1, 2, 3]
    assert x.tolist() == [[8, 10, 12, 14], [4, 5, 6, 7], [11, 10, 9, 8]]


def test_a_list_of_lazy_numbers_stays_lazy():
    x = tp.asarray(rng.normal(size=9000))
    both = tp.array([x.min(), x.max()])
    assert "1 pass over input" in tp.explain(both)
    assert both.tolist() == [np.asarray(x).min(), np.asarray(x).max()]
