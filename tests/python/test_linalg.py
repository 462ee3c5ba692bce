"""Decompositions, norms and products against NumPy, or their definitions where they are not unique."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import agree, bits, run_python, same
from threadpoolctl import threadpool_limits

import tempe as tp

INEXACT = ["float32", "float64", "complex64", "complex128"]
few = settings(max_examples=25, derandomize=True, deadline=None, database=None)

CASES = """
L.det(a); L.det(i[:, :4]); L.det(m); L.det(v); L.det(0 * a); L.det(a[:0, :0]); L.det(z); L.det(t[:0, :, :4])
L.slogdet(-a).sign; L.slogdet(1e200 * a).logabsdet; L.slogdet(z).sign; L.slogdet(0 * a).logabsdet
L.det(xp.diag(xp.asarray([1e300, 1e300, 1e-300, -1e-300]))); L.det(1e200 * a); L.slogdet(0 * z).sign
L.cholesky(a); L.cholesky(xp.triu(a), upper=True); L.cholesky(-a); L.cholesky(m); L.cholesky(a[:0, :0])
L.cholesky(z @ xp.conj(z.T), upper=True); L.inv(z); L.solve(z, v); L.solve(a, z); L.inv(i[:, :4]); L.inv(v)
L.qr(m).Q; L.qr(m.T, mode="complete").R; L.qr(t, mode="r"); L.qr(m, mode="x"); L.qr(v); L.qr(z).R
L.qr(m[:, :0], mode="complete").Q; L.qr(m[:0]).R; L.eigvalsh(z); L.eigvalsh(z, UPLO="U"); L.eigvalsh(m)
L.eigh(a, UPLO="x"); abs(L.eigh(z, "U").eigenvectors); L.eigh(a[:0, :0]).eigenvalues; L.eigvals(m)
L.eigvals(t[..., :4]); L.eig(m[:, :4]).eigenvectors; L.eigvals(a * xp.inf); L.eigvals(a[:0, :0]); L.svd(v)
L.svd(t, compute_uv=False); L.svd(m[:0]).Vh; L.svd(m[:, :0]).U; L.svdvals(m[:0]); L.svdvals(i)
L.svd(a * xp.nan); L.pinv(t); L.pinv(z[1:]); L.pinv(m, rtol=0.5); L.pinv(t, rtol=xp.asarray([0, 0.3, 0.6]))
L.pinv(m[:0]); L.pinv(0 * m); L.pinv(m, 0.5); L.pinv(xp.ones((3, 2)), rtol=None); L.matrix_rank(t)
L.matrix_rank(m.T @ m); L.matrix_rank(m, tol=1.5); L.matrix_rank(t, rtol=0.4); L.matrix_rank(m, 1, rtol=1)
L.matrix_rank(v); L.matrix_rank(0 * m); L.matrix_rank(m[:0]); L.matrix_power(a, 0); L.matrix_power(a, 13)
L.matrix_power(z, -3); L.matrix_power(i[:, :4], 6); L.matrix_power(t[..., :4], 0); L.matrix_power(m, 2)
L.matrix_power(a, 1.5); L.matrix_power(0 * a, -1); L.multi_dot([m, a, m.T, m]); L.multi_dot([v, a, a, v])
L.multi_dot([v, a, m.T]); L.multi_dot([t, v]); L.multi_dot([a]); L.multi_dot([a, v, a])
L.norm(t); L.norm(i); L.norm(z, keepdims=True); L.norm(v[0]); L.norm(t, 2); L.norm(v, "fro"); L.norm(m, 3)
L.norm(t, 1, axis=(2, 0), keepdims=True); L.norm(t, axis=(1, 1)); L.norm(t, axis=3); L.norm(t, 3, axis=-2)
L.norm(t, axis=(0, 1, 2)); L.norm(m, "nuc"); L.norm(v[:0], xp.inf); L.norm(v[:0], -xp.inf); L.norm(m[:0], 2)
L.vector_norm(t, axis=(0, 2), keepdims=True); L.vector_norm(i, ord=0); L.matrix_norm(v); L.cond(m[:0])
L.cond(m); L.cond(m, 1); L.cond(0 * a); L.cond(0 * a, 1); L.cond(a * xp.nan, 1); L.cond(v); L.cond(a, "x")
L.cross(m[:, :3], v[:3]); L.cross(t, t[:, ::-1], axis=0); L.cross(v, v); L.outer(m, v); L.trace(z)
xp.cross(i[:3], m[:1, :3], axisa=0, axisc=0); xp.cross(z[:, :3], v[:3]); xp.dot(v, v); xp.dot(t, v); m.dot(a)
xp.dot(t, t.mT); xp.dot(v, t.mT); xp.dot(2, m); xp.dot(m, m); xp.dot(i > 0, i.T > 1); xp.dot([1, 2], [3, 4])
xp.inner(t, m); xp.inner(m, 2.5); xp.inner(m, m.T); xp.vdot(z, a); xp.vdot(m, m.T); xp.vdot(m, v)
xp.outer(m, z); xp.kron(m, i); xp.kron(v, t); xp.kron(t, 2); xp.kron(m[:0], v); xp.kron(i > 0, v[:1] > 0)
xp.trace(t); xp.trace(t, -1, 2, 0); xp.trace(i, dtype=xp.int8); xp.trace(v); m.trace(1); xp.diagonal(t, 1)
xp.diagonal(t, 0, 1, -2); xp.diagonal(t, 0, 0, 3); t[:, ::-1].diagonal(-2, 1, 2); xp.diagonal(m, -4)
xp.einsum("ij,jk", m, a); xp.einsum("ji", m); xp.einsum("ii", z); xp.einsum("aB", m); xp.einsum("ij->", i)
xp.einsum("...j,j", t, v); xp.einsum(" i j , j -> i ", i, i[0]); xp.einsum(",i", 2.0, v); xp.einsum("", v[0])
xp.einsum("ij,kj", i > 0, i > 1); xp.einsum("ij->i", i, dtype=xp.float64); xp.einsum("i,i", v, v, dtype="i1")
xp.einsum(m, [0, 1], a, [1, 2]); xp.einsum(t, [..., 30], [30, ...]); xp.einsum(v, [52]); xp.einsum("ii", m)
xp.einsum("i", m); xp.einsum("ijk", m); xp.einsum("i,i", v); xp.einsum("i->ii", v); xp.einsum("i->j", v)
xp.einsum("i1", m); xp.einsum("..i", m); xp.einsum("...i...", m); xp.einsum("...i->i", m); xp.einsum("i-i", v)
xp.einsum("ij,ij", m, a); xp.einsum("i"); xp.einsum("é", v); xp.einsum("i->i->i", v)
xp.einsum("i,j", v, v[:0]); L.multi_dot([m, m, m])
"""


@pytest.fixture(autouse=True, scope="module")
def numpy_on_one_thread():
    """The threads of NumPy's LAPACK spin, which takes minutes on a busy machine."""
    with threadpool_limits(1):
        yield


