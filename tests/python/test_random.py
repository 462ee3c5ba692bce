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
    "call",
    [
        "integers(3, 3)",
        "integers(0, 300, dtype='int8')",
        "normal(0, -1)",
        "random(-1)",
        "gamma(-1)",
        "poisson(float('nan'))",
        "binomial(3, 1.5)",
        "normal([0, 1], 1, 3)",
        "choice(3, 4, False)",
        "choice(2, p=[0.5, 0.6])",
        "multinomial(3, [0.7, 0.7, 0])",
    ],
)
def test_bad_parameters_are_refused(call):
    with pytest.raises(ValueError, match=r"\w"):
        eval(f"rng.{call}", {"rng": tp.random.default_rng(0)})


stats = scipy.stats
CONTINUOUS = {
    "lognormal(1, 0.5": stats.lognorm(0.5, scale=np.e),
    "exponential(3": stats.expon(scale=3),
    "laplace(1, 2": stats.laplace(1, 2),
    "logistic(1, 2": stats.logistic(1, 2),
    "gumbel(1, 2": stats.gumbel_r(1, 2),
    "rayleigh(2": stats.rayleigh(scale=2),
    "weibull(1.5": stats.weibull_min(1.5),
    "pareto(3": stats.lomax(3),
    "power(3": stats.powerlaw(3),
    "triangular(1, 2, 5": stats.triang(0.25, 1, 4),
    "gamma(0.3, 2": stats.gamma(0.3, scale=2),
    "gamma(1, 1": stats.gamma(1),
    "gamma(7, 1": stats.gamma(7),
    "gamma(1e6, 1": stats.gamma(1e6),
    "beta(2, 5": stats.beta(2, 5),
    "beta(0.2, 0.4": stats.beta(0.2, 0.4),
    "chisquare(3": stats.chi2(3),
    "standard_t(4": stats.t(4),
    "f(5, 9": stats.f(5, 9),
}
DISCRETE = {
    "poisson(3": stats.poisson(3),
    "poisson(12": stats.poisson(12),
    "poisson(1e12": stats.poisson(1e12),
    "binomial(9, 0.8": stats.binom(9, 0.8),
    "binomial(50, 0.3": stats.binom(50, 0.3),
    "binomial(10**6, 0.6": stats.binom(10**6, 0.6),
    "negative_binomial(4, 0.3": stats.nbinom(4, 0.3),
    "geometric(0.2": stats.geom(0.2),
}


def sample(call):
    return np.asarray(eval(f"rng.{call}, size=50_000)", {"rng": tp.random.default_rng(5)}))


@pytest.mark.parametrize("call", CONTINUOUS)
def test_continuous_distributions(call):
    assert stats.kstest(sample(call), CONTINUOUS[call].cdf).pvalue > 1e-4


@pytest.mark.parametrize("call", DISCRETE)
def test_discrete_distributions(call):
    values = sample(call)
    assert values.dtype == np.int64
    cuts = np.unique(np.quantile(values, np.linspace(0.001, 0.8, 20), method="lower"))
    expected = np.diff([0, *DISCRETE[call].cdf(cuts), 1]) * values.size
    assert stats.chisquare(np.bincount(np.searchsorted(cuts, values)), expected).pvalue > 1e-4


def test_vectors():
    rng = tp.random.default_rng(6)
    shares = [0.2, 0.3, 0.5]
    same(rng.dirichlet([0.4, 0.6, 1], 50_000).mean(0), shares, atol=0.01)
    counts = rng.multinomial(10, shares, 50_000)
    assert (counts.sum(1) == 10).all()
    same(counts.mean(0) / 10, shares, atol=0.01)
    covariances = [[2, -1], [-1, 3.0]]
    same(tp.cov(rng.multivariate_normal([5, 0], covariances, 50_000).T), covariances, atol=0.1)


def test_choice():
    rng = tp.random.default_rng(7)
    shares = [0.2, 0, 0.8, 0]
    same(tp.bincount(rng.choice(4, 50_000, p=shares), minlength=4) / 50_000, shares, atol=0.01)
    same(tp.sort(rng.choice(4, 2, False, shares)), [0, 2])
    for count in (1000, 10**15):
        assert tp.unique(rng.choice(count, (10, 90), replace=False)).size == 900
    assert rng.choice(tp.eye(3, 4), 5, axis=1).shape == (3, 5)


def test_shuffle_and_the_shared_generator():
    orders = []
    for items in (tp.arange(50), np.arange(50), list(range(50))):
        tp.random.seed(8)
        tp.random.shuffle(items)
        orders.append(list(map(int, items)))
    assert orders[0] == orders[1] == orders[2] != sorted(orders[0]) == list(range(50))
