"""Products and training, against NumPy in memory."""

import itertools
import signal
import subprocess
import time

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from stores import PER_PAGE, contents, examples, filled, python

import tempe as tp

GRADIENTS = {
    "logistic": lambda p, y: -y / (1 + np.exp(y * p)),
    "hinge": lambda p, y: np.where(y * p < 1, -y, 0),
    "squared": lambda p, y: p - y,
}
LOSSES = {
    "logistic": lambda p, y: np.logaddexp(0, -y * p),
    "hinge": lambda p, y: np.maximum(0, 1 - y * p),
    "squared": lambda p, y: (p - y) ** 2 / 2,
}
# The whole model in memory; some windows for each epoch; many, and steps that spill.
LIMITS = [{"memory": "1G"}, {"memory": "3M", "num_threads": 3}, {"memory": "1200K", "num_threads": 1}]
WIDTH = 300_000


def reference(w, x, y, loss="logistic", rate=0.1, batch=1, epochs=1, l2=0.0, gradient=None):
    losses = np.zeros(epochs)
    batch = batch or len(y)
    for epoch, first in itertools.product(range(epochs), range(0, len(y), batch)):
        offsets, labels = x.indptr[first : first + batch + 1], y[first : first + batch]
        touched, columns = np.unique(x.indices[offsets[0] : offsets[-1]], return_inverse=True)
        parts = (x.data[offsets[0] : offsets[-1]], columns, offsets - offsets[0])
        part = scipy.sparse.csr_array(parts, (len(labels), len(touched))) if batch > 1 else parts[0][None]
        rows = w[touched].astype(float)
        p = part @ rows
        losses[epoch] += np.nan if gradient else LOSSES[loss](p, labels).sum() / len(y)
        w[touched] = rows - rate * (
            part.T @ (gradient or GRADIENTS[loss])(p, labels) / len(labels) + l2 * rows
        )
    return losses


def at_every_limit(folder, shape, dtype, train):
    """The first values, the last and the losses, which are the same bits each time."""
    results = []
    for i, limits in enumerate(LIMITS):
        with tp.store.create(folder / str(i), shape, dtype, scale=0.1) as w:
            first = np.array(w.array())
            with tp.config(**limits):
                losses = train(w)
            results.append((np.array(w.array()), losses))
    for result in results[1:]:
        np.testing.assert_equal(result, results[0])
    return first, *results[0]


@pytest.fixture(scope="module")
def data():
    return examples(2500, WIDTH, 70)


@pytest.mark.parametrize(
    ("loss", "batch", "dtype"),
    [
        ("logistic", 1, "f8"),
        ("logistic", None, "f4"),
        ("hinge", 1, "f4"),
        ("hinge", 1100, "f8"),
        ("squared", 37, "f8"),
        ("squared", None, "f8"),
    ],
)
def test_training_equals_numpy_at_every_limit(tmp_path, data, loss, batch, dtype):
    options = {"loss": loss, "batch": batch, "epochs": 2, "l2": 0.01, "rate": 0.3}
    expected, values, losses = at_every_limit(tmp_path, WIDTH, dtype, lambda w: w.train(*data, **options))
    np.testing.assert_allclose(losses, reference(expected, *data, **options), 1e-6)
    np.testing.assert_allclose(values, expected, 0, 1e-12 if dtype == "f8" else 1e-6)


def softmax_gradient(p, y):
    e = np.exp(p - p.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True) - (y[:, None] == np.arange(3))


@pytest.mark.parametrize("batch", [1, None])
def test_a_gradient_is_compiled(tmp_path, batch):
    x, _ = examples(1500, 100_000, 40)
    y = np.arange(1500) % 3
    calls = []

    def gradient(p, y):
        calls.append(p)
        return softmax_gradient(p, y)

    expected, values, losses = at_every_limit(
        tmp_path, (100_000, 3), "f8", lambda w: w.train(x, y, gradient=gradient, batch=batch)
    )
    reference(expected, x, y, gradient=softmax_gradient, batch=batch)
    np.testing.assert_allclose(values, expected, 0, 1e-12)
    assert np.isnan(losses).all()
    assert len(calls) < 20


