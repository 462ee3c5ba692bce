"""Gradients against finite differences and closed forms."""

import collections
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import tempe as tp

RNG = np.random.default_rng(0)


def check(function, *arguments, tolerance=1e-6):
    """Compares the slope of a random sum of the result, along a random direction for each argument."""
    rng = np.random.default_rng(1)
    weights = rng.normal(size=function(*map(tp.asarray, arguments)).shape)

    def total(*values):
        return tp.sum(function(*map(tp.asarray, values)) * weights)

    gradients = tp.grad(total, tuple(range(len(arguments))))(*arguments)
    for i, (x, gradient) in enumerate(zip(arguments, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
        direction, h = rng.normal(size=x.shape), 1e-6
        ahead, behind = (
            float(total(*arguments[:i], x + step * direction, *arguments[i + 1 :])) for step in (h, -h)
        )
        terms = np.asarray(gradient) * direction
        assert terms.sum() == pytest.approx(
            (ahead - behind) / (2 * h), abs=tolerance * (1 + np.linalg.norm(terms))
        )


UNARY = """negative abs sign floor round sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan
    sinh cosh tanh asinh atanh square reciprocal"""
ANALYTIC = "sqrt exp log log1p log10 sin tan asin acos atan tanh asinh acosh atanh reciprocal"
BINARY = """add subtract multiply divide floor_divide remainder fmod pow minimum maximum atan2 hypot
    copysign logaddexp"""


@pytest.mark.parametrize("name", UNARY.split())
def test_a_function_of_one_number(name):
    check(getattr(tp, name), RNG.uniform(0.1, 0.9, 7))


@pytest.mark.parametrize("name", ANALYTIC.split())
def test_a_complex_function_on_and_off_the_real_axis(name):
    def function(x, y):
        z = getattr(tp, name)(x + 1j * y + 2 * (name == "acosh"))
        return tp.stack([z.real, z.imag, tp.imag((z + 3) ** z)])

    check(function, RNG.uniform(0.1, 0.9, 4), np.array([0, 0, 0.3, -0.4]))


def test_other_domains():
    check(lambda x: tp.acosh(x + 2) + tp.abs(-x) + tp.nextafter(x, 5.0) + (-x) ** 3, RNG.random(7))


@pytest.mark.parametrize("name", BINARY.split())
def test_a_function_of_two_numbers_that_broadcast(name):
    signs = 1 if name == "pow" else np.array([1, -1, 1, -1, 1])
    check(
        getattr(tp, name),
        RNG.uniform(0.5, 4, (4, 5)) * signs,
        RNG.uniform(0.5, 2, (4, 1)) * [[1], [-1], [1], [1]],
    )


def assigned(x, key, value):
    x = x * 1.5
    x[key] = value
    return x


def through_a_view(x):
    y = x.copy()
    row = y[1]
    row *= y[0]
    y.T[2] += y[:, 0]
    return y


def recurrence(x):
    y = x[0].copy()
    for i in range(1, 5):
        y[i] = tp.sin(y[i - 1]) * y[i]
    return y


def windows(x, *arguments):
    return tp.sliding_window_view(x, *arguments)


def spd(x):
    return x.T @ x / len(x) + tp.eye(x.shape[1])


def square(x):
    return x[:6, :6] + 3 * tp.eye(6)


MATRIX_FUNCTIONS = {
    "sums": lambda x: x.sum(axis=0) + x.mean(axis=1, keepdims=True) + x.sum(),
    "extremes": lambda x: x.max(axis=0) * x.min(),
    "variance": lambda x: (x - x.mean(axis=0)) / x.std(axis=0) + x.var(ddof=1),
    "product": lambda x: tp.prod(1 + x / 10, axis=0),
    "softmax": lambda x: tp.exp(x) / tp.exp(x).sum(axis=1, keepdims=True),
    "where": lambda x: tp.where(x > 0, x**2, tp.clip(x, -0.5, 1)),
    "missing": lambda x: tp.nanmean(tp.where(x > 1, np.nan, x), axis=0),
    "products": lambda x: x.T @ tp.tanh(x @ x[0])[:, None] + x[:6].T @ x[:6],
    "einsum": lambda x: tp.einsum("ij,ik,j->k", x, x, x[0]),
    "batches": lambda x: x.reshape(2, -1, x.shape[1]) @ x[:2, :, None],
    "transpose": lambda x: (x.T.T * x).T.reshape(-1),
    "slices": lambda x: x[1:, ::-1] * x[:-1] + x[-1, 2],
    "steps": lambda x: x[1::3, -2::-2],
    "diagonal": lambda x: tp.diag(tp.diagonal(x, 1)) + tp.trace(x),
    "windows": lambda x: windows(x, (3, 2))[::2, ::-1],
    "long windows": lambda x: windows(x.reshape(-1), 20)[:40],
    "joins": lambda x: tp.concat([x, tp.ones((2, x.shape[1])), tp.roll(x, 2, axis=1)]),
    "copies": lambda x: tp.tile(tp.repeat(tp.pad(x, 2, mode="reflect"), 2, axis=0), 2),
    "rows": lambda x: x[[0, 3, 3, -1]],
    "columns": lambda x: x[:, [0, 3, 3, -1] * 10],
    "elements": lambda x: x[[0, 3, 3], [1, 2, 2]],
    "mask": lambda x: x[np.indices(x.shape).sum(axis=0) % 3 == 0],
    "update": lambda x: assigned(x, np.s_[1:4, ::-2], x[0, ::2] ** 2),
    "update of a constant": lambda x: assigned(tp.ones(x.shape), 2, x[1]),
    "scatter": lambda x: assigned(x, [0, 2, 2, 5], x[:4] ** 2),
    "masked assignment": lambda x: assigned(x, x > 0, x.mean()),
    "views that are written to": through_a_view,
    "recurrence": recurrence,
    "sort": lambda x: tp.sort(x, axis=0) + tp.sort(x, descending=True),
    "quantiles": lambda x: tp.median(x, axis=0) + tp.quantile(x, 0.3),
    "cumsum": lambda x: tp.cumsum(x, axis=0),
    "cumprod": lambda x: tp.cumprod(tp.where(tp.arange(x.shape[1]) == 2, x - tp.round(x), x)[:9], axis=1),
    "bincount": lambda x: tp.bincount(np.arange(x.size) % 5, weights=x.reshape(-1)),
    "interp": lambda x: tp.interp(x, np.linspace(-5, 5, 6), x[0, :6]) + tp.polyval(x[1, :3], x),
    "gradient": lambda x: tp.gradient(x[0, :6], tp.cumsum(tp.exp(x[1, :6]))),
    "covariance": lambda x: tp.corrcoef(x.T) + tp.linalg.norm(x),
    "solve": lambda x: tp.linalg.solve(square(x), x[:6, :2]),
    "inv": lambda x: tp.linalg.inv(square(x)),
    "det": lambda x: tp.linalg.det(square(x) / 3) + tp.linalg.slogdet(spd(x))[1],
    "cholesky": lambda x: tp.linalg.cholesky(spd(x) + tp.tril(x[: x.shape[1]]) / 50),
    "eigh": lambda x: (
        tp.linalg.eigh(x[:6, :6])[1] ** 2 + tp.linalg.eigvalsh(x[:6, :6]) + tp.linalg.eigh(spd(x))[0][0]
    ),
    "singular values": lambda x: tp.linalg.svdvals(x) + tp.linalg.svd(x[:6])[1][0],
    "complex numbers": lambda x: tp.abs(tp.exp(1j * x).T[::2] + (x.T[::2] + 2j) ** 2),
    "fft": lambda x: tp.fft.ifft(tp.fft.fft(x) ** 2, axis=0).imag,
    "real fft": lambda x: tp.fft.irfft(tp.fft.rfft(x) ** 2)[:, :5] + tp.fft.irfft(tp.fft.rfft(x, 5) * 1j, 5),
    "lists of numbers": lambda x: tp.asarray([[x[0, 0], 1], [2.0, x[1, 1]]]) @ tp.asarray([x[0], x[1] ** 2]),
    "noise": lambda x: tp.random.default_rng(0).normal(x, tp.exp(x)),
    "numpy's names": lambda x: np.sum(np.exp(x), axis=0),
}


@pytest.mark.parametrize("name", MATRIX_FUNCTIONS)
@pytest.mark.parametrize("shape", [(8, 6), (300, 20)], ids=["at once", "recorded"])
def test_a_function_of_a_matrix(name, shape):
    check(MATRIX_FUNCTIONS[name], np.random.default_rng(2).normal(size=shape), tolerance=1e-5)


def test_unfused_gradients_agree():
    x = RNG.normal(size=(300, 20))
    gradient = tp.grad(lambda x: (MATRIX_FUNCTIONS["variance"](through_a_view(x)) ** 3).sum())
    with tp.config(fuse=False):
        expected = np.array(gradient(x))
    np.testing.assert_allclose(gradient(x), expected, atol=1e-9)


def test_the_backward_pass_fuses():
    x, y, w = RNG.normal(size=(20000, 16)), RNG.random(20000), RNG.normal(size=16)

    def loss(w):
        scores = x @ w
        return tp.sum(tp.logaddexp(0, scores) - y * scores)

    gradient = tp.grad(loss)(w)
    assert "pipeline 2" not in tp.explain(gradient)
    np.testing.assert_allclose(gradient, x.T @ (scipy.special.expit(x @ w) - y))


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: tp.logaddexp(0, x).sum(), [0.0], [0.5]),
        (lambda x: x.max(), [1.0, 3.0, 3.0], [0, 0.5, 0.5]),
        (lambda x: x.max(), [1.0, np.nan], [np.nan, np.nan]),
        (lambda x: x.prod(), [2.0, 0.0, 3.0], [0, 6, 0]),
        (lambda x: tp.cumprod(x).sum(), [2.0, 0.0, 3.0, 0.0], [1, 8, 0, 0]),
        (lambda x: (x ** np.array([0, 1, 2, 3.0])).sum(), [0.0] * 4, [0, 1, 0, 0]),
        (lambda x: (np.array([0.0, 2.0]) ** x).sum(), [2.0, 1.0], [0, 2 * math.log(2)]),
        (lambda x: x[0] ** x[1], [3.0, 2.0], [6, 9 * math.log(3)]),
        (lambda x: tp.linalg.det(x.reshape(2, 2)), [1.0, 2.0, 2.0, 4.0], [4, -2, -2, 1]),
        (lambda x: x[0].astype(np.float32) * x.astype(int)[1], [1.5, 2.5], [2, 0]),
        (lambda x: x[:0].sum() + 1, [1.0], [0]),
        (lambda x: tp.concat([x, tp.ones(2)]).sum(), [], []),
        (lambda x: 2.0, [1.0], [0]),
    ],
)
def test_special_points(function, x, expected):
    np.testing.assert_allclose(tp.grad(function)(np.array(x)), expected, atol=1e-14)