def normal(shape, dtype="float64", seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(x):
    return np.conj(x.mT)


def definite(x):
    return x @ adjoint(x) + np.eye(x.shape[-2], dtype=x.dtype)


def tolerance(dtype):
    return 2000 * np.finfo(dtype).eps


@pytest.mark.parametrize("case", [case for line in CASES.strip().splitlines() for case in line.split("; ")])
def test_expression(case):
    v, m, t, z = normal([5]), normal([4, 5], seed=1), normal([3, 4, 5], seed=2), normal([5, 5], "complex128")
    i = np.random.default_rng(0).integers(-4, 4, (4, 5), np.int32)
    function = eval(f"lambda xp, v, m, t, i, a, z: {case.replace('L.', 'xp.linalg.')}")
    agree(function, v, m, t, i, definite(m.T), z, rtol=1e-11, atol=1e-13)


def check_decompositions(x):
    close = {"rtol": tolerance(x.dtype), "atol": tolerance(x.dtype)}
    order = min(x.shape[-2:])
    for complete in (False, True):
        mode = "complete" if complete else "reduced"
        for actual, expected in zip(tp.linalg.qr(x, mode=mode), np.linalg.qr(x, mode=mode), strict=True):
            same(actual, expected, **close)
        u, s, vh = tp.linalg.svd(x, full_matrices=complete)
        same(s, np.linalg.svdvals(x), **close)
        u, s, vh = np.asarray(u), np.asarray(s), np.asarray(vh)
        assert (u.shape[-1], vh.shape[-2]) == (x.shape[-2:] if complete else (order, order))
        np.testing.assert_allclose(u[..., :order] * s[..., None, :] @ vh[..., :order, :], x, **close)
        for gram in (adjoint(u) @ u, vh @ adjoint(vh)):
            np.testing.assert_allclose(gram - np.eye(gram.shape[-1]), 0, **close)

    square = x[..., :order, :order] / max(order, 1) ** 0.5
    hermitian = definite(square)
    same(tp.linalg.cholesky(hermitian), np.linalg.cholesky(hermitian), **close)
    same(tp.linalg.inv(hermitian), np.linalg.inv(hermitian), **close)
    same(tp.linalg.eigvalsh(hermitian), np.linalg.eigvalsh(hermitian), **close)
    for actual, expected in zip(tp.linalg.slogdet(square), np.linalg.slogdet(square), strict=True):
        same(actual, expected, **close)
    for name, a in (("eigh", hermitian), ("eig", square)):
        values, vectors = map(np.asarray, getattr(tp.linalg, name)(a))
        np.testing.assert_allclose(a @ vectors, vectors * values[..., None, :], **close)
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, **close)


