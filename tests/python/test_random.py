"""Random arrays repeat with their seed, and have the right distributions."""

import numpy as np
import pytest
import scipy.stats
from support import SIZES, bits, same

import tempe as tp


def test_a_seed_fixes_the_values():
    outcomes = set()
    for threads, fuse in [(1, True), (3, True), (2, False)]:
        with tp.config(num_threads=threads, fuse=fuse):
            outcomes.add(bits(tp.random.default_rng(7).standard_normal((1000, 101))))
    assert len(outcomes) == 1


def test_draws_and_seeds_are_independent():
    generators = [tp.random.default_rng(seed) for seed in (0, 1, None)]
    draws = [np.asarray(rng.random(100_000)) for rng in generators * 2]
    assert np.abs(np.corrcoef([*draws, np.roll(draws[0], 1)]) - np.eye(7)).max() < 0.03


@pytest.mark.parametrize("size", SIZES)
def test_a_value_is_drawn_once(size):
    x = tp.random.default_rng(0).random(size)
    kept, twice, part = x[x < 0.5], x - x, x[::-2] * 1
    values = np.asarray(x)
    same(kept, values[values < 0.5])
    same(twice, np.zeros(size))
    same(part, values[::-2])


@pytest.mark.parametrize("dtype", [tp.float32, tp.float64])
def test_reals(dtype):
    rng = tp.random.default_rng(1)
    for draw, name in [(rng.random, "uniform"), (rng.standard_normal, "norm")]:
        values = np.asarray(draw(200_000, dtype))
        assert values.dtype == dtype
        assert scipy.stats.kstest(values, name).pvalue > 1e-4


def test_parameters_broadcast():
    rng = tp.random.default_rng(2)
    same(rng.normal([0, 10], [1, 3], (100_000, 2)).std(axis=0), [1.0, 3.0], rtol=0.02)
    same(rng.uniform([0, 10], 20, (100_000, 2)).mean(axis=0), [10.0, 15.0], rtol=0.02)


@pytest.mark.parametrize(
    ("low", "high", "dtype"), [(-3, 3, "int8"), (0, 3 * 2**62, "uint64"), (-(2**63), 2**63, "int64")]
)
def test_integers_are_even(low, high, dtype):
    values = tp.random.default_rng(3).integers(low, high, 30_000, dtype).tolist()
    assert low <= min(values) <= max(values) < high
    for bins in ([(value - low) * 6 // (high - low) for value in values], [value % 6 for value in values]):
        assert scipy.stats.chisquare(np.bincount(bins, minlength=6)).pvalue > 1e-4


def test_permutation():
    order = tp.random.default_rng(4).permutation(1000)
    same(tp.sort(order), np.arange(1000))
    assert tp.count_nonzero(order == tp.arange(1000)) < 10


@pytest.mark.parametrize(
    "call", ["integers(3, 3)", "integers(0, 300, dtype='int8')", "normal(0, -1)", "random(-1)"]
)
def test_bad_parameters_are_refused(call):
    with pytest.raises(ValueError, match=r"\w"):
        eval(f"rng.{call}", {"rng": tp.random.default_rng(0)})