def test_arguments_nest_and_keep_their_types():
    Pair = collections.namedtuple("Pair", "a b")
    weights = {"w": [np.ones(2, np.float32), None], "p": Pair(2.0, tp.ones(3))}

    def loss(scale, weights, shift, *, power):
        total = (weights["w"][0] * scale).sum() * weights["p"].a ** power + shift
        return total, {"twice": 2 * total}

    (value, aux), (of_weights, of_shift) = tp.value_and_grad(loss, (1, -1), has_aux=True)(
        3, weights, 1.0, power=2
    )
    assert (float(value), float(aux["twice"]), float(of_shift)) == (25, 50, 1)
    assert (of_weights["w"][0].tolist(), of_weights["w"][0].dtype) == ([12, 12], np.float32)
    assert (of_weights["w"][1], float(of_weights["p"].a), of_weights["p"].b.tolist()) == (None, 24, [0, 0, 0])


@pytest.mark.parametrize("size", [3, 5000])
def test_one_value_in_several_roles(size):
    x = tp.asarray(RNG.random((size, 2))) + 1
    np.testing.assert_allclose(tp.grad(lambda a, b: (a * b * x).sum())(x, x), np.asarray(x) ** 2)
    np.testing.assert_allclose(tp.grad(lambda a: (tp.stop_gradient(a).T.T * a).sum())(x), x)


