"""Row softmax followed by layer normalisation."""

import numpy as np

from common import Array, Backend, Call, Data, Impl, Namespace, Script, Work, Workload, same_source, scaled

COLUMNS, EPS = 1024, 1e-5
INPUTS = ("X", "gamma", "beta")


def softmax_norm(xp: Namespace, X: Array, gamma: Array, beta: Array) -> Array:
    E = xp.exp(X - xp.max(X, axis=1, keepdims=True))
    P = E / xp.sum(E, axis=1, keepdims=True)
    C = P - xp.mean(P, axis=1, keepdims=True)
    return C / xp.sqrt(xp.mean(C * C, axis=1, keepdims=True) + EPS) * gamma + beta


def generate(data: Data, scale: float) -> str:
    rng, n = np.random.default_rng(5), scaled(100_000, scale)
    gamma, beta = rng.uniform(0.5, 1.5, (2, COLUMNS)).astype(np.float32)
    X = 2 * rng.standard_normal((n, COLUMNS), np.float32)
    X[::100] += 100  # exp overflows here unless the row's maximum is subtracted
    data.save(X=X, gamma=gamma, beta=beta)
    return f"{n:,} x {COLUMNS} float32"


def work(data: Data) -> Work:
    X = data.peek("X")
    return Work(read=X.nbytes, written=X.nbytes, flops=25 * X.size, gemm="sgemm")


def array(b: Backend, data: Data) -> Call:
    f, inputs = b.jit(softmax_norm), [b.put(data[name]) for name in INPUTS]
    return lambda: f(*inputs)


def numba(data: Data) -> Call:
    from simd import expf, inline, parallel, prange, serial

    f32 = np.float32

    @inline
    def ordered(bits: Array) -> Array:  # maps float bits to integers of the same order, and back
        return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))

    @serial
    def row(x: Array, gamma: Array, beta: Array, out: Array) -> None:
        bits, top = x.view(np.int32), np.int32(-(2**31))
        for j in range(len(x)):
            top = max(top, ordered(bits[j]))  # an integer maximum vectorises
        largest = np.int32(ordered(top)).view(f32)
        total = squares = f32(0)
        for j in range(len(x)):
            e = expf(x[j] - largest)
            out[j] = e
            total += e
        mean = total / f32(len(x))
        for j in range(len(x)):
            squares += (out[j] - mean) * (out[j] - mean)
        factor = f32(1) / np.sqrt(squares / f32(len(x)) + f32(EPS) * total * total)
        for j in range(len(x)):
            out[j] = (out[j] - mean) * factor * gamma[j] + beta[j]

    @parallel
    def kernel(X: Array, gamma: Array, beta: Array, out: Array) -> Array:
        for i in prange(len(X)):
            row(X[i], gamma, beta, out[i])
        return out

    X, gamma, beta = (data[name] for name in INPUTS)
    return lambda: kernel(X, gamma, beta, np.empty_like(X))


def torch_kernels(data: Data) -> Call:
    import torch

    X, gamma, beta = (torch.from_numpy(data[name]) for name in INPUTS)
    return lambda: torch.layer_norm(torch.softmax(X, 1), (COLUMNS,), gamma, beta, EPS)


WORKLOAD = Workload(
    generate=generate,
    reference=lambda data: softmax_norm(np, *(data[name].astype(np.float64) for name in INPUTS)),
    tolerance=1e-5,
    work=work,
    script=Script(INPUTS),
    impls=[
        *same_source(array),
        Impl("numba", "expert", numba),
        Impl("torch-kernels", "expert", torch_kernels),
    ],
    quick=("jax", "torch.compile", "numba"),
)
