"""Checks a device against NumPy. It needs no other package, so that it runs on any GPU host:

    python checks.py DEVICE [NAME ...]

TEMPE_TEST_SEEDS=500 runs more random programs, and TEMPE_TEST_SEEDS=500:900 others.
"""

import os
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
from support import DTYPES, bits, same

import tempe as tp
from programs import Program

RNG = np.random.default_rng(0)


def on_device(function, *arrays, kernels=None, rtol=1e-12, atol=0.0):
    """`function(xp, *arrays)` gives NumPy's result, and its pipelines take so many kernels each."""
    result = function(tp, *map(tp.asarray, arrays))
    plan = tp.explain(result)
    assert " on cpu" not in plan, plan
    counts = [int(line.split()[1]) for line in plan.splitlines() if line.startswith("  device")]
    assert counts and kernels in (None, counts), plan
    same(result, function(np, *arrays), rtol, atol)


def raises(kind, text, function):
    try:
        function()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def check_random_programs():
    for seed in range(*map(int, os.environ.get("TEMPE_TEST_SEEDS", "40").split(":"))):
        program = Program(seed)
        results, _held = program.record(tp, program.outputs)
        results = tp.compute(*results) if program.computes_together else [x.compute() for x in results]
        for value, result in zip(program.outputs, results, strict=True):
            try:
                same(result, value.array, atol=value.error)
            except AssertionError as failure:
                raise AssertionError(
                    f"seed {seed}:\n{program.source(program.outputs)}{value}{failure}"
                ) from None


def awkward_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype.startswith("float"):
        sizes = [
            0,
            0.1,
            0.5,
            1,
            1.5,
            2.5,
            3,
            127.5,
            255,
            2.0**31,
            2.0**32,
            2.0**63,
            2.0**64,
            1e-30,
            np.inf,
            np.nan,
        ]
        return np.array([*sizes, *np.negative(sizes)], dtype)
    limits = np.iinfo(dtype)
    return (
        np.array([limits.min, limits.max, limits.max - 1, *range(-3, 9), 15, 16, 31, 32, 63, 64]).astype(
            dtype
        )
        if dtype != "uint64"
        else np.array([limits.max, 2**63, *range(9), 63, 64], dtype)
    )


EXACT = "negative abs sign add subtract multiply floor_divide remainder fmod minimum maximum"
EXACT += " equal less less_equal"
EXACT_OF_FLOATS = "signbit floor ceil trunc round sqrt divide copysign nextafter"
EXACT_OF_INTEGERS = "bitwise_invert bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
ROUNDED = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
ROUNDED += " atan2 hypot pow"