def test_a_gradient_that_needs_values_is_called_for_each_example(path):
    x, y = examples(50, 1000, 5)
    w, expected = tp.store.create(path, 1000), np.zeros(1000)
    w.train(x, y, gradient=lambda p, y: -y * scipy.special.expit(-float(y[0] * p[0])))
    reference(expected, x, y)
    np.testing.assert_allclose(w.array(), expected, 0, 1e-15)
    with pytest.raises(ZeroDivisionError):
        w.train(x, y, gradient=lambda p, y: 1 / 0)
    with pytest.raises(ValueError, match="the gradient must give"):
        w.train(x, y, gradient=lambda p, y: tp.ones(3))
    with pytest.raises(ValueError, match="from inside an operation"):
        w.train(x, y, gradient=lambda p, y: p * float(p[0]) * w.pull(0))


@pytest.mark.parametrize("batch", [1, 50, None])
def test_low_rank_equals_numpy_at_every_limit(tmp_path, batch):
    m, n = 3000, 2000
    ratings = scipy.sparse.random_array((m, n), density=7e-4, format="csr", rng=0)
    w, values, losses = at_every_limit(
        tmp_path, (m + n, 41), "f8", lambda w: w.train(ratings, loss="low_rank", batch=batch, l2=0.1)
    )
    entries, total = ratings.tocoo(), 0
    for first in range(0, ratings.nnz, batch or ratings.nnz):
        part = slice(first, batch and first + batch)
        i, j, y = entries.row[part], m + entries.col[part], entries.data[part]
        g = (w[i] * w[j]).sum(axis=1) - y
        touched, slots = np.unique([i, j], return_inverse=True)
        sums = np.zeros((len(touched), 41))
        np.add.at(sums, slots.reshape(2, -1), g[:, None] * np.array([w[j], w[i]]))
        w[touched] -= 0.1 * (sums / len(y) + 0.1 * w[touched])
        total += (g * g / 2).sum()
    np.testing.assert_allclose(values, w, 0, 1e-12)
    assert losses == [pytest.approx(total / ratings.nnz)]


def test_factors_cannot_start_from_zeros(path):
    w, ratings = tp.store.create(path, (4, 3)), scipy.sparse.eye_array(2)
    with pytest.raises(ValueError, match=r"are all 0.*with a scale"):
        w.train(ratings, loss="low_rank")
    w.push(np.arange(4), 1.0)
    assert w.train(ratings, loss="low_rank") == [2]


@pytest.mark.parametrize("reorder", ["lsh", "radix"])
def test_reordering_groups_examples_and_follows_no_limit(tmp_path, reorder):
    rng = np.random.default_rng(0)
    groups = rng.integers(50, size=3000)
    columns = groups[:, None] * 10 * PER_PAGE + np.arange(40) * 120 + rng.integers(120, size=(3000, 40))
    x = scipy.sparse.csr_array((np.full(120_000, 0.1), columns.ravel(), np.arange(3001) * 40), (3000, WIDTH))
    y = groups % 2 * 2.0 - 1
    expected, values, _ = at_every_limit(
        tmp_path, WIDTH, "f8", lambda w: w.train(x, y, batch=8, reorder=reorder)
    )
    order = np.concatenate([rows for rows, _ in tp.store.open(tmp_path / "0").dots(x, reorder=reorder)])
    assert (sorted(order), np.count_nonzero(np.diff(groups[order]))) == (list(range(3000)), 49)
    reference(expected, x[order], y[order], batch=8)
    np.testing.assert_allclose(values, expected, 0, 1e-12)


def test_reordered_examples_leave_room_for_a_full_window(tmp_path):
    x, y = examples(10_000, 600_000, 40)
    a, b = (tp.store.create(tmp_path / name, 600_000) for name in "ab")
    with tp.config(memory="3M", num_threads=8):
        losses = a.train(x, y, reorder="lsh")
    assert losses == b.train(x, y, reorder="lsh")


