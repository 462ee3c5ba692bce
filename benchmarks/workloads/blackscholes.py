"""European call and put prices, with the Abramowitz-Stegun polynomial for the normal CDF."""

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

RATE, VOLATILITY = 0.02, 0.30
DRIFT, RSQRT2PI = RATE + VOLATILITY**2 / 2, 0.3989422804014327
P, A1, A2, A3, A4, A5 = 0.2316419, 0.31938153, -0.356563782, 1.781477937, -1.821255978, 1.330274429


def cdf(xp: Namespace, d: Array) -> Array:
    k = 1 / (1 + P * xp.abs(d))
    tail = RSQRT2PI * xp.exp(-0.5 * d * d) * k * (A1 + k * (A2 + k * (A3 + k * (A4 + k * A5))))
    return xp.where(d > 0, 1 - tail, tail)


def prices(xp: Namespace, S: Array, K: Array, T: Array) -> tuple[Array, Array]:
    spread = VOLATILITY * xp.sqrt(T)
    d1 = (xp.log(S / K) + DRIFT * T) / spread
    discounted = K * xp.exp(-RATE * T)
    call = S * cdf(xp, d1) - discounted * cdf(xp, d1 - spread)
    return call, call - S + discounted


def generate(data: Data, scale: float) -> str:
    rng, n = np.random.default_rng(4), scaled(20_000_000, scale)
    data.save(S=rng.uniform(10, 50, n), K=rng.uniform(10, 50, n), T=rng.uniform(0.25, 10, n))
    return f"{n:,} options, float64"


def work(data: Data) -> Work:
    n = data.peek("S").size
    # 50 operations as written, and 25 for each of three exp and one log.
    return Work(read=24 * n, written=16 * n, flops=150 * n)


def array(b: Backend, data: Data) -> Call:
    f, inputs = b.jit(prices), [b.put(data[name]) for name in "SKT"]
    return lambda: f(*inputs)


def numba(data: Data) -> Call:
    from simd import exp, inline, log, parallel, prange

    @inline
    def normal(d: float) -> Array:
        k = 1 / (1 + P * abs(d))
        tail = RSQRT2PI * exp(-0.5 * d * d) * k * (A1 + k * (A2 + k * (A3 + k * (A4 + k * A5))))
        return 1 - tail if d > 0 else tail

    @parallel
    def kernel(S: Array, K: Array, T: Array, calls: Array, puts: Array) -> None:
        for i in prange(len(S)):
            s, k, t = S[i], K[i], T[i]
            spread = VOLATILITY * np.sqrt(t)
            d1 = (log(s / k) + DRIFT * t) / spread
            discounted = k * exp(-RATE * t)
            price = s * normal(d1) - discounted * normal(d1 - spread)
            calls[i], puts[i] = price, price - s + discounted

    S, K, T = (data[name] for name in "SKT")

    def call() -> tuple[Array, Array]:
        out = np.empty_like(S), np.empty_like(S)
        kernel(S, K, T, *out)
        return out

    return call


WORKLOAD = Workload(
    generate=generate,
    reference=lambda data: array(backend("numpy"), data)(),
    tolerance=1e-12,
    work=work,
    script=Script(["S", "K", "T"], outputs=2),
    impls=[*same_source(array), Impl("numba", "expert", numba)],
    quick=("torch.compile", "numba"),
)