def test_the_function_leaves_the_callers_array_alone():
    def double(x):
        x[0] *= 2
        return x.sum()

    x = tp.ones(3).copy()
    assert (tp.grad(double)(x).tolist(), x.tolist()) == ([2, 1, 1], [1, 1, 1])


@pytest.mark.parametrize("size", [3, 5000])
def test_a_function_may_print_compute_and_branch(size, capsys):
    def function(x):
        y = tp.exp(x)
        part = y[1:]
        print(part, repr(y), f"{y[0]:.1f}", int(y[0]), float(tp.stop_gradient(y[0])))
        tp.compute(y)
        while y.max() > 0.5 and y[0]:
            y = y / 2
        return y.sum() + part.sum()

    assert tp.grad(function)(np.zeros(size)).tolist() == [0.5] + [1.5] * (size - 1)
    assert capsys.readouterr().out.endswith("1.0 1 1.0\n")


def test_a_history_longer_than_the_graph_keeps():
    def function(x):
        for _ in range(3000):
            x = x * 1.001
        return x.sum()

    np.testing.assert_allclose(tp.grad(function)(np.ones(3000)), 1.001**3000)


@pytest.mark.parametrize("rounds", [20, 30])
def test_a_constant_gradient_that_takes_many_steps(rounds):
    def loss(x, y):
        for _ in range(rounds):
            x = tp.concat([x[1:], x[:1]])
        return tp.sum(x) + tp.sum(y * y)

    for_x, for_y = tp.grad(loss, (0, 1))(tp.asarray(np.zeros(5000)), tp.asarray(np.arange(3000.0)))
    np.testing.assert_array_equal(for_x, np.ones(5000))
    np.testing.assert_array_equal(for_y, 2 * np.arange(3000.0))


