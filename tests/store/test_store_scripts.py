"""Stores and the parameter server in DaphneDSL."""

import numpy as np
import pytest
from stores import command, contents

import tempe as tp
from tempe import _core, _script

LINEAR = """
def gradient(w, rate, X, y) { return t(X) @ (X @ w - y) / as.f64(nrow(X)); }
def upd(model, rate, X, y) {
  rest, w = remove(model, 0);
  rest, b = remove(rest, 0);
  e = X @ w + as.scalar(b) - y;
  return createList(t(X) @ e / as.f64(nrow(X)), [mean(e)]);
}
def agg(model, rate, gradients) {
  rest, w = remove(model, 0);
  rest, b = remove(rest, 0);
  rest, gw = remove(gradients, 0);
  rest, gb = remove(rest, 0);
  return createList(w - rate * gw, b - rate * gb);
}
def fit(X, y, epochs, k, utype, freq) {
  model = createList(fill(0.0, ncol(X), 1), [0.0]);
  return paramserv(model, X, y, upd, "agg", 0.05, epochs, batchsize=10, k=k, utype=utype, freq=freq);
}
def rows(w, rate, X, y) { return createList(seq(0, ncol(X) - 1, 1), gradient(w, rate, X, y)); }
def push(w, rate, gradients) {
  rest, index = remove(gradients, 0);
  rest, g = remove(rest, 0);
  storePush(w, index, 0.0 - rate * g);
  return w;
}
def step(w, rate, g) { return w - rate * g; }
def in_store(w, X, y, utype) { return paramserv(w, X, y, rows, push, 0.05, 8, 10, 3, utype); }
def in_matrix(X, y) { return paramserv(fill(0.0, ncol(X), 1), X, y, gradient, step, 0.05, 8, 10, 3); }
"""


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    script = tmp_path_factory.mktemp("script") / "linear.daphne"
    script.write_text(LINEAR)
    return tp.load(script)


@pytest.fixture(scope="module")
def data():
    x = np.random.default_rng(0).normal(size=(91, 4))
    return x, x @ [[1.0], [2], [3], [4]]


def run(folder, source, verb="run"):
    (folder / "a.daphne").write_text(source)
    return command(verb, "a.daphne", cwd=folder)


@pytest.mark.parametrize("freq", ["BATCH", "EPOCH"])
@pytest.mark.parametrize("k", [1, 3])
def test_synchronous_workers_equal_numpy(linear, data, k, freq):
    x, y = np.column_stack([data[0], np.ones(91)]), data[1]
    shares = [np.split(share, range(10, len(share), 10)) for share in np.array_split(np.arange(91), k)]

    def gradient(w, rows):
        return x[rows].T @ (x[rows] @ w - y[rows]) / len(rows)

    def accrued(w, batches):
        total = 0
        for rows in batches:
            total = total + gradient(w - 0.05 * total, rows)
        return total

    w = np.zeros((5, 1))
    for _ in range(3):
        if freq == "EPOCH":
            w = w - 0.05 * np.mean([accrued(w, share) for share in shares], axis=0)
        for i in range(len(shares[0]) if freq == "BATCH" else 0):
            w = w - 0.05 * np.mean([gradient(w, share[i]) for share in shares if i < len(share)], axis=0)
    np.testing.assert_allclose(np.vstack(linear.fit(*data, 3, k, "BSP", freq)), w, 1e-10)


@pytest.mark.parametrize("freq", ["BATCH", "EPOCH"])
def test_asynchronous_workers_converge(linear, data, freq):
    np.testing.assert_allclose(
        np.vstack(linear.fit(*data, 40, 3, "ASP", freq)).ravel(), [1, 2, 3, 4, 0], 0, 0.01
    )


def test_the_model_may_be_a_store(linear, data, path):
    w = linear.in_store(tp.store.create(path, 4), *data, "BSP")
    assert w.version == 8
    np.testing.assert_allclose(w.array(), np.ravel(linear.in_matrix(*data)), 1e-10)
    np.testing.assert_allclose(linear.in_store(w, *data, "ASP").array(), [1, 2, 3, 4], 0, 0.1)


SCRIPT = """
X, y = readExamples("a.svm", 5000000000);
w = storeCreate("w.store", 5000000000, 1);
print(storeTrain(w, X, y, loss="squared", rate=0.5, epochs=2));
for (i in 1:2) {
  storePush(w, [4999999999], [1.0]);
  print(sum(X @ w));
}
storeCommit(w);
print(storePull(w, [0.0, 4999999999.0]));
print(w);
"""


def test_a_script_trains_and_explaining_it_writes_nothing(tmp_path):
    (tmp_path / "a.svm").write_text("2 1:1\n4 5000000000:1\n")
    assert run(tmp_path, SCRIPT, "explain").stderr == ""
    assert not (tmp_path / "w.store").exists()
    lines = (
        "DenseMatrix(2x1, double) 5 1.25 5.5 6.5 DenseMatrix(2x1, double) 1.5 5 Store(5000000000x1, double)"
    )
    assert run(tmp_path, SCRIPT).stdout.split() == lines.split()
    assert "a.daphne:3:5: error: cannot create" in run(tmp_path, SCRIPT).stderr


def test_a_script_opens_a_store_to_write_only_when_it_must(tmp_path, path):
    query = 'w = storeOpen("w.store"); registerView("m", w);'
    query += 'print(sql("SELECT m.dimension FROM m WHERE m.value > 1;"));'
    change = 'w = storeOpen("w.store"); storePush(w, 1, 5.0); storeCommit(w); storePush(w, 1, 5.0);'
    with tp.store.create(path, 3) as w:
        w.push([2], 2.0)
        w.commit()
        assert run(tmp_path, query).stdout.splitlines()[1:] == ["2"]
        assert "another writer" in run(tmp_path, change).stderr
    assert run(tmp_path, change, "explain").stderr == ""
    assert run(tmp_path, change).stderr.endswith("were never committed, and are dropped\n")
    assert contents(path)[1].tolist() == [0, 5, 2]


def test_any_other_builtin_refuses_a_store(path):
    w, refused = tp.store.create(path, 3), []
    for name, parameters in _core.Script.builtins().items():
        if (
            name.startswith(("store", "("))
            or "(" in parameters
            or name in ("print", "typeOf", "nrow", "ncol")
        ):
            continue
        for count in range(1, 4):
            for other in (w, np.ones((3, 3)))[:count]:
                try:
                    _script.builtin(name, *[other] * (count - 1), w)
                except (TypeError, ValueError):
                    refused.append(name)
    assert {"sum", "+", "t", "cbind"} <= set(refused)
