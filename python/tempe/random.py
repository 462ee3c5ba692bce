"""Seeded random arrays. They are lazy, and the same each time they are read, on any number of threads.

The module's own functions are the methods of one shared generator, which `seed` restarts.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from tempe import _core
from tempe._creation import asarray
from tempe._shapes import size as size_of

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, DTypeLike, ShapeLike

__all__ = [
    "Generator",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "gumbel",
    "laplace",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "rayleigh",
    "seed",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "weibull",
]


def _shape(size: ShapeLike | None) -> ShapeLike:
    return () if size is None else size


class Generator:
    """A stream of random arrays, with the methods of NumPy's generator but numbers of its own.

    Parameters broadcast to `size`, or together if there is none.
    """

    def __init__(self, seed: int | None = None) -> None:
        if seed is None:
            self._stream = _core.RandomGenerator()
        elif 0 <= operator.index(seed) < 2**64:
            self._stream = _core.RandomGenerator(operator.index(seed))
        else:
            raise ValueError(f"a seed is an integer from 0 to 2**64 - 1, not {seed}")

    def spawn(self, n_children: int) -> list[Generator]:
        """Generators that are independent of this one and of each other."""
        return [Generator(int(self.integers(2**64, dtype=np.uint64))) for _ in range(n_children)]

    def random(self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64) -> Array:
        """Uniform in [0, 1)."""
        return self._stream.uniform(_shape(size), dtype)

    def standard_normal(self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64) -> Array:
        """Normal, with mean 0 and deviation 1."""
        return self._stream.normal(_shape(size), dtype)

    def standard_exponential(self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64) -> Array:
        """Exponential, with mean 1."""
        return self.exponential(1.0, size).astype(dtype)

    def standard_gamma(
        self, shape: ArrayLike, size: ShapeLike | None = None, dtype: DTypeLike = np.float64
    ) -> Array:
        """Gamma, with scale 1."""
        return self.gamma(shape, 1.0, size).astype(dtype)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Uniform from `low` to `high`."""
        return self._stream.draw("uniform", [low, high], size)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Normal, with mean `loc` and deviation `scale`."""
        return self._stream.draw("normal", [loc, scale], size)

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> Array:
        """e to the power of a normal variate with that mean and deviation."""
        return self._stream.draw("lognormal", [mean, sigma], size)

    def exponential(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Exponential, with mean `scale`."""
        return self._stream.draw("exponential", [scale], size)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Exponential on either side of `loc`."""
        return self._stream.draw("laplace", [loc, scale], size)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Logistic, with mean `loc`."""
        return self._stream.draw("logistic", [loc, scale], size)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Gumbel's distribution of maxima, with mode `loc`."""
        return self._stream.draw("gumbel", [loc, scale], size)

    def rayleigh(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Rayleigh's, with mode `scale`."""
        return self._stream.draw("rayleigh", [scale], size)

    def weibull(self, a: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Weibull's, with shape `a` and scale 1."""
        return self._stream.draw("weibull", [a], size)

    def pareto(self, a: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Pareto's of the second kind, from 0 up, with shape `a`."""
        return self._stream.draw("pareto", [a], size)

    def power(self, a: ArrayLike, size: ShapeLike | None = None) -> Array:
        """From 0 to 1, with density `a * x ** (a - 1)`."""
        return self._stream.draw("power", [a], size)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: ShapeLike | None = None
    ) -> Array:
        """With a density that rises from `left` to `mode`, and falls to `right`."""
        return self._stream.draw("triangular", [left, mode, right], size)

    def standard_cauchy(self, size: ShapeLike | None = None) -> Array:
        """Cauchy's, with mode 0 and scale 1."""
        return self._stream.draw("standard_cauchy", [], size)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Gamma, with mean `shape * scale`."""
        return self._stream.draw("gamma", [shape, scale], size)

    def beta(self, a: ArrayLike, b: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Beta, with mean `a / (a + b)`."""
        return self._stream.draw("beta", [a, b], size)

    def chisquare(self, df: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Chi-squared, with `df` degrees of freedom."""
        return self._stream.draw("chisquare", [df], size)

    def standard_t(self, df: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Student's t, with `df` degrees of freedom."""
        return self._stream.draw("standard_t", [df], size)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Fisher's F, with those degrees of freedom."""
        return self._stream.draw("f", [dfnum, dfden], size)

    def poisson(self, lam: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Poisson's, with mean `lam`."""
        return self._stream.draw("poisson", [lam], size)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """The successes in `n` trials with chance `p`."""
        return self._stream.draw("binomial", [n, p], size)

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """The failures before `n` successes with chance `p`."""
        return self._stream.draw("negative_binomial", [n, p], size)

    def geometric(self, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """The trials up to the first success with chance `p`."""
        return self._stream.draw("geometric", [p], size)

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Uniform from `low` up to `high`, left out unless `endpoint`. With one bound, from 0 up to it."""
        if high is None:
            low, high = 0, low
        last = operator.index(high) - (not endpoint)
        return self._stream.integers(low, last, _shape(size), dtype)

    def dirichlet(self, alpha: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Shares that add up to 1 along a new last axis, with means in proportion to `alpha`."""
        return self._stream.dirichlet(alpha, _shape(size))

    def multinomial(self, n: int, pvals: ArrayLike, size: ShapeLike | None = None) -> Array:
        """How many of `n` trials have each outcome, along a new last axis. The last takes the chance left."""
        return self._stream.multinomial(n, pvals, _shape(size))

    def multivariate_normal(self, mean: ArrayLike, cov: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Normal vectors along a new last axis, with these means and covariances."""
        return self._stream.multivariate_normal(mean, cov, _shape(size))

    def choice(
        self,
        a: int | ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """A sample, always shuffled, of the numbers below `a` or of its slices, with the chances `p`."""
        items = asarray(a)
        count = size_of(items, axis) if items.ndim else a
        positions = self._stream.choose(count, _shape(size), replace, p)
        return items.take(positions, axis) if items.ndim else positions

    def permutation(self, x: int | ArrayLike, axis: int = 0) -> Array:
        """The numbers below `x`, or the slices of `x` along an axis, in a random order."""
        items = asarray(x)
        order = self._stream.permutation(size_of(items, axis) if items.ndim else x)
        return items.take(order, axis) if items.ndim else order

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts the slices of an array, or the items of a list, in a random order."""
        if isinstance(x, list):
            x[:] = [x[i] for i in self.permutation(len(x)).tolist()]
        else:
            x[...] = self.permutation(x, axis)


def default_rng(seed: int | Generator | None = None) -> Generator:
    """A generator with this seed, or with one from the operating system. A generator is returned itself."""
    return seed if isinstance(seed, Generator) else Generator(seed)


_shared = Generator()

beta = _shared.beta
binomial = _shared.binomial
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
gumbel = _shared.gumbel
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
random = _shared.random
rayleigh = _shared.rayleigh
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
weibull = _shared.weibull


def seed(seed: int | None = None) -> None:
    """Restarts the shared generator."""
    _shared._stream = Generator(seed)._stream


def rand(*shape: int) -> Array:
    """Uniform in [0, 1), with these extents."""
    return random(shape)


def randn(*shape: int) -> Array:
    """Standard normal, with these extents."""
    return standard_normal(shape)


def randint(
    low: int, high: int | None = None, size: ShapeLike | None = None, dtype: DTypeLike = np.int64
) -> Array:
    """Uniform from `low` up to but without `high`. With one bound, from 0 up to it."""
    return _shared.integers(low, high, size, dtype)