def test_a_loop_over_rows_needs_no_whole_array_for_each():
    x = RNG.normal(size=(400, 500))
    tp.reset_peak_memory()
    before = tp.memory_use().current
    np.testing.assert_allclose(tp.grad(lambda x: sum((row**2).sum() for row in x))(x), 2 * x)
    assert tp.memory_use().peak - before < 12 * x.nbytes


def test_higher_orders():
    assert float(tp.grad(tp.grad(tp.grad(tp.sin)))(1.0)) == pytest.approx(-math.cos(1))
    # The inner derivative must not mistake the outer argument for its own.
    assert float(tp.grad(lambda x: x * tp.grad(lambda y: x + y)(x))(1.0)) == 1
    for name in (
        "variance",
        "slices",
        "scatter",
        "update",
        "rows",
        "product",
        "cholesky",
        "sort",
        "diagonal",
    ):
        inner = tp.grad(lambda x, name=name: (MATRIX_FUNCTIONS[name](x) ** 3).mean())
        check(inner, np.random.default_rng(2).normal(size=(8, 6)))


def test_threads_inside_and_beside():
    with ThreadPoolExecutor(2) as pool:
        assert float(tp.grad(lambda x: sum(pool.map(lambda k: x**k, range(4))))(2.0)) == 17
        slopes = pool.map(tp.grad(lambda x: (x * tp.ones(5000) * x).mean()), np.arange(50.0))
        np.testing.assert_allclose([float(slope) for slope in slopes], 2 * np.arange(50))


