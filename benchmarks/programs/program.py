"""What a program of the collection is, and the makings of its inputs."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from common import Array, Namespace

type Function = Callable[..., Any]

xp: Namespace = np  # For the lazy interface, a field's functions are bound to Tempe instead.


def prime(least: float) -> int:
    candidates = itertools.count(max(3, int(least)))
    return next(n for n in candidates if all(n % k for k in range(2, math.isqrt(n) + 1)))


class Draw:
    """Seeded inputs of about `n` elements. Every extent that grows with `n` is prime."""

    def __init__(self, n: int) -> None:
        self.rng = np.random.default_rng(0)
        self.n, self.side = prime(n), prime(math.sqrt(n))

    def per(self, width: int) -> int:
        return prime(max(self.n / width, 13))

    def normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape)

    def uniform(self, low: float, high: float, *shape: int) -> Array:
        return self.rng.uniform(low, high, shape)

    def below(self, limit: int, *shape: int) -> Array:
        return self.rng.integers(0, limit, shape)

    def tall(self, columns: int) -> Array:
        return self.normal(self.per(columns), columns)

    def wide(self, rows: int) -> Array:
        return self.normal(rows, self.per(rows))

    def prices(self, *shape: int) -> Array:
        return 100 * np.exp(np.cumsum(self.normal(*shape) / math.sqrt(shape[0]) / 3, axis=0))

    def image(self, *channels: int) -> Array:
        return self.rng.integers(0, 256, (self.side, prime(self.side * 1.3), *channels), np.uint8)

    def edges(self, degree: int) -> tuple[Array, Array, int]:
        """Sources, targets and the number of nodes. A few nodes are the targets of many edges."""
        nodes = self.per(degree)
        return self.below(nodes, self.n), (self.rng.random(self.n) ** 2 * nodes).astype(np.int64), nodes

    def graph(self, degree: int) -> Any:
        """A symmetric adjacency matrix of ones, with no loops."""
        from scipy.sparse import csr_array

        sources, targets, nodes = self.edges(degree)
        links = csr_array(((sources != targets) * 1.0, (sources, targets)), (nodes, nodes))
        return ((links + links.T) > 0).astype(np.float64)

    def words(self, stem: str, distinct: int, count: int) -> Array:
        return np.array([f"{stem}{i:03}" for i in range(distinct)], object)[self.below(distinct, count)]


@dataclass(frozen=True)
class Program:
    function: Function
    inputs: Callable[[Draw], tuple[Any, ...]]  # arrays and numbers; a dict of columns is a table
    large: int  # the size at which the peer takes some tens of milliseconds
    batch: int  # programs were written in batches, each before any of it was timed
    peers: dict[str, Function]  # besides NumPy, which runs `function` unless that takes tables
    no_dsl: str  # what DaphneDSL lacks, if the field's script has no function of this name
    tolerance: float

    @property
    def field(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def name(self) -> str:
        return f"{self.field}/{self.function.__name__}"


PROGRAMS: list[Program] = []


def program(
    batch: int,
    large: float,
    inputs: Callable[[Draw], tuple[Any, ...]],
    no_dsl: str = "",
    tolerance: float = 1e-8,
    **peers: Function,
) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        PROGRAMS.append(Program(function, inputs, int(large), batch, peers, no_dsl, tolerance))
        return function

    return add
