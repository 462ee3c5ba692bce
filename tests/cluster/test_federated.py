"""Federated arrays and frames, against NumPy and pandas on the joined data."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tempe as tp
from tempe import algorithms, col

rng = np.random.default_rng(7)
N, ENDS = 6000, [1000, 3500]
KIND = rng.integers(3, size=N)
X = rng.normal(size=(N, 4)) + 6 * np.eye(3, 4)[KIND] + [0, 0, 0, 1e4]
W = np.array([1.0, -2.0, 0.5, 0.25])
Y = X @ W + rng.normal(size=N)
LABELS = np.where(rng.random(N) < 0.8, KIND, rng.integers(3, size=N)) * 5 - 1
TABLE = pd.DataFrame(
    {
        "id": np.arange(N),
        "town": np.array(["Ås", "Bø", None])[KIND],
        "day": pd.to_datetime("2026-01-01") + pd.to_timedelta(rng.integers(2, size=N), "D"),
        "x": np.where(rng.random(N) < 0.1, np.nan, X[:, 0]),
        "y": Y,
    }
)
STAYS = "federated rows stay at their sites"


def names(client):
    return client.run(lambda dask_worker: dask_worker.name)


@pytest.fixture(scope="module")
def homes(client, tmp_path_factory):
    """Each site works in a folder of its own, so the same relative name is another file at each."""
    homes = {}
    for i, (address, name) in enumerate(names(client).items()):
        home = homes[name] = tmp_path_factory.mktemp("site")
        client.run(os.chdir, home, workers=[address])
        for stem, whole in {"x": X, "y": Y, "labels": LABELS}.items():
            np.save(home / f"{stem}.npy", np.split(whole, ENDS)[i])
        np.save(home / "columns.npy", np.split(X, [1, 3], axis=1)[i])
        with netCDF4.Dataset(home / "x.nc", "w") as file:
            part = np.split(X, ENDS)[i]
            axes = [file.createDimension(name, size) for name, size in zip("ij", part.shape, strict=True)]
            file.createVariable("x", "f4", axes)[:] = part
        rows = TABLE[slice(*[0, *ENDS, N][i : i + 2])]
        rows[rows.columns[:: -1 if i == 1 else 1]].to_csv(home / "t.csv", index=False)
        rows.astype({"id": ["int16", "int64", "int32"][i]}).to_parquet(home / "t.parquet")
        TABLE[[["town", "x"], ["y"], ["id"]][i]].to_parquet(home / "columns.parquet")
    return homes


@pytest.fixture
def at_sites(client, homes):
    with tp.config(cluster=client):
        yield lambda name, **options: tp.federated(dict.fromkeys(homes, name), **options)


def aggregates(xp, x, y):
    z = (x - x.mean(0)) / x.std(0)
    with_ones = xp.concatenate([z, xp.ones((N, 1))], axis=1)
    return [
        x.sum(),
        x.var(0),
        x.min(0),
        x.argmax(0),
        x.argmin(),
        (x > 0).all(0),
        z.T @ z,
        with_ones.T @ with_ones,
        x.T @ y,
        x.T @ KIND,
        ((x @ W - y) ** 2).mean(),
        (y * xp.arange(N)).sum(),
        x[500:5000:3, 1:].sum(0),
        (x[::-1] * KIND[:, None]).sum(0),
        x[:, [2, 0]].max(0),
        xp.sort(x, axis=1).sum(0),
        xp.concatenate([y, y[::2]]).var(),
        xp.histogram(x[:, :3], 12)[0],
        xp.histogram(y, [0, 2490, 2500, 3000], weights=x[:, 0])[0],
        xp.bincount(x[:, :3].argmax(1)),
    ]


def test_aggregates_are_those_of_the_joined_data(at_sites):
    found = tp.compute(*aggregates(tp, at_sites("x.npy"), at_sites("y.npy")))
    for actual, expected in zip(found, aggregates(np, X, Y), strict=True):
        assert actual.dtype == expected.dtype
        assert_allclose(actual, expected, rtol=1e-9, atol=1e-6)


def test_netcdf_and_float32_and_no_fusion(at_sites):
    with tp.config(fuse=False):
        x = at_sites("x.nc", variable="x")[:, :3]
        product = (x - 1).T @ x
    assert product.dtype == np.float32
    assert_allclose(product, (X[:, :3] - 1).T @ X[:, :3], rtol=1e-4, atol=0.1)


def test_a_site_may_hold_several_parts_or_no_rows(at_sites, homes):
    a, b, _ = homes
    np.save(homes[b] / "none.npy", np.zeros((0,), np.int8))
    y = tp.federated([(a, "y.npy"), (b, "none.npy"), (b, "labels.npy"), (a, "labels.npy")])
    joined = np.concatenate([Y[:1000], LABELS[1000:3500], LABELS[:1000]])
    assert_allclose(tp.compute(y.var(), y @ np.arange(4500)), [joined.var(), joined @ np.arange(4500)])


def test_the_traffic_does_not_grow_with_the_rows(at_sites):
    def moved(x):
        before = tp.traffic()
        np.asarray((x - x.mean(0)).T @ x)
        return tp.traffic().bytes - before.bytes, tp.traffic().rounds - before.rounds

    x = at_sites("x.npy")
    assert moved(x[::2]) == moved(x[::50])
    assert moved(x) < (X.nbytes / 10, 0)
    assert moved(x)[1] == 2
    assert "site" in tp.explain(x.sum(0))


REFUSED = {
    "asarray": lambda x: np.asarray(x),
    "print": lambda x: str(x),
    "repr": lambda x: repr(x[:20]),
    "pickle": lambda x: pickle.dumps(x),
    "element": lambda x: float(x[5, 0]),
    "iteration": lambda x: [float(row.sum()) for row in x],
    "row sums": lambda x: np.asarray(x.compute().sum(1)),
    "predictions": lambda x: np.asarray(x @ W),
    "few rows": lambda x: float(x[:3].sum()),
    "few rows of one site": lambda x: float(x[:1003].sum()),
    "few flat elements": lambda x: float(x.reshape(-1)[:12].sum()),
    "one row among all": lambda x: np.asarray((x[:900] + x[7]).sum(0)),
    "pairs": lambda x: np.asarray(x.reshape(-1, 2, 4).sum(1)),
    "identity": lambda x: np.asarray(np.eye(50) @ x[:50]),
    "kernel": lambda x: np.asarray(x[:50] @ x[:50].T),
    "two sites": lambda x: float((x * x[::-1]).sum()),
    "sort": lambda x: np.asarray(tp.sort(x, axis=0)[:20].sum(0)),
    "median": lambda x: float(tp.median(x[:, 0])),
    "cumsum": lambda x: float(x.cumsum(0).sum()),
    "gather": lambda x: float(x[np.zeros(50, int)].sum()),
    "mask": lambda x: float(x[x > 0].sum()),
    "assignment": lambda x: x.__setitem__(0, 1.0),
    "python": lambda x: float(tp.map_blocks(np.negative, x, dtype=float).sum()),
    "svd": lambda x: tp.linalg.svd(x, full_matrices=False),
    "frame": lambda x: tp.frame(x),
    "dask": lambda x: x.to_dask().compute(scheduler="synchronous"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_rows_do_not_leave(at_sites, name):
    x = at_sites("x.npy")
    before = tp.traffic().bytes
    with pytest.raises(ValueError, match=STAYS):
        REFUSED[name](x)
    assert tp.traffic().bytes - before < X.nbytes / 20


@pytest.mark.parametrize("name", ["x.npy", "x.nc", "x.csv"])
def test_rows_are_not_written(at_sites, tmp_path, name):
    with pytest.raises(ValueError, match=STAYS):
        tp.write(at_sites("x.npy") * 2, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_rows_stay_when_the_cluster_is_busy_or_left(at_sites, client):
    x = at_sites("x.npy")

    def work(i):
        with pytest.raises(ValueError, match=STAYS):
            np.asarray(x + i)
        return float((x + i).mean())

    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(work, range(8))), X.mean() + np.arange(8))
    with tp.config(cluster=None):
        with pytest.raises(ValueError, match=STAYS):
            np.asarray(x)
        with pytest.raises(ValueError, match="this process is on none"):
            float(x.sum())
    assert float(x.sum()) == pytest.approx(X.sum())


def test_allowed_rows_leave_and_no_others(at_sites, tmp_path):
    x = at_sites("x.npy", allow_rows=True)
    before = tp.traffic().bytes
    assert_allclose(x @ W, X @ W)
    assert_array_equal(x[998:1002], X[998:1002])
    assert tp.traffic().bytes - before < X.nbytes / 3
    with pytest.raises(ValueError, match=STAYS):
        np.asarray(x[:, 0] + at_sites("y.npy"))
    tp.write(x + 1, tmp_path / "x.npy")
    assert_array_equal(np.load(tmp_path / "x.npy"), X + 1)
    assert_array_equal(tp.sort(x, axis=0), np.sort(X, axis=0))
    assert_allclose(at_sites("x.npy", min_rows=3)[:3].sum(0), X[:3].sum(0))


def test_ranges_of_columns(at_sites):
    x = at_sites("columns.npy", axis=1)
    z = x - x.mean(0)
    assert_allclose(z.var(0), X.var(0))
    assert_allclose(x.T @ Y, X.T @ Y)
    assert int(x.argmin()) == X.argmin()
    for mixed in (x.T @ x, (x @ W).sum()):
        with pytest.raises(ValueError, match="combines single values of sites"):
            np.asarray(mixed)
    x = at_sites("columns.npy", axis=1, allow_rows=True)
    assert_allclose(((x @ W - Y) ** 2).sum(), ((X @ W - Y) ** 2).sum())


@pytest.mark.parametrize(
    ("model", "target", "found"),
    [
        (algorithms.LinearRegression, "y", "coef_"),
        (algorithms.LogisticRegression, "labels", "coef_"),
        (lambda: algorithms.PCA(2), None, "components_"),
        (lambda: algorithms.KMeans(3, init=X[:3]), None, "cluster_centers_"),
    ],
)
def test_models_are_those_of_the_joined_data(at_sites, model, target, found):
    x, y = at_sites("x.npy"), target and at_sites(f"{target}.npy")
    truth = {"y": Y, "labels": LABELS}.get(target)
    fitted, expected = model().fit(x, y), model().fit(X, truth)
    assert_allclose(getattr(fitted, found), getattr(expected, found), atol=1e-6)
    apply = "transform" if found == "components_" else "predict"
    rows = getattr(fitted, apply)(x)
    assert_allclose(rows.var(0), getattr(expected, apply)(X).var(0), rtol=1e-6)
    with pytest.raises(ValueError, match=STAYS):
        np.asarray(rows)
    if target:
        assert fitted.score(x, y) == pytest.approx(expected.score(X, truth))


def test_kmeans_starts_without_reading_a_row(at_sites):
    model = algorithms.KMeans(3, random_state=0).fit(at_sites("x.npy"))
    assert model.inertia_ <= 1.001 * sum(X[k == KIND].var(0).sum() * (k == KIND).sum() for k in range(3))
    assert_array_equal(np.sort(tp.bincount(model.labels_)), np.sort(np.bincount(model.predict(X))))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_frames_are_as_in_pandas(at_sites, name):
    f = at_sites(name).filter(col("id") % 3 != 0).with_columns(z=col("x") * 2, id=-col("id"))
    rows = TABLE[TABLE.id % 3 != 0].assign(z=lambda t: t.x * 2, id=lambda t: -t.id)
    wanted = {name: ("z", name) for name in ("count", "sum", "mean", "min", "max")} | {"ids": ("id", "sum")}
    before = tp.traffic().bytes
    found = f.group_by("town", "day").agg(**wanted).to_pandas()
    assert tp.traffic().bytes - before < X.nbytes / 10
    expected = rows.groupby(["town", "day"], dropna=False).agg(**wanted).reset_index()
    assert found.town.fillna("").tolist() == expected.town.fillna("").tolist()
    pd.testing.assert_frame_equal(found[list(wanted)], expected[list(wanted)])
    assert f.shape == rows.shape
    assert f.agg(span=col("y").max() - col("y").min(), first=("town", "min")).rows() == [
        (pytest.approx(rows.y.max() - rows.y.min()), "Bø")
    ]
    assert f.filter(col("id") > 0).agg(n=tp.row_count(), x=("x", "mean")).rows() == [(0, None)]
    assert float(tp.nanmean(f["x"])) == pytest.approx(rows.x.mean())
    full = f.drop_missing("x")
    model = algorithms.LinearRegression().fit(full[["x"]], full["y"])
    assert_allclose(model.coef_, np.polyfit(*rows.dropna(subset="x")[["x", "y"]].to_numpy().T, 1)[:1])


def test_the_rows_of_frames_do_not_leave(at_sites, tmp_path):
    f = at_sites("t.parquet")
    for attempt in (
        f.collect,
        f.group_by("id").count,
        lambda: f[col("id") < 3].agg(y=("y", "sum")),
        lambda: float(f[col("id") < 3]["y"].sum()),
        lambda: np.asarray(f[["y"]]),
        lambda: tp.sql("select * from f", f=f),
        lambda: tp.write(f, tmp_path / "t.csv"),
    ):
        with pytest.raises(ValueError, match=STAYS):
            attempt()
    with pytest.raises(ValueError, match="cannot merge median"):
        f.agg(y=("y", "median"))
    with pytest.raises(ValueError, match="cannot hold an aggregate"):
        f.select(col("y") - col("y").mean())
    with pytest.raises(ValueError, match=r"on site .* has failed") as caught:
        f.agg(n=col("town").cast(int).sum())
    assert "Bø" not in str(caught.value)
    assert "Ås" not in str(caught.value)
    assert at_sites("t.parquet", allow_rows=True).collect()["y"].to_list() == Y.tolist()


def test_no_answer_or_error_shows_a_few_rows(at_sites):
    table = at_sites("t.parquet")
    lone = col("y").where(col("id") == 7)
    for attempt in [
        lambda: len(table.filter(col("id") == 7)),
        lambda: table.agg(y=lone.mean()),
        lambda: table.agg(y=lone.max()),
    ]:
        with pytest.raises(ValueError, match=STAYS):
            attempt()
    assert len(table.filter(col("id") < 10)) == 10


def test_frames_in_ranges_of_columns(at_sites):
    f = at_sites("columns.parquet", axis=1)
    assert f.shape == (N, 4)
    assert_allclose(f.group_by("town").agg(x=("x", "sum"))["x"], TABLE.groupby("town", dropna=False).x.sum())
    assert_allclose(f.select("id", z=col("y") + 1).to_matrix().mean(0), [TABLE.id.mean(), Y.mean() + 1])
    with pytest.raises(ValueError, match="combines the columns"):
        f.group_by("town").agg(y=("y", "sum"))


def test_bad_parts_name_their_site(at_sites, homes):
    a, b, _ = homes
    with pytest.raises(OSError, match=f'on site {a}: cannot open "no.npy"'):
        tp.federated({a: "no.npy"})
    with pytest.raises(ConnectionError, match="site nowhere is not among"):
        tp.federated({"nowhere": "x.npy"})
    with pytest.raises(ValueError, match=f'"y.npy" at site {b} has .* do not join'):
        tp.federated({a: "x.npy", b: "y.npy"})
    with pytest.raises(TypeError, match="only one of"):
        tp.federated({a: "x.npy", b: "t.csv"})
    with pytest.raises(ValueError, match=f'site {b} has the column "y"'):
        tp.federated({b: "t.csv", a: "columns.parquet"})
    np.save(homes[a] / "new.npy", Y)
    y = tp.federated({a: "new.npy"})
    np.save(homes[a] / "new.npy", Y[1:])
    with pytest.raises(OSError, match=f"on site {a}: .* has changed"):
        float(y.sum())


def test_workers_make_the_chunks_of_a_dask_array(client, tmp_path):
    np.save(tmp_path / "x.npy", X)
    doubled = (tp.read(tmp_path / "x.npy") * 2).to_dask(2000)
    assert_array_equal(client.compute(doubled).result(), 2 * X)


def test_an_endless_formula_is_refused(at_sites):
    def extend(y):
        while True:
            y = y + 1

    with pytest.raises(ValueError, match="more than 1000 parts and operations"):
        extend(at_sites("y.npy"))


def test_class_labels_far_apart_are_refused(at_sites):
    labels = (at_sites("labels.npy") > 0) * 10_001
    with pytest.raises(ValueError, match="within 10,000 of each other"):
        algorithms.LogisticRegression().fit(at_sites("x.npy"), labels)


def test_a_site_that_dies_is_an_error_and_no_other_does_its_work(at_sites, homes, client):
    site = next(iter(homes))
    y = tp.federated({site: homes[site] / "y.npy"})  # Any worker could open this path.
    address = next(at for at, name in names(client).items() if name == site)
    process = client.run(os.getpid, workers=[address])[address]
    os.kill(process, signal.SIGSTOP)
    threading.Timer(0.3, os.kill, (process, signal.SIGKILL)).start()
    with pytest.raises(ConnectionError, match=f"site {site} "):
        float(y.sum())
    client.wait_for_workers(3)
    assert float(y.sum()) == pytest.approx(Y[:1000].sum())
