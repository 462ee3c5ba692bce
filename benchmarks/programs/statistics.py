"""Tests, estimates and fits."""

import numpy as np
from scipy import stats

from common import Array
from programs.program import program, xp


@program(1, 8e6, lambda d: (d.wide(23), 11))
def welch_t(expression: Array, treated: int) -> Array:
    a, b = expression[:treated], expression[treated:]
    error = a.var(axis=0, ddof=1) / a.shape[0] + b.var(axis=0, ddof=1) / b.shape[0]
    return (a.mean(axis=0) - b.mean(axis=0)) / xp.sqrt(error)


@program(1, 1e7, lambda d: (d.normal(d.side), d.below(d.side, d.side, d.side)))
def bootstrap_interval(sample: Array, picks: Array) -> Array:
    means = sample[picks].mean(axis=1)
    return xp.percentile(means, [2.5, 97.5])


@program(1, 1.5e6, lambda d: (d.tall(7),), scipy=lambda x: stats.spearmanr(x).statistic)
def spearman(x: Array) -> Array:
    ranks = xp.argsort(xp.argsort(x, axis=0), axis=0)
    return xp.corrcoef(ranks, rowvar=False)


@program(1, 4e6, lambda d: (d.wide(5).T,))
def mahalanobis(x: Array) -> Array:
    centred = x - x.mean(axis=0)
    precision = xp.linalg.inv(xp.cov(x, rowvar=False))
    return xp.sqrt(xp.sum(centred @ precision * centred, axis=1))


@program(1, 6e6, lambda d: (d.normal(d.per(61)), np.linspace(-4, 4, 61)))
def kernel_density(sample: Array, grid: Array) -> Array:
    width = 1.06 * sample.std() * len(sample) ** -0.2
    z = (grid[:, None] - sample[None, :]) / width
    return xp.exp(-0.5 * z**2).mean(axis=1) / (width * np.sqrt(2 * np.pi))


@program(1, 1e5, lambda d: (d.normal(d.n) + 3 * d.below(3, d.n), np.array([-1.0, 2.0, 7.0])))
def mixture_em(x: Array, means: Array) -> Array:
    weights, variances = xp.full(3, 1 / 3), xp.ones(3)
    for _ in range(10):
        density = weights * xp.exp(-((x[:, None] - means) ** 2) / (2 * variances)) / xp.sqrt(variances)
        share = density / density.sum(axis=1, keepdims=True)
        mass = share.sum(axis=0)
        means = share.T @ x / mass
        variances = (share * (x[:, None] - means) ** 2).sum(axis=0) / mass
        weights = mass / len(x)
    return weights, means, variances


@program(1, 1.5e6, lambda d: (d.tall(9),), no_dsl="no median")
def replicate_outliers(x: Array) -> Array:
    centre = xp.median(x, axis=1, keepdims=True)
    spread = xp.median(xp.abs(x - centre), axis=1, keepdims=True)
    return (xp.abs(x - centre) > 3 * 1.4826 * spread).sum(axis=1)


@program(2, 1e7, lambda d: (d.below(7, d.n), d.below(11, d.n)))
def chi_square(a: Array, b: Array) -> Array:
    observed = xp.bincount(a * 11 + b, minlength=77).reshape(7, 11)
    expected = xp.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(a)
    return xp.sum((observed - expected) ** 2 / expected)


@program(2, 5e5, lambda d: (d.uniform(0, 9, d.n), d.below(4, d.n) > 0))
def kaplan_meier(times: Array, died: Array) -> Array:
    order = xp.argsort(times)
    at_risk = xp.arange(len(times), 0, -1)
    return times[order], xp.cumprod(1 - died[order] / at_risk)


@program(2, 2e6, lambda d: (d.tall(13), d.normal(d.per(13))))
def robust_errors(x: Array, y: Array) -> Array:
    design = xp.column_stack([xp.ones(len(x)), x])
    beta = xp.linalg.lstsq(design, y)[0]
    bread = xp.linalg.inv(design.T @ design)
    scores = design * (y - design @ beta)[:, None]
    return beta, xp.sqrt(xp.diag(bread @ (scores.T @ scores) @ bread))