@few
@given(
    st.lists(st.integers(0, 3), max_size=2),
    st.tuples(*[st.sampled_from([0, 1, 2, 3, 7, 16, 17, 40])] * 2),
    st.sampled_from(INEXACT),
    st.booleans(),
)
def test_decompositions_of_batches(batch, extents, dtype, reverse):
    x = normal([*batch, *extents], dtype)
    check_decompositions(x[..., ::-1].mT if reverse else x)


@pytest.mark.parametrize(("shape", "dtype"), [((420, 290), "float64"), ((140, 400), "complex128")])
def test_decompositions_in_panels(shape, dtype):
    check_decompositions(normal(shape, dtype))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_hermitian_eigenvalues_for_every_remainder_of_the_order(dtype):
    for order in [*range(1, 50), 363, 517, 530]:
        a = definite(normal([order, order], dtype) / order**0.5)
        same(tp.linalg.eigvalsh(a), np.linalg.eigvalsh(a), 1e-12)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_large_matrices_give_the_same_bits_on_any_number_of_threads(dtype):
    x = normal([790, 790], dtype) / 28
    a = definite(x)

    def results():
        L = tp.linalg
        return [L.eigvalsh(a), L.svdvals(x), L.cholesky(a), L.inv(a), L.qr(x, mode="r")]

    with tp.config(num_threads=1):
        alone = results()
    with tp.config(num_threads=3):
        assert list(map(bits, results())) == list(map(bits, alone))
    same(alone[0], np.linalg.eigvalsh(a), 1e-12)
    same(alone[1], np.sqrt(np.asarray(alone[0])[::-1] - 1), atol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf, 0, 3, 0.5])
