"""The pieces of work of the soak run. Each draws new shapes and formulas, and checks its result."""

import json
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from mixed_programs import MixedProgram
from modes import check
from numpy.testing import assert_allclose, assert_array_equal
from scopes import read_back
from tables import assert_same, random_table

import tempe as tp
from tempe import algorithms, nn

ARRAY_FORMATS = ["npy", "nc", "safetensors", "zarr", "csv", "dbdf", "mtx", "svm"]
TABLE_FORMATS = ["csv", "tsv.gz", "csv.zst", "jsonl", "parquet", "arrow"]


def extent(rng, least, most):
    return int(rng.integers(least, most))


def matrix(rng, most_rows=1500):
    return rng.integers(-9, 10, (extent(rng, 300, most_rows), extent(rng, 8, 30))).astype(float)


def formula(rng, leaves, depth=3):
    """It means the same in Python, SQL and DaphneDSL."""
    if depth == 0:
        return str(rng.choice(leaves))
    form = rng.choice(["({} + {})", "({} - {})", "({} * {})", "abs({} - {})"])
    return form.format(formula(rng, leaves, depth - 1), formula(rng, leaves, extent(rng, 0, depth)))


def mixed_program(rng, folder):
    seed = extent(rng, 0, 10**9)
    found = check(seed, MixedProgram(seed), "cpu", Counter())
    assert found is None, f"seed {seed}\n{found}"


def new_kernels(rng, folder):
    x, y = rng.integers(-9, 10, (2, extent(rng, 3000, 9000)))
    for _ in range(8):
        text = formula(rng, ["x", "y", "x[::-1]", "y[0]"], 4)
        assert_array_equal(eval(text, {"x": tp.asarray(x), "y": tp.asarray(y)}), eval(text, {"x": x, "y": y}))


def write_zarr(x, path):
    """Without the `zarr` package, whose own threads and descriptors would be counted."""
    path.mkdir()
    layout = {"zarr_format": 2, "shape": x.shape, "chunks": x.shape, "dtype": x.dtype.str, "order": "C"}
    coding = {"compressor": {"id": "zlib", "level": 1}, "filters": None, "fill_value": None}
    (path / ".zarray").write_text(json.dumps(layout | coding))
    (path / "0.0").write_bytes(zlib.compress(x.tobytes(), 1))


def array_file(rng, folder):
    x = matrix(rng)
    path = folder / f"{extent(rng, 0, 10**9)}.{rng.choice(ARRAY_FORMATS)}"
    if path.suffix == ".svm":
        tp.write((scipy.sparse.csr_array(x), x[:, 0]), path)
        read = tp.store.examples(tp.read(path), x.shape[1])[0]
    elif path.suffix == ".csv":
        tp.write_matrix(x, path, meta=True)
        read = tp.read_matrix(path)
    elif path.suffix == ".zarr":
        write_zarr(x, path)
        read = tp.read(path)
    else:
        tp.write({".mtx": tp.sparse.from_dense(x), ".safetensors": {"x": x}}.get(path.suffix, x), path)
        read = tp.read(path)
    assert_array_equal(read.sum(axis=0), x.sum(axis=0))


def table_file(rng, folder):
    table = random_table(extent(rng, 0, 10**9), extent(rng, 1, 3000), ["int64", "float64", "string", "date"])
    path = folder / f"{extent(rng, 0, 10**9)}.{rng.choice(TABLE_FORMATS)}"
    assert_same(read_back(tp.frame(table), path), table)


def query(rng, folder):
    x, y = rng.integers(-9, 10, (2, extent(rng, 10, 5000)))
    text, name = formula(rng, ["x", "y"], 2), f"t{extent(rng, 0, 10**9)}"
    result = tp.sql(
        f"SELECT sum({text}) AS {name} FROM {name} GROUP BY x ORDER BY x", **{name: {"x": x, "y": y}}
    )
    values = eval(text, {"x": x, "y": y})
    assert_array_equal(result[name].to_array(), [values[x == key].sum() for key in np.unique(x)])


def script(rng, folder):
    x, text = matrix(rng), formula(rng, ["x", "y"], 2)
    path = folder / f"{extent(rng, 0, 10**9)}.daphne"
    path.write_text(f"def f(x, y) {{ s = 0; for (i in 1:3000) s = s + i % 7; return {text} + s; }}")
    expected = eval(text, {"x": x, "y": x + 1}) + np.sum(np.arange(1, 3001) % 7)
    assert_array_equal(tp.load(path).f(x, x + 1), expected)