@program(3, 3e6, lambda d: (d.below(17, d.n), d.normal(d.n)))
def anova(groups: Array, y: Array) -> Array:
    counts = xp.bincount(groups)
    means = xp.bincount(groups, y) / counts
    between = (counts * (means - y.mean()) ** 2).sum() / (len(counts) - 1)
    return between / (((y - means[groups]) ** 2).sum() / (len(y) - len(counts)))


@program(3, 2e6, lambda d: (np.where(d.tall(19) > 1.5, np.nan, d.tall(19)),))
def impute_and_scale(x: Array) -> Array:
    centre, spread = xp.nanmean(x, axis=0), xp.nanstd(x, axis=0)
    return xp.clip((xp.where(xp.isnan(x), centre, x) - centre) / spread, -3, 3)


@program(3, 5e5, lambda d: (d.normal(d.n), d.normal(d.per(2)) + 0.1))
def kolmogorov_smirnov(a: Array, b: Array) -> Array:
    a, b = xp.sort(a), xp.sort(b)
    both = xp.concatenate([a, b])
    below_a, below_b = xp.searchsorted(a, both, side="right"), xp.searchsorted(b, both, side="right")
    return xp.abs(below_a / len(a) - below_b / len(b)).max()


@program(4, 4e6, lambda d: (d.tall(5), d.uniform(0.5, 2, d.per(5))))
def weighted_moments(x: Array, weights: Array) -> Array:
    share = (weights / weights.sum())[:, None]
    centred = x - (share * x).sum(axis=0)
    variance = (share * centred**2).sum(axis=0)
    return (share * centred**3).sum(axis=0) / variance**1.5, (share * centred**4).sum(axis=0) / variance**2


@program(4, 6e5, lambda d: (d.uniform(0, 1, d.n), d.below(2, d.n)))
def area_under_roc(scores: Array, labels: Array) -> Array:
    ranked = labels[xp.argsort(-scores)]
    hits = xp.cumsum(ranked)
    return (hits * (1 - ranked)).sum() / (hits[-1] * (len(ranked) - hits[-1]))


@program(4, 1e6, lambda d: (d.wide(7).T / 3, d.below(5, d.per(7)) * 1.0))
def poisson_newton(x: Array, counts: Array) -> Array:
    beta = xp.zeros(x.shape[1])
    for _ in range(6):
        rate = xp.exp(x @ beta)
        beta = beta + xp.linalg.solve((x.T * rate) @ x, x.T @ (counts - rate))
    return beta


@program(4, 3e6, lambda d: (d.uniform(0.1, 1, d.per(29), 29),))
def row_entropy(counts: Array) -> Array:
    p = counts / counts.sum(axis=1, keepdims=True)
    return -(p * xp.log2(p)).sum(axis=1), (p * xp.log(p / p.mean(axis=0))).sum(axis=1)


@program(5, 5e6, lambda d: (d.tall(13) + d.normal(d.per(13), 1),))
def cronbach_alpha(items: Array) -> Array:
    count = items.shape[1]
    return count / (count - 1) * (1 - items.var(axis=0).sum() / items.sum(axis=1).var())


@program(5, 2e6, lambda d: (d.uniform(1, 99, d.n, 3)[:, 1],))
def gini(incomes: Array) -> Array:
    ordered, n = xp.sort(incomes), len(incomes)
    return ((2 * xp.arange(1, n + 1) - n - 1) * ordered).sum() / (n * ordered.sum())


@program(5, 3e6, lambda d: (d.tall(9), d.normal(5, 9), d.uniform(0.5, 2, 5, 9)))
def naive_bayes(x: Array, means: Array, variances: Array) -> Array:
    squares = (x[:, None, :] - means) ** 2 / variances
    return (-(squares + xp.log(variances)).sum(axis=2)).argmax(axis=1)
