"""Sparse matrices against SciPy: conversions, its rule for zeros, large shapes and the optimiser."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from support import DTYPES, bits, extra_memory, same

import tempe as tp

HUGE = 2_000_000


def random(m, n, count, seed=0, skew=1, dtype=float):
    rng = np.random.default_rng(seed)
    places = tuple((side * rng.random(count) ** skew).astype(int) for side in (m, n))
    return sp.csr_array((rng.integers(1, 9, count).astype(dtype), places), (m, n))


def same_entries(actual, expected):
    """The very entries that SciPy stores."""
    assert actual.is_sparse
    actual, expected = actual.to_scipy(), sp.csr_array(expected, copy=True)
    expected.sum_duplicates()
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_format_of_scipy(kind, form):
    matrix = kind(random(12, 8, 30)).asformat(form)
    x = tp.asarray(matrix)
    assert x.is_sparse
    same(x, matrix.toarray())
    same(tp.ones((3, 12)) @ matrix, np.ones((3, 12)) @ matrix.toarray())
    same(tp.sum(matrix, axis=0), matrix.toarray().sum(axis=0))


@pytest.mark.parametrize("dtype", [*DTYPES, "complex64", "complex128"])
def test_every_type(dtype):
    a = random(70, 60, 400).astype(dtype)
    if a.dtype.kind == "c":
        a = (a + 1j * random(70, 60, 400, 1)).astype(dtype)
    x, v = tp.asarray(a), (np.arange(60) % 3).astype(dtype)
    same_entries(x, a)
    same_entries(x + x, a + a)
    same_entries(x * x[::-1], a * a[::-1])
    same_entries(x @ x.T, a @ a.T)
    same_entries(x.T @ x, a.T @ a)
    same_entries(pickle.loads(pickle.dumps(x.T)), a.T)
    same(x @ v, a @ v)
    same(x.sum(axis=0), a.toarray().sum(axis=0))


@pytest.mark.parametrize("count", [20, 300_000])
def test_unsorted_and_repeated_indices_add_up(count):
    rng = np.random.default_rng(1)
    m, n = count // 10, count // 4
    rows, columns, values = (
        rng.integers(m, size=count),
        rng.integers(n // 4 + 1, size=count),
        rng.integers(-3, 4, count),
    )
    coo = sp.coo_array((values, (rows, columns)), (m, n))
    same_entries(tp.asarray(coo), coo)
    csr = sp.csr_array((values, columns, np.arange(m + 1) * 10), (m, n))
    same_entries(tp.asarray(csr), csr)
    same_entries(tp.asarray(csr.T), csr.T)
    np.testing.assert_array_equal(csr.indices, columns)


def test_the_value_is_fixed_on_the_way_in_and_copied_on_the_way_out():
    a = random(9, 9, 20)
    x, expected = tp.asarray(a), a.toarray()
    a.data[:], a.indices[:] = -1, 0
    x.to_scipy().data[:] = -1
    same(x, expected)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda s: s.from_coo([0, 3], [0, 1], 1, (3, 3)), IndexError, "row index 3 of entry 1 .* 3x3"),
        (lambda s: s.from_coo([0, 1], [0, -1]), IndexError, "column index -1 of entry 1"),
        (lambda s: s.from_coo([0], [2**40], 1, (3, 3)), IndexError, f"column index {2**40}"),
        (lambda s: s.from_coo([0.5], [0]), TypeError, "row indices .* integers"),
        (lambda s: s.from_coo([0, 1], [0]), ValueError, "2 row indices but 1 column"),
        (lambda s: s.from_coo([0, 1], [0, 1], [1, 2, 3]), ValueError, "2 entries need as many values"),
        (lambda s: s.from_csr([0, 2, 1, 2], [0, 1], 1, (3, 3)), IndexError, "offset 2 is 1 after 2"),
        (lambda s: s.from_csr([0, 1, 5], [0, 1], 1, (2, 3)), IndexError, "from 0 to 5"),
        (lambda s: s.from_csr([0, 1], [0], 1, (2, 3)), ValueError, "2 rows need 3 offsets"),
        (lambda s: s.from_dense([1, 2]), ValueError, "two axes"),
        (
            lambda s: s.from_edges({"source": [0.0, np.nan], "target": [1, 1]}),
            TypeError,
            "'source' must hold",
        ),
        (lambda s: s.random((3, 3), 1.5), ValueError, "density"),
        (lambda s: tp.asarray(sp.csr_array(([1], [7], [0, 1]), (1, 3))), IndexError, "column index 7"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make(tp.sparse)


@pytest.mark.parametrize("side", [6, 300])
def test_an_unstored_zero_times_anything_is_zero(side):
    a = random(side, side, side * 2)
    a.data[0] = 0  # A stored zero is a number like any other.
    d = np.random.default_rng(2).choice([np.nan, np.inf, -np.inf, 0, 1, 2], (side, side))
    x = tp.asarray(a)
    with np.errstate(all="ignore"):
        for f in (lambda s: s * d, lambda s: s * d[0], lambda s: s * np.inf, lambda s: (s > 4) * d):
            same(f(x), f(a).toarray())
        for f in (lambda s: s @ d, lambda s: d @ s, lambda s: s.T @ d[0], lambda s: (s > 4) @ d[1]):
            same(f(x), f(a))
        same(x / 0.0, np.where(a.toarray() != 0, np.inf, np.asarray(x * np.inf)))
        same(x / x, a.toarray() / a.toarray())
        same(tp.sparse.to_dense(x) * d, a.toarray() * d)


def test_a_product_that_is_not_formed_keeps_infinities():
    a, b = sp.csr_array([[2.0, -1.0]]), sp.csr_array([[1.0, 0.0], [1.0, 0.0]])
    v = np.array([np.inf, 1.0])
    same((tp.asarray(a) @ b) @ v, (a @ b) @ v)


def test_reductions_see_nan_and_the_unstored_zeros():
    d = np.array([[0, np.nan, 1], [-1, -2, -3], [0, 0, 0], [-1, 0, -1], [np.inf, 0, 2]])
    for name in (
        "sum",
        "prod",
        "max",
        "min",
        "argmax",
        "argmin",
        "mean",
        "std",
        "nansum",
        "nanmax",
        "nanvar",
    ):
        for axis in (None, 0, 1):
            with np.errstate(all="ignore"):
                expected = getattr(np, name)(d, axis=axis)
            same(getattr(tp, name)(tp.sparse.from_dense(d), axis=axis), expected, 1e-14)


@pytest.mark.parametrize("width", [(), (2,), (19,)])
def test_products_with_operands_and_results_beyond_the_cache(width):
    a = random(90_001, 100_003, 200_000, 3)
    v = np.random.default_rng(5).random((100_003, *width))
    x = tp.asarray(a)
    same(x.T @ (x @ v), a.T @ (a @ v), 1e-12)


@pytest.mark.parametrize("skew", [1, 3])
def test_many_blocks_agree_with_scipy_on_any_number_of_threads(skew):
    a, b = random(40_000, 30_000, 150_000, 3, skew), random(30_000, 40_000, 100_000, 4)
    x, y = tp.asarray(a), tp.asarray(b)
    same_entries(x @ y, a @ b)
    same_entries(x + y.T, a + b.T)
    same_entries(x * x.T.T[::-1], a * a[::-1])
    same_entries((x @ y)[:, :30_000] * x, (a @ b)[:, :30_000] * a)
    same_entries(x[:, :20_000] * (x @ y[:, :20_000]), a[:, :20_000] * (a @ b[:, :20_000]))
    same_entries(y @ y.T @ y, b @ b.T @ b)
    same_entries(x[:, :50].T @ x[:, :70], a[:, :50].T @ a[:, :70])
    same_entries(x[100:30_000:3, 20_000:5:-2], a[100:30_000:3, 20_000:5:-2])
    same_entries(tp.concat([x, y.T], axis=1), sp.hstack([a, b.T]))
    same_entries(tp.triu(x, 2), sp.triu(a, 2))
    v = np.random.default_rng(5).random((30_000, 3))
    results = []
    for threads in (1, 3):
        with tp.config(num_threads=threads):
            results.append(bits(x.T @ (x @ v)))
    assert results[0] == results[1]
    same(x.T @ (x @ v), a.T @ (a @ v), 1e-12)


@pytest.fixture(scope="module")
def huge():
    """The square of it has a dense row and column, and so 10^10 entries."""
    a = random(HUGE, HUGE, 200_000, 6)
    hub = sp.csr_array((np.ones(100_000), (np.arange(100_000) * 7, np.zeros(100_000, int))), a.shape)
    return a + hub + hub.T


def test_formulas_take_memory_in_proportion_to_the_entries(huge):
    a, x = huge, tp.asarray(huge)
    c, u = np.arange(1.0, HUGE + 1), np.random.default_rng(7).integers(3, size=(HUGE, 2)).astype(float)
    labels, factors = tp.asarray(c), tp.asarray(u)
    coo = a.tocoo()
    corner = (a[[0]] @ a[:, [0]])[0, 0] * a[0, 0]
    cases = [
        (lambda: tp.max(x * labels[None, :], axis=1), (a * c).max(axis=1).toarray()),
        (
            lambda: tp.sum((x != 0) * (x - factors @ factors.T) ** 2),
            np.sum((coo.data - np.sum(u[coo.row] * u[coo.col], axis=1)) ** 2),
        ),
        (lambda: (x @ x) @ labels, a @ (a @ c)),
        (lambda: tp.sum(x @ x), a.sum(axis=0) @ a.sum(axis=1)),
        (lambda: tp.trace(x @ x), (a * a.T).sum()),
        (lambda: (x * (x @ x))[0, 0], corner),
        (lambda: (x @ x)[7].sum(), (a[[7]] @ a).sum()),
        (lambda: tp.sum(tp.exp(x * 0) - 1 + x), a.sum()),
        (lambda: tp.sum(x == 0), HUGE**2 - a.nnz),
        (lambda: (tp.eye(HUGE) - 2 * x) @ labels, c - 2 * (a @ c)),
        (lambda: (tp.diag(labels) @ x).sum(axis=1), c * a.sum(axis=1)),
        (lambda: x[x > 7].sum(), a.data[a.data > 7].sum()),
        (lambda: tp.linalg.norm(x), np.linalg.norm(a.data)),
        (lambda: tp.vdot(x, x), a.data @ a.data),
        (lambda: tp.tensordot(x, x, ((0, 1), (1, 0))), (a * a.T).sum()),
        (lambda: tp.nanvar(x, axis=0)[1:], ((a * a).mean(axis=0) - a.mean(axis=0) ** 2)[1:]),
        (lambda: tp.flatnonzero(x), coo.row.astype(np.int64) * HUGE + coo.col),
        (lambda: x.reshape(-1, 1).sum(), a.sum()),
        (lambda: tp.tile(x, (1, 2)).sum(axis=1), 2 * a.sum(axis=1)),
        (lambda: tp.repeat(x, 2, axis=1).sum(axis=1), 2 * a.sum(axis=1)),
        (lambda: tp.kron(x, tp.sparse.eye(2)).trace(), 2 * a.trace()),
    ]
    for formula, expected in cases:
        result, memory = extra_memory(lambda formula=formula: formula().compute())
        same(result, expected, 1e-12)
        assert memory < 300e6


@pytest.mark.parametrize(
    ("formula", "operation"),
    [
        (lambda x: np.asarray(x), "a conversion"),
        (lambda x: np.asarray(tp.exp(x) * 2), "`exp`"),
        (lambda x: (x + 1).to_scipy(), "`add`"),
        (lambda x: (x - tp.arange(HUGE)).compute(), "`sub`"),
        (lambda x: float(tp.sum(tp.maximum(x, tp.arange(HUGE)))), "`max`"),
        (lambda x: tp.cumsum(x, axis=1).compute(), "`cumsum`"),
        (lambda x: tp.sort(x).compute(), "`sort`"),
        (lambda x: tp.linalg.solve(x, tp.ones(HUGE)).compute(), "`solve`"),
        (lambda x: (x @ x).compute(), "matrix product"),
    ],
)
def test_a_dense_result_that_cannot_fit_is_refused(huge, formula, operation):
    x = tp.asarray(huge)
    with tp.config(memory="8G"):
        tp.reset_peak_memory()
        with pytest.raises(MemoryError, match=operation):
            formula(x)
    assert tp.memory_use().peak - tp.memory_use().current < 200e6


@pytest.mark.parametrize(
    ("formula", "operation"),
    [
        (lambda x: tp.linalg.solve(x, tp.ones(len(x))).sum(), "`solve`"),
        (lambda x: tp.linalg.cholesky(x)[0], "`cholesky`"),
    ],
)
def test_a_dense_operand_that_cannot_fit_is_refused(formula, operation):
    with tp.config(memory="1G"), pytest.raises(MemoryError, match=operation):
        formula(tp.sparse.eye(100_000)).compute()


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32, complex])
@pytest.mark.parametrize("shape", [(6, 9), (0, 3)])
def test_copies_of_a_matrix_stay_sparse(dtype, shape):
    rng = np.random.default_rng(0)
    cells = (rng.integers(1, 5, shape) * (rng.random(shape) < 0.3)).astype(dtype)
    cells = cells * (1 + 2j) if dtype is complex else cells
    for formula in [
        lambda xp, x: xp.kron(x, x.T),
        lambda xp, x: xp.kron(np.array([1, 0, 2], np.int16), x),
        lambda xp, x: xp.kron(x, np.float32(2)),
        lambda xp, x: xp.tile(x, (2, 3)),
        lambda xp, x: xp.tile(x, 0),
        lambda xp, x: xp.repeat(x, 3, axis=0),
        lambda xp, x: xp.repeat(x, 2, axis=-1),
        lambda xp, x: x.reshape(-1, 1),
        lambda xp, x: xp.vdot(x, cells.ravel()),
        lambda xp, x: xp.tensordot(cells, x),
    ]:
        result = formula(tp, tp.asarray(sp.csr_array(cells)))
        assert result.is_sparse or result.size <= 1
        same(result, formula(np, cells))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_variance_without_nan_counts_the_unstored_zeros(axis):
    cells = np.array([[0, np.nan, 2, 0], [0, 0, 5, np.nan], [0, 3, 7, 1]])
    same(tp.nanvar(sp.csr_array(cells), axis, ddof=1), np.nanvar(cells, axis, ddof=1), 1e-14)


def test_a_wide_contingency_table_takes_memory_in_proportion_to_the_pairs(tmp_path):
    (tmp_path / "a.daphne").write_text("def f(i, j, v) { return ctable(i, j, 2.0, 200000, 300000) @ v; }")
    i, j = np.random.default_rng(0).integers(1000, size=(2, 5000)) * 250
    v = np.arange(300_000.0)
    result, memory = extra_memory(lambda: tp.load(tmp_path / "a.daphne").f(i, j, v).compute())
    same(result[:, 0], (sp.csr_array((np.full(5000, 2.0), (i, j)), (250_000, 300_000)) @ v)[:200_000])
    assert memory < 50e6


def test_products_with_dense_matrices_are_regrouped():
    n, rng = 200_000, np.random.default_rng(9)
    a, u, v = random(n, 5, 1000), rng.integers(3, size=(5, n)).astype(float), rng.integers(3, size=n)
    b = random(n, n, 1000)
    x, y, w = tp.asarray(a), tp.asarray(b), tp.asarray(u)
    for formula, expected in [
        (lambda: x @ w @ v, a @ (u @ v)),
        (lambda: v @ (x @ w), (v @ a) @ u),
        (lambda: w.T @ x.T @ v, u.T @ (a.T @ v)),
        (lambda: y @ (w.T @ w) @ v, b @ (u.T @ (u @ v))),
        (lambda: tp.sum(x @ w, axis=0), a.sum(axis=0) @ u),
        (lambda: tp.sum(w.T @ x.T), a.sum(axis=0) @ u.sum(axis=1)),
        (lambda: tp.diagonal(x @ w, 1), (a[:-1] * u.T[1:]).sum(axis=1)),
        (lambda: (x @ w)[:2000, -3:], a[:2000] @ u[:, -3:]),
    ]:
        result, memory = extra_memory(lambda formula=formula: formula().compute())
        same(result, expected)
        assert memory < 100e6


def test_regrouping_keeps_infinities():
    a = sp.csr_array(np.eye(300)[:, :1])
    u, v = np.tile([[2.0, -1.0]], 150), np.ones(300)
    a.data[0] = np.inf
    same(tp.asarray(a) @ u @ v, np.where(np.arange(300) == 0, np.nan, 0))
    same(tp.sum(tp.asarray(a) @ u), np.nan)


def test_columns_beyond_32_bits():
    a = sp.csr_array(([1.0, 2, 3], ([0, 0, 1], [5, 2**33, 2**33])), (2, 2**34))
    x = tp.asarray(a)
    same_entries(x + x[::-1], a + a[[1, 0]])
    same(x[:, 2**33 - 1 : 2**33 + 1], np.array([[0, 2.0], [0, 3]]))
    same(x.argmax(axis=1), np.array([2**33, 2**33]))
    same_entries(tp.sparse.eye(2) @ x, a)


def test_a_long_loop_keeps_no_history():
    a = random(100_000, 100_000, 3000)
    x, u, expected = tp.asarray(a), tp.ones((100_000, 2)), np.ones((100_000, 2))
    ones, coo = tp.ones((100_000, 2)) * tp.arange(2.0), a.tocoo()
    for _ in range(120):
        u = u - 0.01 * ((x != 0) * (u @ ones.T - x)) @ ones
        errors = sp.coo_array((expected[coo.row, 1] - coo.data, (coo.row, coo.col)), a.shape)
        expected[:, 1] -= 0.01 * errors.sum(axis=1)
    same(u, expected, 1e-12)
    for _ in range(3000):
        x = (x * 1.0).T
    same_entries(x, a)


def test_writes_keep_a_matrix_sparse():
    a = sp.lil_array(random(HUGE // 100, HUGE, 50))
    x = tp.asarray(a)
    for target in (a, x):
        target[3, 4] = 5
        target[[1, 2, 1], [7, 8, 7]] = [1, 2, 3]
        target[5:7, 10:12] = [[1, 0], [0, 2]]
        target[2, 8] = 0
    x[x > 7] = 0
    a = a.tocsr()
    same_entries(x, a - a * (a > 7))


def test_making_matrices():
    edges = {"source": [0, 2, 0, 1], "target": [1, 0, 1, 1], "w": [1.0, 2, 3, 4]}
    same(tp.sparse.from_edges(edges), np.array([[0, 1.0, 0], [0, 1, 0], [1, 0, 0]]))
    same(
        tp.sparse.from_edges(edges, weight="w", symmetric=True), np.array([[0, 4.0, 2], [4, 4, 0], [2, 0, 0]])
    )
    same(tp.sparse.diag([1, 2], -1), np.diag([1, 2], -1))
    same_entries(tp.sparse.eye(3), sp.eye_array(3))
    for density in (0, 0.001, 0.2, 0.7, 1):
        x = tp.sparse.random((300, 200), density, seed=1)
        assert x.nnz == round(60_000 * density) == np.count_nonzero(np.asarray(x))
        same(x, np.asarray(tp.sparse.random((300, 200), density, seed=1)))
    counts = np.asarray((tp.sparse.random((4, 100_000), 0.1, seed=2) != 0).sum(axis=1))
    assert np.all(abs(counts - 10_000) < 500)


def test_printing_shows_the_corners_alone(huge):
    assert repr(tp.sparse.eye(2)) == "Array([[1., 0.],\n       [0., 1.]], sparse=True)"
    assert repr(tp.asarray(huge)).endswith(f"shape=({HUGE}, {HUGE}), sparse=True)")


def test_threads_share_a_matrix():
    a = random(3000, 3000, 20_000)
    x = tp.asarray(a)
    square = x @ x
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: square + x.T, range(8)):
            same_entries(result, a @ a + a.T)


def test_explain_lists_the_sparse_rules():
    x, u = tp.asarray(random(3000, 3000, 20_000)), tp.asarray(np.arange(6000.0).reshape(3000, 2))
    for formula, rule in [
        (tp.max(x * u[:, 0], axis=1), "dense operand read only at the stored entries"),
        (tp.sum(x, axis=0), "sparse reduction over the stored entries"),
        (x @ u, "sparse product over the stored entries"),
        ((x @ x) @ u, "sparse product applied factor by factor"),
        (x * (u @ u.T), "dense product computed only under a mask"),
        (tp.sum(x * (x @ x)), "sparse product computed only under a mask"),
        (tp.eye(3000) @ u, "sparse product over the stored entries"),
    ]:
        assert rule in tp.explain(formula).splitlines()[0]


@pytest.mark.parametrize("special", [1.0, np.nan, np.inf])
def test_a_form_that_the_optimiser_picks_changes_nothing(special):
    n, rng = 600, np.random.default_rng(8)
    v, d = rng.integers(-3, 4, n).astype(float), rng.integers(-3, 4, (n, 3)).astype(float)
    v[5] = d[7, 1] = special
    s = random(n, n, 900)
    s.data[3] = special
    for formula in [
        "xp.eye(n) @ d",
        "v @ xp.eye(n, k=2)",
        "xp.diag(v) @ d",
        "(xp.eye(n) * v).sum(axis=1)",
        "(xp.eye(n) / v[:, None]).sum(axis=0)",
        "(2 * xp.eye(n) + xp.diag(v[1:], 1)).max(axis=0)",
        "(xp.eye(n) + 1).T @ d",
        "xp.diag(v).T @ xp.eye(n)",
        "xp.concat([xp.eye(n), d], axis=1).T @ xp.concat([xp.eye(n), d], axis=1)",
        "xp.eye(n)[::-1, 3:][xp.arange(n) // 2].argmax(axis=1)",
        "(xp.eye(n) + s).sum(axis=0)",
        "1 / -xp.eye(n)",
    ]:
        with np.errstate(all="ignore"):
            expected = eval(formula, {"xp": np, "n": n, "v": v, "d": d, "s": s.toarray()})
        result = eval(formula, {"xp": tp, "n": n, "v": tp.asarray(v), "d": tp.asarray(d), "s": tp.asarray(s)})
        assert not result.is_sparse
        same(result, expected, 1e-14)


def test_a_one_hot_matrix_is_never_dense():
    n, width, rng = 300_000, 30_000, np.random.default_rng(10)
    codes, age = rng.permutation(n) % width, rng.integers(90, size=(n, 1)).astype(float)
    a = sp.hstack([sp.csr_array((np.ones(n), (np.arange(n), codes))), age], format="csr")

    def products():
        x = tp.concat([tp.one_hot(codes), age], axis=1).compute()
        assert not x.is_sparse
        return tp.compute(x.T @ age, x.sum(axis=0), (x.T @ (x * age)).diagonal(), x[:5] @ tp.ones(width + 1))

    results, memory = extra_memory(products)
    expected = a.T @ age, a.sum(axis=0), (a.T @ (a * age)).diagonal(), a[:5].sum(axis=1)
    for result, theirs in zip(results, expected, strict=True):
        same(result, theirs)
    assert memory < 100e6
