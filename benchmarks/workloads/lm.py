"""Ridge regression by the normal equations on standardised columns."""

import numpy as np

from common import Array, Backend, Call, Data, Impl, Namespace, Script, Work, Workload, same_source, scaled
from machine import threads

THREADS = threads()
COLUMNS, LAMBDA = 100, 1e-3


def lm(xp: Namespace, X: Array, y: Array, ridge: float = LAMBDA) -> Array:
    Z = (X - xp.mean(X, axis=0)) / xp.std(X, axis=0)
    Z = xp.concat([Z, xp.ones((X.shape[0], 1), dtype=X.dtype)], axis=1)
    A = Z.T @ Z + ridge * xp.eye(Z.shape[1], dtype=X.dtype)
    return xp.linalg.solve(A, Z.T @ y)


def generate(data: Data, scale: float) -> str:
    rng, n = np.random.default_rng(1), scaled(1_000_000, scale)
    X = rng.standard_normal((n, COLUMNS))
    X *= rng.uniform(0.5, 5, COLUMNS)
    X += rng.uniform(-10, 10, COLUMNS)
    data.save(X=X, y=X @ rng.standard_normal(COLUMNS) + rng.standard_normal(n))
    return f"{n:,} x {COLUMNS} float64"


def work(data: Data) -> Work:
    n, d = data.peek("X").shape
    return Work(read=8 * n * (d + 1), flops=n * (d + 1) * (d + 2))  # one pass, one triangle


def array(b: Backend, data: Data) -> Call:
    f, X, y = b.jit(lm), b.put(data["X"]), b.put(data["y"])
    return lambda: f(X, y)


def from_moments(gram: Array, sums: Array, Xy: Array, y_sum: float, n: int, ridge: float) -> Array:
    """Standardises X'X and X'y instead of X."""
    covariance = gram - np.outer(sums, sums) / n
    std = np.sqrt(np.diag(covariance) / n)
    A = covariance / np.outer(std, std) + ridge * np.eye(len(std))
    return np.append(np.linalg.solve(A, (Xy - sums * y_sum / n) / std), y_sum / (n + ridge))


def blas(data: Data) -> Call:
    X, y = data["X"], data["y"]

    def call() -> Array:
        sums, Xy = np.stack([np.ones_like(y), y]) @ X
        return from_moments(X.T @ X, sums, Xy, y.sum(), len(y), LAMBDA)

    return call


def numba(data: Data) -> Call:
    """One pass: each block of [X - X[0], 1, y] goes through dsyrk while it is in cache."""
    import ctypes

    from simd import parallel, prange, serial, share

    from numba.extending import get_cython_function_address  # isort: skip

    address = get_cython_function_address("scipy.linalg.cython_blas", "dsyrk")
    dsyrk = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 10)(address)
    block, d, width = 384, COLUMNS, 104

    @serial
    def accumulate(X: Array, y: Array, shift: Array, gram: Array) -> None:
        flags, one = np.array([ord("U"), ord("N")], np.uint8), np.ones(1)
        sizes, B = np.array([width, block], np.int32), np.zeros((block, width))
        for start in range(0, len(X), block):
            sizes[1] = min(block, len(X) - start)
            for i in range(sizes[1]):
                for j in range(d):
                    B[i, j] = X[start + i, j] - shift[j]
                B[i, d], B[i, d + 1] = 1, y[start + i]
            n, k, alpha = sizes.ctypes, sizes[1:].ctypes, one.ctypes
            dsyrk(flags.ctypes, flags[1:].ctypes, n, k, alpha, B.ctypes, n, alpha, gram.ctypes, n)

    @parallel
    def moments(X: Array, y: Array, grams: Array) -> None:
        for t in prange(THREADS):
            lo, hi = share(len(X), t, THREADS)
            accumulate(X[lo:hi], y[lo:hi], X[0], grams[t])

    X, y = data["X"], data["y"]

    def call() -> Array:
        grams = np.zeros((THREADS, width, width))
        moments(X, y, grams)
        G = np.tril(grams.sum(axis=0))
        G += np.tril(G, -1).T
        return from_moments(G[:d, :d], G[d, :d], G[d + 1, :d], G[d + 1, d], len(y), LAMBDA)

    return call


def sklearn(data: Data) -> Call:
    from sklearn import set_config
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    set_config(assume_finite=True)
    X, y = data["X"], data["y"]

    def call() -> Array:
        model = Ridge(LAMBDA, solver="cholesky", fit_intercept=False, copy_X=False)
        model.fit(StandardScaler().fit_transform(X), y)
        return np.append(model.coef_, y.sum() / (len(y) + LAMBDA))

    return call


WORKLOAD = Workload(
    generate=generate,
    reference=lambda data: lm(np, data["X"], data["y"]),
    tolerance=1e-9,
    work=work,
    script=Script(["X", "y"]),
    impls=[
        *same_source(array),
        Impl("numba", "expert", numba),
        Impl("blas-moments", "expert", blas),
        Impl("scikit-learn", "expert", sklearn),
    ],
    quick=("torch.compile", "numba"),
)