def test_workers(tmp_path, data):
    stores = [tp.store.create(tmp_path / name, WIDTH) for name in "ab"]
    assert stores[0].train(*data, batch=5, workers=3) == stores[1].train(*data, batch=15)
    np.testing.assert_array_equal(stores[0].array(), stores[1].array())


@pytest.mark.unsanitized("these workers race on purpose", only="thread")
def test_workers_that_do_not_wait(tmp_path, data):
    stores = [tp.store.create(tmp_path / name, WIDTH) for name in "ab"]
    free = stores[0].train(*data, batch=5, workers=3, mode="async", epochs=3)
    assert free == pytest.approx(stores[1].train(*data, batch=5, epochs=3), rel=0.02)


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize(("shape", "dtype"), [((WIDTH,), "f8"), ((WIDTH, 2), "f4")])
def test_products(path, data, shape, dtype, limits):
    x = data[0]
    model = np.random.default_rng(0).normal(size=shape).astype(dtype)
    w, committed = filled(path, model), model.copy()
    np.testing.assert_allclose(tp.asarray(x) @ w, x @ model, 0, 1e-13, strict=True)
    for one in (x[7], tp.asarray(x)[7], x[7].toarray()):
        np.testing.assert_allclose(one @ w, x[7] @ model, 0, 1e-13, strict=True)
    with tp.config(**limits):
        for form in (x, x.tocoo(), scipy.sparse.csr_matrix(x), x[:3], x[:0]):
            np.testing.assert_allclose(form @ w, form @ model, 0, 1e-13, strict=True)
        for i, (rows, p) in enumerate(w.dots(x, batch=300)):
            assert rows.tolist() == list(range(300 * i, min(2500, 300 * i + 300)))
            np.testing.assert_allclose(p, x[rows] @ model, 0, 1e-13)
            touched = np.unique(x[rows].indices)[::5]
            w.push(touched, 0.5)
            if i == 3:
                w.rollback()
                model = committed.copy()
            else:
                model[touched] += 0.5


