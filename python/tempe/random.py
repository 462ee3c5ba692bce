"""Seeded random arrays. They are lazy, and the same each time they are read, on any number of threads."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

import numpy as np

from tempe import _core
from tempe._creation import asarray
from tempe._manipulation import broadcast_arrays, broadcast_to

if TYPE_CHECKING:
    from tempe._typing import Array, ArrayLike, DTypeLike, ShapeLike

__all__ = ["Generator", "default_rng"]


def _parameters(first: ArrayLike, second: ArrayLike, size: ShapeLike | None) -> list[Array]:
    return (
        broadcast_arrays(first, second) if size is None else [broadcast_to(x, size) for x in (first, second)]
    )


class Generator:
    """A stream of random arrays, with the methods of NumPy's generator but numbers of its own."""

    def __init__(self, seed: int | None = None) -> None:
        if seed is None:
            self._stream = _core.RandomGenerator()
        elif 0 <= operator.index(seed) < 2**64:
            self._stream = _core.RandomGenerator(operator.index(seed))
        else:
            raise ValueError(f"a seed is an integer from 0 to 2**64 - 1, not {seed}")

    def random(self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64) -> Array:
        """Uniform in [0, 1)."""
        return self._stream.uniform(() if size is None else size, dtype)

    def standard_normal(self, size: ShapeLike | None = None, dtype: DTypeLike = np.float64) -> Array:
        """Normal, with mean 0 and deviation 1."""
        return self._stream.normal(() if size is None else size, dtype)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """Uniform from `low` to `high`."""
        start, stop = _parameters(asarray(low, np.float64), high, size)
        return start + (stop - start) * self.random(start.shape)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
    ) -> Array:
        """Normal, with mean `loc` and deviation `scale`."""
        if (asarray(scale) < 0).any():
            raise ValueError("the scale of a normal distribution cannot be negative")
        mean, deviation = _parameters(loc, scale, size)
        return mean + deviation * self.standard_normal(mean.shape)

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
        return self._stream.integers(low, last, () if size is None else size, dtype)

    def permutation(self, x: int | ArrayLike) -> Array:
        """The numbers below `x`, or the rows of `x`, in a random order."""
        rows = asarray(x)
        return rows[self._stream.permutation(len(rows))] if rows.ndim else self._stream.permutation(x)


def default_rng(seed: int | None = None) -> Generator:
    """A generator with this seed, or with one from the operating system."""
    return Generator(seed)
