"""Lloyd's algorithm from a fixed start: distances by matmul, one-hot assignment."""

import numpy as np

from common import (
    Array,
    Backend,
    Call,
    Data,
    Impl,
    Namespace,
    Script,
    Work,
    Workload,
    backend,
    same_source,
    scaled,
)
from machine import threads

THREADS = threads()
COLUMNS, K, ITERATIONS = 32, 16, 10


def step(xp: Namespace, X: Array, C: Array) -> Array:
    D = xp.sum(C * C, axis=1) + X @ (-2 * C.T)
    P = xp.astype(xp.argmin(D, axis=1)[:, None] == xp.arange(C.shape[0]), X.dtype)
    return (P.T @ X) / xp.sum(P, axis=0)[:, None]


def generate(data: Data, scale: float) -> str:
    rng, n = np.random.default_rng(2), scaled(1_000_000, scale)
    centres = 0.5 * rng.standard_normal((K, COLUMNS))  # overlapping: no early convergence
    X = centres[rng.integers(K, size=n)] + rng.standard_normal((n, COLUMNS))
    data.save(X=X, C=X[:K])
    return f"{n:,} x {COLUMNS} float64, k={K}, {ITERATIONS} iterations"


def work(data: Data) -> Work:
    cells = ITERATIONS * data.peek("X").size
    return Work(read=8 * cells, flops=(2 * K + 1) * cells)


def array(b: Backend, data: Data) -> Call:
    f, X, start = b.jit(step), b.put(data["X"]), b.put(data["C"])

    def call() -> Array:
        C = start
        for _ in range(ITERATIONS):
            C = f(X, C)
        return C

    return call


def numba(data: Data) -> Call:
    """One pass per iteration: gemm on a cached block, vectorised argmin, scatter-add."""
    from simd import parallel, prange, serial, share

    block = 128

    @serial
    def assign(X: Array, C: Array, norms: Array, sums: Array, counts: Array) -> None:
        buffer, least, label = np.empty(K * block), np.empty(block), np.empty(block, np.uint64)
        for start in range(0, len(X), block):
            rows = X[start : start + block]
            m = len(rows)
            D = buffer[: K * m].reshape(K, m)
            np.dot(C, rows.T, D)
            least[:] = 1e300
            for k in range(K):
                for i in range(m):
                    distance, old = norms[k] - 2 * D[k, i], least[i]
                    label[i] = np.uint64(k) if distance < old else label[i]
                    least[i] = min(distance, old)
            for i in range(m):
                nearest = label[i]
                counts[nearest] += 1
                for j in range(X.shape[1]):
                    sums[nearest, j] += rows[i, j]

    @parallel
    def sweep(X: Array, C: Array, norms: Array, sums: Array, counts: Array) -> None:
        for t in prange(THREADS):
            lo, hi = share(len(X), t, THREADS)
            assign(X[lo:hi], C, norms, sums[t], counts[t])

    X, start = data["X"], data["C"]

    def call() -> Array:
        C = start
        for _ in range(ITERATIONS):
            sums, counts = np.zeros((THREADS, 2 * K, COLUMNS)), np.zeros((THREADS, 4 * K))  # padded
            sweep(X, C, (C * C).sum(axis=1), sums, counts)
            C = sums.sum(axis=0)[:K] / counts.sum(axis=0)[:K, None]
        return C

    return call


def sklearn(data: Data) -> Call:
    from sklearn import set_config
    from sklearn.cluster import KMeans

    set_config(assume_finite=True)
    X, start = data["X"], data["C"]
    model = KMeans(K, init=start, n_init=1, max_iter=ITERATIONS, tol=0, copy_x=False)
    return lambda: model.fit(X).cluster_centers_


WORKLOAD = Workload(
    generate=generate,
    reference=lambda data: array(backend("numpy"), data)(),
    tolerance=1e-9,
    work=work,
    script=Script(["X", "C"]),
    impls=[*same_source(array), Impl("numba", "expert", numba), Impl("scikit-learn", "expert", sklearn)],
    quick=("jax", "torch.compile", "numba"),
)