def check_scalar_operations(dtypes=("float32", "float64", "int8", "int64", "uint32")):
    """Each has the CPU's bits on awkward values, but for the rounding of library functions."""
    for dtype in dtypes:
        values = awkward_values(dtype)
        x, y = (tp.asarray(np.resize(part, 4099)) for part in np.meshgrid(values, values))
        is_float = dtype.startswith("float")
        exact = f"{EXACT} {EXACT_OF_FLOATS if is_float else EXACT_OF_INTEGERS}".split()
        names = exact + (ROUNDED.split() if is_float else [])

        def results(x=x, y=y, names=names, is_float=is_float):
            all = [
                getattr(tp, name)(*(x, y)[: getattr(np, name, np.rint).nin if name != "round" else 1])
                for name in names
            ]
            all += [
                x * y - y * x if is_float else x ** tp.abs(y // 2),
                *(x.astype(other) for other in DTYPES if other != x.dtype),
            ]
            return tp.compute(*all)

        with tp.config(device="cpu"):
            expected = results()
        for i, (actual, wanted) in enumerate(zip(results(), expected, strict=True)):
            name = names[i] if i < len(names) else f"result {i}"
            if name in ROUNDED.split():
                np.testing.assert_allclose(
                    actual, wanted, 16 * np.finfo(dtype).eps, np.finfo(dtype).tiny, err_msg=name
                )
            elif name in ("minimum", "maximum"):  # Either of two zeros will do.
                np.testing.assert_array_equal(actual, wanted, err_msg=name)
            else:
                assert bits(actual) == bits(wanted), f"{name} of {dtype}"


def check_random_numbers():
    def draw():
        return tp.random.default_rng(7).random(10_000).compute()

    with tp.config(device="cpu"):
        expected = draw()
    assert bits(draw()) == bits(expected)


def check_rows_are_read_once():
    def softmax(xp, X):
        E = xp.exp(X - xp.max(X, axis=1, keepdims=True))
        P = E / xp.sum(E, axis=1, keepdims=True)
        return (P - xp.mean(P, axis=1, keepdims=True)) / xp.std(P, axis=1, keepdims=True)

    def gradient(xp, X, y, w):
        return X.T @ (1 / (1 + xp.exp(-(X @ w))) - y)

    def sums_by_nearest(xp, X, C):
        nearest = xp.argmin(xp.sum(C * C, axis=1) + X @ (-2 * C.T), axis=1)
        return xp.astype(nearest[:, None] == xp.arange(len(C)), X.dtype).T @ X

    def layers(xp, T, depth):
        return xp.stack([xp.nansum(T * xp.clip(depth, 0, end), axis=1) for end in (0.2, 0.5, 0.9)])

    on_device(softmax, RNG.random((700, 333)), kernels=[1], atol=1e-11)
    # A second kernel merges what the groups have summed.
    on_device(
        gradient, RNG.random((3001, 100)), RNG.random(3001), RNG.random(100) - 0.5, kernels=[2], atol=1e-10
    )
    on_device(sums_by_nearest, RNG.random((5003, 32)), RNG.random((16, 32)), kernels=[2])
    T = np.where(RNG.random((6, 25, 31, 43)) < 0.3, np.nan, 1.5).astype(np.float32)
    on_device(layers, T, RNG.random(T.shape[1:], np.float32), kernels=[1], rtol=1e-5)


def check_awkward_kernels():
    # Pairs of threads exchange several sums each.
    x = RNG.random((2975, 10, 3), np.float32)
    on_device(lambda xp, v, x: v @ x[::-1, ::-1, ::-1], x[0, :, 0], x, rtol=1e-5)

    def kept_and_shifted(xp):
        """Parts of a concatenation come from a reduction, and its neighbours are compared."""
        x = xp.astype(xp.full((37, 41, 43), 3), "float64")
        is_less = x >= xp.sum(x, axis=1, keepdims=True)
        joined = xp.concat([is_less + 0.5, is_less, x], axis=2)
        found = joined == 0.5
        return joined, found, xp.any(found[:, 1:] ^ found[:, :-1], axis=1)

    for result, expected in zip(tp.compute(*kept_and_shifted(tp)), kept_and_shifted(np), strict=True):
        same(result, expected)


def check_products():
    def gram(xp, X):
        Z = xp.concat([(X - 0.5) / 3, xp.ones((len(X), 1))], axis=1)
        return Z.T @ Z

    X = RNG.random((4001, 100))
    on_device(gram, X, atol=1e-10)
    Z = tp.asarray(X) * 2
    product = np.asarray(Z.T @ Z)
    assert (product == product.T).all()
    on_device(lambda xp, a, b: (a + 1) @ b.T, RNG.random((150, 70)), RNG.random((131, 70)))
    on_device(lambda xp, a, b: a @ b, *RNG.random((2, 3, 140, 140), np.float32), rtol=1e-5)


def check_reductions_stay_accurate():
    x = RNG.normal(1e9, 1, (20_011, 3))
    on_device(lambda xp, x: xp.var(x, axis=0), x, rtol=1e-6)
    assert float(tp.mean(tp.asarray(np.full(2**18, 0.1, np.float32)))) == np.float32(0.1)
    x[[77, 9000], 1] = np.nan
    on_device(lambda xp, x: xp.argmin(x, axis=0), x)


def check_scans():
    on_device(lambda xp, x: xp.cumulative_sum(x), RNG.integers(-9, 9, 100_003))
    on_device(lambda xp, x: xp.cumulative_sum(x, axis=1), RNG.random((5, 1001, 7)))
    on_device(lambda xp, x: xp.cumulative_prod(x, axis=0), RNG.uniform(0.9, 1.1, (70, 5001)))


def check_gathers_and_writes():
    x, rows = RNG.random((3001, 5)), RNG.integers(-3001, 3001, 4000)
    on_device(lambda xp, x, rows: x[rows] * 2, x, rows)
    raises(IndexError, "3001", lambda: tp.asarray(x)[tp.abs(tp.asarray(rows)) * 0 + 3001])
    written, values = tp.asarray(x), RNG.random((4000, 5))
    for array in (x, written):
        array[rows] = values
        array[1:-1, 1:4] = array[2:, :3] + array[:-2, 2:]
        array[7, 2] = 5
    same(written * 2, x * 2)


def check_sparse_rows():
    dense = RNG.random((700, 300)) * (RNG.random((700, 300)) < 0.05)
    dense[5], dense[6:9] = 1, 0
    A, v, M = tp.sparse.from_dense(dense), RNG.random(300), RNG.random((700, 3))
    for result, expected in (
        (A @ v, dense @ v),
        (A.T @ M, dense.T @ M),
        (tp.max(A, axis=0), dense.max(axis=0)),
    ):
        assert " on cpu" not in tp.explain(result)
        same(result, expected, 1e-12)


def jacobi(A, B, steps):
    for _ in range(steps):
        B[1:-1, 1:-1] = 0.2 * (A[1:-1, 1:-1] + A[1:-1, :-2] + A[1:-1, 2:] + A[2:, 1:-1] + A[:-2, 1:-1])
        A[1:-1, 1:-1] = 0.2 * (B[1:-1, 1:-1] + B[1:-1, :-2] + B[1:-1, 2:] + B[2:, 1:-1] + B[:-2, 1:-1])


def pick(y, x, index):
    for i in range(len(y)):
        y[i] += x[index[i]] if index[i] != 3 else -1.0


def check_loops():
    start = RNG.random((2, 67, 131))
    expected = start.copy()
    jacobi(*expected, 40)
    for make in (np.copy, tp.asarray):
        A, B = map(make, start)
        tp.jit(jacobi)(A, B, 40)
        assert bits(A) == bits(expected[0]) and bits(B) == bits(expected[1])
    x, index = RNG.random(50), RNG.integers(-50, 50, 5000)
    y = np.zeros(5000)
    tp.jit(pick)(y, x, index)
    assert (y == np.where(index == 3, -1, x[index])).all()
    index[4321] = 50
    raises(IndexError, "50", lambda: tp.jit(pick)(y, x, index))


def check_factorisations():
    M = RNG.random((260, 260))
    A, B = M @ M.T + 260 * np.eye(260), RNG.random((260, 2))
    same(tp.linalg.cholesky(tp.asarray(A)), np.linalg.cholesky(A), 1e-10, 1e-12)
    same(tp.linalg.solve(tp.asarray(M), tp.asarray(B)), np.linalg.solve(M, B), 1e-7)
    M[:, 9] = M[:, 3] + M[:, 4]
    raises(np.linalg.LinAlgError, "singular", lambda: tp.linalg.solve(tp.asarray(M), tp.asarray(B)).compute())
    raises(np.linalg.LinAlgError, "definite", lambda: tp.linalg.cholesky(tp.asarray(-A)).compute())


def check_what_stays_on_the_cpu():
    x = RNG.random(9000)
    result = tp.sort(tp.asarray(x) * 2) * 2
    assert "call sort on cpu" in tp.explain(result) and "since only the CPU has `sort`" in tp.explain(result)
    same(result, np.sort(x) * 4)
    borrowed = tp.asarray(x, copy=False)
    same(borrowed * 2, x * 2)
    x += 1
    same(borrowed * 2, x * 2)


def smooth(x):
    for _ in range(40):
        y = x[1:] + x[:-1]
        x[1:] = y / 2
    return y


def check_homes():
    name, x = tp.config().device, RNG.random(9000)
    with tp.config(device="cpu"):
        there = tp.asarray(x, device=name)
        result = there * 2
        assert (there.device, result.device, tp.asarray(x).device) == (name, name, "cpu")
        assert f"on {name}" in tp.explain(result)
        assert result.compute().device == name
        same(result, x * 2)
        for made in (tp.zeros_like(there), tp.fft.rfft(there), tp.jit(smooth)(tp.copy(there))):
            assert made.device == name
    back = result.to_device("cpu")
    assert back.device == "cpu" and "on cpu" in tp.explain(back * 2)
    same(back, x * 2)


def check_files_stream():
    x = RNG.random((3000, 50))
    os.environ["TEMPE_PIECE"] = "128K"
    try:
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/x.npy", x)
            X = tp.read(f"{folder}/x.npy")
            result = X - tp.mean(X, axis=0)
            assert "pass 2 of" in tp.explain(result) and f"on {tp.config().device}" in tp.explain(result)
            tp.write(result, f"{folder}/y.npy")
            np.testing.assert_allclose(np.load(f"{folder}/y.npy"), x - x.mean(axis=0), atol=1e-12)
    finally:
        del os.environ["TEMPE_PIECE"]


def check_threads():
    x, results = RNG.random(9000), {}

    def work(seed):
        y = tp.asarray(x + seed)
        for _ in range(5):
            y = (y * 2).compute()
        results[seed] = np.asarray(y)

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all((results[seed] == (x + seed) * 32).all() for seed in range(4))


CHECKS = {
    name.removeprefix("check_"): value for name, value in dict(globals()).items() if name.startswith("check_")
}


def main(device, *names):
    tp.config(device=device)
    failures = 0
    for name in names or CHECKS:
        try:
            with np.errstate(all="ignore"):
                CHECKS[name]()
            print(f"{name}: passed", flush=True)
        except Exception:
            failures += 1
            print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