def test_a_window_reads_each_page_once(path):
    n = 5000 * PER_PAGE
    filled(path, np.ones(n)).close()
    x, y = examples(10_000, n, 10)
    pages = len(np.unique(x.indices // PER_PAGE))
    with tp.config(memory="2M"), tp.store.open(path) as w:
        before = w.stats["pages_read"]
        np.testing.assert_allclose(x @ w, x.sum(axis=1), 0, 1e-12)
        assert w.stats["pages_read"] - before == pages + 1
    with tp.config(memory="2M"), tp.store.open(path, "r+") as w:
        expected = np.ones(n)
        losses = w.train(X=x, y=y, epochs=3)
        assert w.stats["pages_read"] < 4.01 * pages  # Later epochs only write their window back.
        np.testing.assert_allclose(losses, reference(expected, x, y, epochs=3))
        np.testing.assert_allclose(w.pull(index=x.indices[:9000]), expected[x.indices[:9000]], 0, 1e-12)


def test_examples_larger_than_memory(tmp_path):
    x, y = examples(60_000, WIDTH, 12)
    tp.write((tp.asarray(x), y), tmp_path / "a.svm")
    a, b = (tp.store.create(tmp_path / name, WIDTH) for name in "ab")
    with tp.config(memory="16M"):
        large, large_labels = tp.store.examples(tp.read(tmp_path / "a.svm"), WIDTH)
        assert (large.shape, large.is_sparse) == (x.shape, False)
        losses = a.train(large, large_labels, reorder="lsh") + a.train(large, large_labels, batch=None)
        products = np.array(large @ a)
        for key in (np.s_[500:100:-7], np.r_[7:300, 59_999, 3, 3, -2], np.arange(60_000) % 999 == 0):
            assert large[key].is_sparse
            assert (large[key].to_scipy() != x[key]).nnz == 0
    assert losses == b.train(x, y, reorder="lsh") + b.train(x, y, batch=None)
    np.testing.assert_array_equal(products, x @ b)


def test_a_query_larger_than_memory_gives_examples_and_rows(path):
    n = 1_200_000
    lists = f"SELECT [range, range + 1] AS dimension, [2.0, 3.0] AS value, 1 AS label FROM range({n - 1})"
    with tp.config(memory="16M"), tp.store.create(path, n) as w:
        w.load(tp.sql(f"SELECT range * 7 % {n} AS dimension, range * 7 % {n} AS value FROM range({n})"))
        x, _ = tp.store.examples(tp.sql(lists), n=n)
        products = x @ w
    np.testing.assert_array_equal(products, 5 * np.arange(n - 1) + 3)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda x, y: y.put(25, 2), ValueError, "the label of example 25 is 2"),
        (lambda x, y: x.data.put(x.indptr[25], np.nan), ValueError, "NaN or infinite at example 25"),
        (lambda x, y: x.indices.put(x.indptr[26] - 1, 1000), IndexError, "dimension 1000 of example 25"),
    ],
)
def test_an_error_goes_back_to_the_last_commit_and_training_resumes(path, spoil, error, message):
    x, y = examples(40, 1000, 8)
    bad = x.copy(), y.copy()
    spoil(*bad)
    w, expected = tp.store.create(path, 1000), np.zeros(1000)
    with pytest.raises(error, match=message):
        w.train(*bad, batch=2, commit_every=5)
    reference(expected, x[:20], y[:20], batch=2)
    assert w.version == 2
    np.testing.assert_allclose(w.array(), expected, 0, 1e-15)
    w.close()

    w, expected = tp.store.open(path, "r+"), np.zeros(1000)
    with pytest.raises(ValueError, match="cannot resume"):
        w.train(x, y, batch=3, resume=True)
    losses = w.train(x, y, batch=2, epochs=2, resume=True)
    np.testing.assert_allclose(losses, reference(expected, x, y, batch=2, epochs=2))
    assert w.train(x, y, batch=2, epochs=2, resume=True) == []
    np.testing.assert_allclose(w.array(), expected, 0, 1e-15)


def test_refusals(path):
    x, y = examples(40, 1000, 8)
    w = tp.store.create(path, 1000, tp.float32)
    for options in [
        {"batch": 0},
        {"rate": np.nan},
        {"loss": "huber"},
        {"loss": "low_rank"},
        {"reorder": "x"},
    ]:
        with pytest.raises(ValueError, match=next(iter(options))):
            w.train(x, y, **options)
    for arguments, message in [
        ((x[:, 1:], y), "999 columns"),
        ((x, y[1:]), "as many labels"),
        ((x,), "needs labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            w.train(*arguments)
    with pytest.raises(ValueError, match="the update is NaN or infinite at example 0"):
        w.train(x, y, rate=1e300)
    assert (w.version, float(abs(w.array()).sum())) == (0, 0)
    assert w.train(x, y > 0) == pytest.approx(reference(np.zeros(1000), x, y))


def test_ctrl_c_leaves_the_last_epoch(path):
    x, y = examples(2000, 1000, 8)
    scipy.sparse.save_npz(path.with_suffix(".npz"), x)
    tp.store.create(path, 1000).close()
    source = """
        import sys, numpy as np, scipy.sparse, tempe as tp
        w, x = tp.store.open(sys.argv[1], "r+"), scipy.sparse.load_npz(sys.argv[2])
        try:
            w.train(x, np.ones(2000), epochs=10**9)
        except KeyboardInterrupt:
            w.close()
        """
    with subprocess.Popen(python(source, path, path.with_suffix(".npz"))) as child:
        while child.poll() is None and contents(path)[0] == 0:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 0
    version, values = contents(path)
    with tp.store.create(path.with_suffix(".again"), 1000) as w:
        w.train(x, np.ones_like(y), epochs=version)
        np.testing.assert_array_equal(values, w.array())