def library_calls(rng, folder):
    x = matrix(rng)
    gram = tp.asarray(x).T @ x
    assert_allclose(gram @ tp.linalg.solve(gram, x[0]), x[0], atol=1e-8)
    assert_allclose(tp.fft.rfft(x, axis=0), np.fft.rfft(x, axis=0), atol=1e-8)
    assert algorithms.LinearRegression().fit(x, x @ x[0]).score(x, x @ x[0]) > 0.99


def training(rng, folder):
    channels, side, filters = (extent(rng, 2, most) for most in (9, 20, 17))
    images = tp.asarray(rng.standard_normal((extent(rng, 4, 12), channels, side + 2, side + 2), np.float32))
    labels, draws = rng.integers(3, size=len(images)), tp.random.default_rng(extent(rng, 0, 10**9))
    weights = [nn.he_normal((filters, channels, 3, 3), draws), nn.he_normal((3, filters), draws)]

    def loss(weights):
        features = tp.mean(nn.relu(nn.conv2d(images, weights[0], padding=1)), axis=(2, 3))
        return nn.cross_entropy(nn.linear(features, weights[1]), labels)

    optimiser, first = nn.Adam(weights, 1e-4), float(loss(weights))
    for _ in range(3):
        weights = optimiser.step(weights, tp.grad(loss)(weights))
    assert float(loss(weights)) < first


def store(rng, folder):
    path, size, count = (
        folder / f"{extent(rng, 0, 10**9)}.store",
        extent(rng, 1000, 10**9),
        extent(rng, 20, 200),
    )
    seen = rng.choice(rng.integers(size, size=30), count)
    x, y = tp.sparse.from_csr(np.arange(count + 1), seen, 1.0, (count, size)), seen % 2 * 2.0 - 1
    with tp.store.create(path, size) as model:
        model.train(x, y, loss="logistic", rate=0.5, epochs=2)
        model.push(seen, -100 * y)
        model.rollback()
    with tp.store.open(path) as model:
        assert_array_equal(tp.sign(x @ model), y)


@tp.jit
def overrun(x):
    for i in range(len(x) + 1):
        x[i] += 1


def errors(rng, folder):
    x, name = tp.asarray(matrix(rng)), f"n{extent(rng, 0, 10**9)}"
    (folder / "ragged.csv").write_text("a,b\n" + "1,2\n" * 20_000 + "1,2,3\n")
    (folder / "wrong.daphne").write_text(f"print({name});")
    for suffix in ("nc", "parquet", "npy", "store"):
        (folder / f"junk.{suffix}").write_bytes(rng.bytes(500))
    faults = [
        (ValueError, lambda: x @ x),
        (IndexError, lambda: x[tp.arange(3000) * 2].compute()),
        (IndexError, lambda: overrun(np.zeros(len(x)))),
        (MemoryError, lambda: np.asarray(tp.arange(2**50 + len(x)))),
        (np.linalg.LinAlgError, lambda: tp.linalg.cholesky(-x.T @ x).compute()),
        (ZeroDivisionError, lambda: tp.grad(lambda w: tp.sum(w * x) + 1 // 0)(x)),
        (Exception, lambda: tp.sql(f"SELECT {name} FROM t", t=x).compute()),
        (Exception, lambda: tp.sql(f"SELECT c0::INT * {2**31 - 1} FROM t", t=x).compute()),
        (Exception, lambda: tp.load(folder / "wrong.daphne")),
        (Exception, lambda: tp.store.open(folder / "junk.store")),
        *((Exception, lambda file=file: tp.read(folder / file).compute()) for file in FAULTY_FILES),
    ]
    for kind, fault in faults:
        with pytest.raises(kind):
            fault()


FAULTY_FILES = ["absent.csv", "ragged.csv", "junk.nc", "junk.parquet", "junk.npy"]


def profiled(rng, folder):
    with tp.profile() as profile:
        rng.choice([new_kernels, script, query])(rng, folder)
    assert profile.rows


def threads(rng, folder):
    """Threads come and go, and one result is never waited for."""
    loads = rng.choice([load for load in LOADS if load not in (mixed_program, errors, profiled, threads)], 3)
    tp.asarray(matrix(rng)).sum().compute_async()
    with ThreadPoolExecutor(len(loads)) as pool:
        list(pool.map(lambda load, own: load(own, folder), loads, rng.spawn(len(loads))))


LOADS = [mixed_program] * 4 + [new_kernels, array_file, table_file, query, script, library_calls, training]
LOADS += [store, errors, profiled, threads]
