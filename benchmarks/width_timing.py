"""Runs one case of the width benchmark in NumPy and in Tempe, and compares the results."""

import math
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

import tempe as tp
from common import Array
from width_cases import Case

SMALL = 100
TOLERANCES = {"float32": 2e-3, "float64": 1e-9, "int64": 1e-9}  # NumPy's long float32 sums drift that far
# A large case gets each further call if the last took less than this. A first call may meet fresh pages.
ALLOWANCES = (math.inf, 1.5, 0.03, 0.01)
BLAS_SPIN_SECONDS = 0.12  # how long OpenBLAS's threads stay busy after a call


class Inputs:
    """The values that cases name, each made on first use, for one type and about `size` elements."""

    def __init__(self, dtype: str, size: int) -> None:
        self.dtype, self.small = np.dtype(dtype), size == SMALL
        width = 10 if self.small else 1000
        height = max(10, size // width // 10 * 10)
        shape, n = (height, width), height * width
        side, order = math.isqrt(n), 10 if self.small else 600
        self._rng = rng = np.random.default_rng(0)
        self._numpy: dict[str, Any] = {"dtype": self.dtype, "shape": shape, "n": n, "side": side}
        self._tempe = dict(self._numpy)
        get, values, whole = self.numpy, self._values, self.dtype.kind == "i"

        def typed(make: Callable[[], Array]) -> Callable[[], Array]:
            return lambda: make().astype(self.dtype)

        self._recipes: dict[str, Callable[[], Array]] = {
            "x": lambda: values(shape),
            "y": lambda: values(shape),
            "same": lambda: get("x").copy(),
            "v": lambda: get("x").ravel(),
            "w": lambda: get("y").ravel(),
            "top": lambda: get("x")[: height // 2],
            "bottom": lambda: get("x")[height // 2 :],
            "keys": lambda: get("x").reshape(2, -1),
            "tall": lambda: get("x").reshape(-1, 5 if self.small else 50),
            "points": lambda: get("v")[: n // 3 * 3].reshape(-1, 3),
            "batch": lambda: get("x").reshape(-1, 10, 10),
            "row": lambda: values(width),
            "column": lambda: values((height, 1)),
            "edge": lambda: values(side),
            "pair": lambda: values((1, 2)),
            "edges": lambda: np.unique(values(width)),
            "a": lambda: values((order, order)),
            "b": lambda: values((order, order)),
            "spd": lambda: get("a") @ get("a").T + np.diag(np.sum(get("a") ** 2, axis=1)),
            "positive": typed(lambda: rng.uniform(1, 10, shape)),
            "unit": typed(lambda: rng.uniform(0, 2 if whole else 0.99, shape)),
            "near_one": typed(lambda: get("mask") * 2 - 1 if whole else rng.normal(1, 1e-4, shape)),
            "gappy": typed(lambda: get("x") if whole else np.where(get("rare"), np.nan, get("x"))),
            "sparse": lambda: get("x") * get("mask"),
            "repeats": typed(lambda: get("bins")),
            "few": typed(lambda: rng.integers(0, 2 * side, width)),
            "mask": lambda: rng.random(shape) < 0.5,
            "rare": lambda: rng.random(shape) < 0.02,
            "row_mask": lambda: rng.random(height) < 0.5,
            "column_mask": lambda: rng.random(width) < 0.5,
            "chosen": lambda: get("y")[get("mask")],
            "positions": lambda: rng.integers(0, n, n),
            "rows": lambda: rng.permutation(height),
            "columns": lambda: rng.permutation(width),
            "row_of": lambda: rng.integers(0, height, shape),
            "column_of": lambda: rng.integers(0, width, shape),
            "bins": lambda: rng.integers(0, side, n),
            "labels": lambda: rng.permutation(n // 10) % 10,
        }

    def _values(self, shape: int | tuple[int, ...]) -> Array:
        if self.dtype.kind == "i":
            return self._rng.integers(-1000, 1000, shape)
        return self._rng.standard_normal(shape, self.dtype)

    def __contains__(self, name: str) -> bool:
        return name in self._numpy or name in self._recipes

    def numpy(self, name: str) -> Any:
        if name not in self._numpy:
            self._numpy[name] = self._recipes[name]()
        return self._numpy[name]

    def tempe(self, name: str) -> Any:
        if name not in self._tempe:
            self._tempe[name] = tp.array(self.numpy(name)).compute()
        return self._tempe[name]


def names_in(source: str) -> tuple[str, ...]:
    return compile(source, "<case>", "exec").co_names


def parts(result: Any) -> list[Any]:
    if isinstance(result, tuple | list):
        return [leaf for part in result for leaf in parts(part)]
    return [result]


class Side:
    """A case in one library. The first call, which gives `result`, counts as a timed one."""

    def __init__(self, xp: Any, source: str, inputs: Inputs, axis: int | None) -> None:
        get = inputs.tempe if xp is tp else inputs.numpy
        self.scope = {name: get(name) for name in names_in(source) if name in inputs}
        self.scope.update(xp=xp, np=np, special=special, rng=xp.random.default_rng(0), axis=axis)
        self.small = inputs.small
        if "z" in names_in(source):
            self.scope["z"] = get("x").copy()
            self.statement = f"global z; {source}; r = z"
        else:
            self.statement = f"r = {source}"

    def first_call(self, finish: Callable[[Any], object]) -> list[Any]:
        code = compile(self.statement, "<case>", "exec")
        start = time.perf_counter()
        exec(code, self.scope)
        finish(self.scope["r"])
        self.times = [time.perf_counter() - start]
        self.single = not isinstance(self.scope["r"], tuple | list)
        return parts(self.scope.pop("r"))

    def seconds(self, blas: bool) -> float:
        """The best of several calls; both libraries get the same allowance."""
        timer = timeit.Timer(f"{self.statement}; r = None", globals=self.scope)
        if self.small:
            count = max(1, int(5e-4 / timer.timeit(1)))
            return min(timer.repeat(5, count)) / count
        times = list(self.times)
        if blas:  # its threads take a few calls to spread over the cores
            times += timer.repeat(4, 1)
        while len(times) < len(ALLOWANCES) and sum(times[-1:]) < ALLOWANCES[len(times)]:
            times.append(timer.timeit(1))
        return min(times)


def computed(result: Any) -> object:
    return tp.compute(*(part for part in parts(result) if isinstance(part, tp.Array)))


def written(result: Any) -> object:
    return [part.copy() for part in tp.compute(*parts(result))]


def is_unwritten(array: np.ndarray, scope: dict[str, Any]) -> bool:
    """Whether it is a broadcast, or lies in the memory of an input."""
    if any(stride == 0 and extent > 1 for stride, extent in zip(array.strides, array.shape, strict=True)):
        return True
    given = [
        value for name, value in scope.items() if name != "z" and isinstance(value, tp.Array | np.ndarray)
    ]
    return any(np.may_share_memory(array, np.asarray(value)) for value in given)


def difference(got: np.ndarray, want: np.ndarray, tolerance: float) -> str:
    """How the values differ, or nothing. Floats may, by that share of the largest finite one nearby."""
    if np.array_equal(got, want):
        return ""
    if want.dtype.kind not in "fc":
        return f"{np.count_nonzero(got != want)} elements differ"
    got, want, block = got.ravel(), want.ravel(), 1 << 16
    scale = 1.0
    for start in range(0, want.size, block):
        ours, theirs = got[start : start + block], want[start : start + block]
        if np.abs(ours - theirs).max() <= tolerance * scale:
            continue
        scale = max(scale, np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
        if not np.allclose(ours, theirs, rtol=0, atol=tolerance * scale, equal_nan=True):
            return f"off by {np.nanmax(np.abs(ours - theirs)) / scale:.1e}"
    return ""


def moments(draws: np.ndarray) -> np.ndarray:
    bounded = np.arctan(draws.ravel()[:100_000].astype(float))
    return np.array([bounded.mean(), bounded.std()])


def mismatch(case: Case, results: list[Any], expected: list[Any], scope: dict[str, Any], dtype: str) -> str:
    if len(results) != len(expected):
        return f"{len(results)} results, not {len(expected)}"
    for got, want in zip(map(np.asarray, results), map(np.asarray, expected), strict=True):
        if got.shape != want.shape:
            return f"shape {got.shape}, not {want.shape}"
        if case.is_random:
            problem = difference(moments(got), moments(want), 8 / math.sqrt(min(got.size, 100_000)))
        else:
            ours, theirs = (np.asarray(eval(case.compare, {**scope, "r": r})) for r in (got, want))
            problem = difference(ours, theirs, TOLERANCES[dtype])
        if problem:
            return problem
    return ""


@dataclass(frozen=True)
class Timing:
    numpy: float
    tempe: float
    problem: str


def measure(case: Case, inputs: Inputs, axis: int | None) -> Timing:
    ours = Side(tp, case.source, inputs, axis)
    theirs = Side(np, case.numpy or case.source, inputs, axis)
    results, expected = ours.first_call(computed), theirs.first_call(lambda result: None)
    problem = mismatch(case, results, expected, theirs.scope, inputs.dtype.name)
    if not any(isinstance(result, tp.Array) for result in results):
        pass
    elif is_unwritten(np.asarray(results[0]), ours.scope) and not is_unwritten(
        np.asarray(expected[0]), theirs.scope
    ):
        # A constant, or an input handed back, costs Tempe nothing. It is charged for what NumPy writes.
        ours.scope["written"], ours.times = written, []
        ours.statement += "; r.compute().copy()" if ours.single else "; written(r)"
    else:
        ours.scope["computed"] = computed
        ours.statement += "; r.compute()" if ours.single else "; computed(r)"
    del results, expected
    numpy_seconds = theirs.seconds(case.blas)
    if case.blas and not inputs.small:
        time.sleep(BLAS_SPIN_SECONDS)
    return Timing(numpy_seconds, ours.seconds(case.blas), problem)