def test_norms(order, dtype):
    x = normal([2, 4, 4], dtype)
    agree(lambda xp, x: xp.linalg.matrix_norm(x, ord=order), x, rtol=tolerance(dtype))
    agree(lambda xp, x: xp.linalg.vector_norm(x, axis=1, ord=order), x, rtol=tolerance(dtype))
    agree(lambda xp, x: xp.linalg.cond(x, order), x, rtol=tolerance(dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("shape", "sides"),
    [
        ((9, 4), ()),
        ((4, 9), (2,)),
        ((5, 5), (1,)),
        ((9, 4), (0,)),
        ((0, 3), ()),
        ((3, 0), (2,)),
        ((20_003, 5), (2,)),
    ],
)
def test_least_squares(shape, sides, dtype):
    a, b = normal(shape, dtype), normal([shape[0], *sides], dtype, seed=1)
    for x in (a, np.concat([a, a], axis=1)):
        for actual, expected in zip(tp.linalg.lstsq(x, b), np.linalg.lstsq(x, b), strict=True):
            same(actual, expected, tolerance(dtype), tolerance(dtype))
    same(tp.linalg.svdvals(a.T), np.linalg.svdvals(a), tolerance(dtype))


@st.composite
def contractions(draw):
    extents = {label: draw(st.sampled_from([1, 2, 3, 3, 4])) for label in "ijkAB"}
    inputs = draw(st.lists(st.text("ijkAB", max_size=4), min_size=1, max_size=5))
    terms, shapes = [], []
    for labels in inputs:
        shape = [extents[label] for label in labels]
        if draw(st.booleans()):
            at = draw(st.integers(0, len(labels)))
            shape[at:at] = draw(st.sampled_from([(), (1,), (3,), (2, 1), (2, 3)]))
            labels = f"{labels[:at]}...{labels[at:]}"
        terms.append(labels)
        shapes.append(shape)
    output = draw(st.permutations([*sorted(set("".join(inputs))), "..."]))
    output = "".join(label for label in output if label == "..." or draw(st.booleans()))
    return ",".join(terms) + draw(st.sampled_from(["", "->" + output])), shapes


@settings(few, max_examples=120)
@given(contractions())
def test_einsum(contraction):
    subscripts, shapes = contraction
    rng = np.random.default_rng(0)
    agree(
        lambda xp, *x: xp.einsum(subscripts, *x),
        *(np.asarray(rng.integers(-3, 4, shape)) for shape in shapes),
    )


def test_einsum_stays_lazy_and_picks_a_cheap_order():
    x = tp.ones((1_000_000, 4)) * tp.arange(4)
    before = tp.memory_use().current
    total = tp.einsum("ij,kj,k,i->", x, x, x[:, 1], x[:, 1])
    assert tp.memory_use().current - before < 1000
    assert float(total) == 14e12


def test_lazy_operands():
    x = normal([60, 60, 3])
    agree(lambda xp, x: xp.einsum("iij,ikj->kj", x + 1, x * 2), x, rtol=1e-11)
    agree(lambda xp, x: xp.cross(x + 1, x[::-1]), x, rtol=1e-11)
    agree(lambda xp, x: xp.trace(x + 1, 3), x, rtol=1e-11)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", [3, 4, 9, 150])
def test_dependent_columns_are_singular(n, dtype):
    a = normal([n, n], dtype)
    a[:, 2] = 0.3 * a[:, 0] - 0.7 * a[:, 1]
    with pytest.raises(tp.linalg.LinAlgError, match="singular"):
        tp.linalg.inv(a)


def test_an_error_names_the_matrix():
    batch = np.stack([np.eye(200), np.eye(200)])
    batch[1, -1, -1] = -1
    with pytest.raises(
        tp.linalg.LinAlgError, match="200x200 matrix at position 1 of the batch is not positive"
    ):
        tp.linalg.cholesky(batch)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("eigh", (40_000, 40_000)), ("svd", (20_000, 20_000)), ("qr", (2**31, 1)), ("svd", (2**24, 1))],
)
def test_what_lapack_cannot_count_is_refused_before_it_is_computed(name, shape):
    with pytest.raises(ValueError, match=r"too large.*2\^31"):
        getattr(tp.linalg, name)(tp.ones(shape))


def test_extreme_numbers_neither_hang_nor_print():
    source = """
        import itertools
        L = tp.linalg
        functions = [L.cholesky, L.cond, L.det, L.eig, L.eigh, L.eigvals, L.eigvalsh, L.inv, L.pinv, L.qr,
                     L.slogdet, L.svd, lambda a: L.lstsq(a, a), lambda a: L.lstsq(np.eye(len(a)), a)]
        values = [np.nan, np.inf, 1.7e308, 5e-324, complex(1.7e308, -1.7e308), complex(0, np.nan)]
        rng = np.random.default_rng(0)
        for function, value, n, share in itertools.product(functions, values, [3, 40], [0.2, 1]):
            a = np.where(rng.random((n, n)) < share, rng.choice([value, -value], (n, n)), rng.random((n, n)))
            try:
                function(a)
            except L.LinAlgError:
                pass
    """
    assert run_python(source) == ""


def test_a_matrix_that_is_not_finite_spoils_only_its_own_results():
    batch = np.stack([np.full((2, 2), np.inf), 4 * np.eye(2)])
    same(tp.linalg.det(batch), [np.nan, 16])
    same(tp.linalg.eigvalsh(batch), [[np.nan, np.nan], [4, 4]])
    same(tp.linalg.cholesky(batch), [[[np.nan, 0], [np.nan, np.nan]], [[2, 0], [0, 2]]])


def test_an_interrupt_reaches_into_lapack():
    source = """
        import signal
        x = tp.random.default_rng(0).random((6000, 6000), dtype=tp.float32).compute()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, 20)  # Ends the process, long before the decomposition would end.
        for function in (tp.linalg.svdvals, tp.linalg.eigvals):
            signal.setitimer(signal.ITIMER_REAL, 0.7)
            try:
                function(x)
            except KeyboardInterrupt:
                print(tp.linalg.svdvals(tp.eye(2)))
    """
    assert run_python(source) == "[1. 1.]\n" * 2