def test_sparse_constants():
    pattern = scipy.sparse.random_array((300, 200), density=0.02, rng=0).tocsr()
    s, places = tp.asarray(pattern), pattern.tocoo()
    u, v = RNG.normal(size=(300, 4)), RNG.normal(size=(200, 4))
    check(lambda u, v: (s @ v) * u + (u.T @ s).sum(axis=1), u, v)
    check(lambda u, v: ((s * (u @ v.T) - s) ** 2).sum(axis=0), u, v)
    check(lambda u: (s * u[:, :1] * tp.stop_gradient(s * u.sum() * 0 + s)).T @ u, u)
    check(lambda w: tp.sparse.from_csr(pattern.indptr, pattern.indices, w, s.shape) @ v, pattern.data)
    check(lambda w: tp.sparse.from_coo(places.row // 9, places.col // 9, w, s.shape) @ v, pattern.data)
    check(lambda u: tp.sparse.to_csr(s * u[:, :1])[2], u)
    check(lambda u: tp.sparse.to_dense(tp.kron(s[:9, :9], u[:2])), np.eye(2))
    check(lambda u: tp.sparse.to_dense(tp.kron(s[:30, :30], tp.sparse.from_dense(u))), np.eye(2))
    check(lambda u: tp.sparse.from_dense(u).T @ u + tp.diag(u[:, 0])[:4] @ u, u)


def test_a_sparse_loss_never_turns_dense():
    n = 200_000
    s = tp.sparse.eye(n)
    u = RNG.normal(size=(n, 2))
    with tp.config(memory="200M"):
        gradient = tp.grad(lambda u: ((s * (u @ u.T) - s) ** 2).sum())(u)
        np.testing.assert_allclose(gradient, 4 * u * ((u * u).sum(axis=1, keepdims=True) - 1), atol=1e-10)


def test_a_file_larger_than_the_budget(tmp_path):
    x, w = RNG.normal(size=(300_000, 16)), RNG.normal(size=16)
    np.save(tmp_path / "x.npy", x)
    with tp.config(memory=tp.memory_use().current + (24 << 20)):
        gradient = np.asarray(tp.grad(lambda w: tp.sin(tp.read(tmp_path / "x.npy") @ w).sum())(w))
    np.testing.assert_allclose(gradient, x.T @ np.cos(x @ w))


def test_a_jit_function_with_a_loop():
    @tp.jit
    def smooth(a):
        for _ in range(3):
            a = a + np.sin(a)
        for i in range(1, len(a)):
            a[i] *= a[i - 1]
        return a / np.sum(a * a)

    check(smooth, RNG.normal(size=5))


def test_a_jit_function_may_call_a_gradient():
    def loss(x):
        return (x * x).sum()

    slope = tp.grad(loss)

    @tp.jit
    def descend(x):
        for _ in range(2):
            x = x - slope(x) / 4
        return x - tp.grad(loss)(x) / 4

    assert descend(np.ones(2)).tolist() == [0.125, 0.125]


def test_a_jit_function_of_a_list():
    @tp.jit
    def total(rows):
        found = 0.0
        for i in range(len(rows)):
            found += rows[i][0] ** 2
        return found

    check(lambda x: total([x[0], x[1]]), RNG.normal(size=(2, 3)))


@pytest.mark.parametrize("name", ["x.npy", "x.csv", "x.safetensors"])
def test_a_file_would_lose_the_gradient(tmp_path, name):
    def function(x):
        tp.write({"x": x * x} if name == "x.safetensors" else x * x, tmp_path / name)
        return x.sum()

    with pytest.raises(TypeError, match="cannot differentiate"):
        tp.grad(function)(np.ones((2, 2)))
    assert not any(tmp_path.iterdir())


def test_a_script(tmp_path):
    (tmp_path / "f.daphne").write_text(
        "def f(X) { for (i in 1:3) X = X * X + 0.1; return cumMax(X) + cumMin(X); }"
    )
    check(tp.load(tmp_path / "f.daphne").f, RNG.random((6, 2)))


def test_a_script_that_takes_from_a_list(tmp_path):
    (tmp_path / "f.daphne").write_text("def f(X) { rest, Y = remove(createList(X, X * X), 1); return Y; }")
    check(tp.load(tmp_path / "f.daphne").f, RNG.random((120, 20)))


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: math.exp(x.sum()), "Python number"),
        (lambda x: x * x[0, 0].item(), "a Python number"),
        (lambda x: np.asarray(x), "conversion to NumPy"),
        (lambda x: scipy.special.gammaln(x), "gammaln"),
        (lambda x: np.unwrap(x), "unwrap"),
        (lambda x: tp.linalg.qr(x)[0], "qr"),
        (lambda x: tp.linalg.svd(x)[0], "singular vectors"),
        (lambda x: tp.linalg.lstsq(x, x[0])[0], "lstsq"),
        (lambda x: tp.linalg.inv(x + 1j).real, "`inv` of a complex"),
        (lambda x: tp.unique(x), "unique"),
        (lambda x: tp.histogram(x)[1], "histogram"),
        (lambda x: tp.random.default_rng(0).gamma(x), "gamma"),
        (lambda x: tp.map_blocks(np.exp, x), "map_blocks"),
        (lambda x: tp.frame({"a": x[0]}).to_matrix(), "frame|NumPy"),
    ],
)
def test_what_has_no_gradient_is_named(function, name):
    x = RNG.random((3, 3))
    with pytest.raises(TypeError, match=f"cannot differentiate .*({name})"):
        tp.grad(lambda x: tp.sum(function(x)))(x)
    assert tp.grad(lambda x: tp.sum(function(tp.stop_gradient(x))) + x[0, 0])(x).sum() == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tp.grad(tp.sum)(np.arange(3)), TypeError, "with respect to int64"),
        (lambda: tp.grad(tp.sum)(tp.sparse.eye(3)), TypeError, "sparse"),
        (lambda: tp.grad(tp.exp)(np.ones(3)), ValueError, "one number, not 3"),
        (lambda: tp.grad(tp.argmax)(np.ones(3)), TypeError, "float, not int64"),
        (lambda: tp.grad(tp.exp, 1)(1.0), TypeError, "argnums is 1"),
        (lambda: tp.grad(tp.exp, (0, -1))(1.0), ValueError, "twice"),
        (lambda: tp.grad(tp.exp, has_aux=True)(1.0), TypeError, "a pair"),
        (lambda: tp.grad(lambda x: (x, x))(1.0), TypeError, "has_aux=True"),
    ],
)
def test_a_wrong_call(call, error, message):
    with pytest.raises(error, match=message):
        call()
