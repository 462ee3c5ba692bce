"""Logistic regression by full-batch gradient descent."""

from collections.abc import Callable
from functools import partial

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
COLUMNS, STEPS, RATE = 100, 20, 1.0


def step(xp: Namespace, X: Array, y: Array, w: Array) -> Array:
    p = 1 / (1 + xp.exp(-(X @ w)))
    return w - RATE / X.shape[0] * (X.T @ (p - y))


def step_by_rows(xp: Namespace, X: Array, y: Array, w: Array) -> Array:
    """The same step without the transpose, which some peers pay for."""
    p = 1 / (1 + xp.exp(-(X @ w)))
    return w - RATE / X.shape[0] * ((p - y) @ X)


def generate(data: Data, scale: float) -> str:
    rng, n = np.random.default_rng(3), scaled(500_000, scale)
    X = rng.standard_normal((n, COLUMNS))
    y = X @ rng.normal(0, 0.2, COLUMNS) + rng.logistic(size=n) > 0
    data.save(X=X, y=y.astype(np.float64))
    return f"{n:,} x {COLUMNS} float64, {STEPS} steps"


def work(data: Data) -> Work:
    n, d = data.peek("X").shape
    return Work(read=STEPS * 8 * n * (d + 1), flops=STEPS * 4 * n * d)


def descend(f: Callable[..., Array], X: Array, y: Array, w: Array) -> Array:
    for _ in range(STEPS):
        w = f(X, y, w)
    return w


def array(b: Backend, data: Data, source: Callable[..., Array] = step) -> Call:
    return partial(descend, b.jit(source), b.put(data["X"]), b.put(data["y"]), b.put(np.zeros(COLUMNS)))


def numba(data: Data) -> Call:
    """One pass per step, four distant rows at a time so that four streams are in flight."""
    from simd import exp, parallel, prange, serial, share

    @serial
    def accumulate(X: Array, y: Array, w: Array, g: Array) -> None:
        q = len(X) // 4
        for a in range(q):
            b, c, d = a + q, a + 2 * q, a + 3 * q
            za = zb = zc = zd = 0.0
            for j in range(COLUMNS):
                za += X[a, j] * w[j]
                zb += X[b, j] * w[j]
                zc += X[c, j] * w[j]
                zd += X[d, j] * w[j]
            ra, rb = 1 / (1 + exp(-za)) - y[a], 1 / (1 + exp(-zb)) - y[b]
            rc, rd = 1 / (1 + exp(-zc)) - y[c], 1 / (1 + exp(-zd)) - y[d]
            for j in range(COLUMNS):
                g[j] += ra * X[a, j] + rb * X[b, j] + rc * X[c, j] + rd * X[d, j]
        for i in range(4 * q, len(X)):
            g[:COLUMNS] += (1 / (1 + exp(-np.sum(X[i] * w))) - y[i]) * X[i]

    @parallel
    def gradient(X: Array, y: Array, w: Array, g: Array) -> None:
        for t in prange(THREADS):
            lo, hi = share(len(X), t, THREADS)
            accumulate(X[lo:hi], y[lo:hi], w, g[t])

    def fused(X: Array, y: Array, w: Array) -> Array:
        g = np.zeros((THREADS, 1024))  # padded against false sharing
        gradient(X, y, w, g)
        return w - RATE / len(X) * g.sum(axis=0)[:COLUMNS]

    return partial(descend, fused, data["X"], data["y"], np.zeros(COLUMNS))


WORKLOAD = Workload(
    generate=generate,
    reference=lambda data: array(backend("numpy"), data)(),
    tolerance=1e-9,
    work=work,
    script=Script(["X", "y"]),
    impls=[
        *same_source(array),
        *same_source(partial(array, source=step_by_rows), ["jax"], "-tuned"),
        Impl("numba", "expert", numba),
    ],
    quick=("torch.compile", "jax-tuned", "numba"),
)
