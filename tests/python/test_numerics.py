"""Arithmetic that similar engines have got wrong, on less than a vector and on many tiles."""

import math

import numpy as np
import pytest
from support import SIZES, agree, bits, same

import tempe as tp

at_each_size = pytest.mark.parametrize("size", SIZES)


@at_each_size
def test_no_rewrite_assumes_real_numbers(size):
    zero = tp.asarray(np.zeros(size))
    same(tp.log(zero**zero), np.zeros(size))
    same(1 / (tp.ceil(zero - 0.5) + 0), np.full(size, np.inf))
    x = np.resize([np.nan, np.inf, -0.0, 0.0, 2], size)
    for case in ["x - x", "x / x", "x * 0", "0 - x", "x + 0", "-(-x)", "x == x", "x + xp.zeros_like(x)"]:
        with np.errstate(all="ignore"):
            assert bits(eval(case, {"xp": tp, "x": tp.asarray(x)})) == bits(eval(case, {"xp": np, "x": x})), (
                case
            )


@at_each_size
@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
def test_extremes_do_not_step_over_nan(size, name):
    for places in ([0], [1, -1], [size // 2], [-1]):
        x = np.random.default_rng(0).normal(size=(size, 3))
        x[places, 1] = np.nan
        for axis in (None, 0, 1):
            agree(lambda xp, x, axis=axis: getattr(xp, name)(x, axis=axis), x)


@at_each_size
def test_products_are_rounded_before_they_are_subtracted(size):
    a, b, c, d = (tp.asarray(np.full(size, value, np.float32)) for value in (2396747, 7, 2396747, 7))
    same(a * b - c * d, np.zeros(size, np.float32))


@at_each_size
@pytest.mark.parametrize("constant", [128**-0.5, 5e-324, -0.0, np.nan, -np.inf])
def test_constants_keep_their_bits(size, constant):
    assert bits(tp.asarray(np.ones(size)) * constant) == bits(np.full(size, constant))


@pytest.mark.parametrize("name", ["acosh", "asinh", "sinh", "cosh", "exp", "log1p", "sin"])
def test_a_function_does_not_depend_on_the_length(name):
    x = np.array([1e200, 1.7e308, 710.0, 709.7, 3.0])
    short, long = (np.asarray(getattr(tp, name)(np.resize(x, size))) for size in SIZES)
    assert bits(np.resize(short, long.size)) == bits(long)
    agree(lambda xp, x: getattr(xp, name)(x), x, rtol=1e-15)


def test_float32_sums_do_not_stall():
    ones = tp.astype(tp.arange(2**25 * 2) >= 0, tp.float32)
    same(tp.mean(ones), np.float32(1))
    same(tp.sum(tp.reshape(ones, (-1, 2)), axis=0), np.full(2, 2**25, np.float32))
    same(ones @ ones, np.float32(2**26))


def test_sums_have_the_same_bits_every_time():
    x = tp.asarray(np.random.default_rng(0).lognormal(0, 8, (300_000, 7)))
    outcomes = set()
    for threads in (1, 2, 3, 8, 8, 8):
        with tp.config(num_threads=threads):
            outcomes.add(b"".join(map(bits, tp.compute(x.sum(), x.sum(0), x.var(0), x.T @ x))))
    assert len(outcomes) == 1


@pytest.mark.parametrize("repeats", [1, 100_001])
def test_variance_is_accurate_far_from_zero(repeats):
    x = tp.asarray(1e9 + np.tile([1.0, 2, 3], repeats))
    same(tp.var(x), 2 / 3, rtol=1e-9)
    same(tp.var(x.reshape(-1, 1), axis=0), [2 / 3], rtol=1e-9)
    same(tp.std(np.full(5 * repeats, -0.00179999999)), 0.0, atol=1e-17)


@at_each_size
def test_totals_and_counts_are_wide(size):
    x = tp.asarray(np.full(size, 1_073_741_833, np.int32))
    same(tp.sum(x), size * 1_073_741_833)
    same(tp.count_nonzero(x[1:]) - tp.count_nonzero(x), -1)


@at_each_size
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integer_division_never_traps(size, dtype):
    x, y = (
        np.resize([np.iinfo(dtype).min, -5, 0, 5], size).astype(dtype),
        np.resize([-1, 0, 3], size).astype(dtype),
    )
    for name in ("floor_divide", "remainder", "fmod"):
        for divisor in (0, -1):
            agree(lambda xp, x, n=name, d=divisor: getattr(xp, n)(x, d), x)
        agree(lambda xp, x, y, n=name: getattr(xp, n)(x, y), x, y)


@at_each_size
def test_empty_pieces_are_fine(size):
    a = np.zeros(size, int)
    a[-3:] = [1, 2, 3]
    agree(lambda xp, a: xp.min(a[a != 0]), a)
    agree(lambda xp, a: xp.max(xp.concat([a[:0], a, a[:0]])), a)
    agree(lambda xp, x, y: x @ y, np.ones((size, 0)), np.ones((0, 4)))


def test_positions_past_32_bits_are_right():
    count = 2**32 + 5
    assert int(tp.sum(tp.arange(count))) == (count * (count - 1) // 2 + 2**63) % 2**64 - 2**63
    # Untouched pages cost nothing, so the offsets can pass 2^32 without the memory.
    rows = np.zeros((4200, 2**20), np.int8)[:, :64]
    rows[-1, 7] = 1
    assert int(tp.argmax(tp.asarray(rows, copy=False))) == 4199 * 64 + 7


def test_positions_and_counts_past_32_bits_are_right_in_two_dimensions():
    rows, columns = 2**16 + 3, 2**16 + 1
    last_row, column = tp.arange(rows) == rows - 1, tp.arange(columns) == 7
    cells = last_row[:, None] & column
    position, count = tp.compute(tp.argmax(cells), tp.count_nonzero(~cells))
    assert (int(position), int(count)) == ((rows - 1) * columns + 7, rows * columns - 1)


def test_a_float32_product_rounds_once():
    x = np.random.default_rng(0).normal(1, 1e-4, 1_000_000).astype(np.float32)
    same(tp.prod(x), np.float32(x.prod(dtype=np.float64)), rtol=2e-7)


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("count", [8193, 9216, 1_000_003])
def test_a_long_sum_keeps_its_digits(count, fuse):
    x = np.full((count, 2), [0.1, 0.7])
    expected = [math.fsum(column) for column in x.T]
    with tp.config(fuse=fuse):
        np.testing.assert_allclose(tp.asarray(x)[::-1].sum(axis=0), expected, rtol=5e-14)
        np.testing.assert_allclose(tp.asarray(x).sum(), sum(expected), rtol=5e-14)
