"""Arrays larger than the memory budget. `TEMPE_PIECE` makes the pieces small, so that the arrays can be."""

import re
import resource
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from netcdf_files import load, save
from support import bits, bytes_read, extra_memory, finish, run_python, same, start_python

import tempe as tp

SPARE = 400_000
X = np.random.default_rng(0).normal(5, 3, (6000, 100))  # Twelve times as much.


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, tmp_path):
    monkeypatch.setenv("TEMPE_PIECE", "16K")
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@contextmanager
def budget(spare=SPARE, **settings):
    with tp.config(memory=tp.memory_use().current + spare, **settings):
        yield


def stored(folder, values, name="x", **options):
    if options:
        return save(folder / f"{name}.nc", values, zlib=True, complevel=1, **options)
    np.save(folder / f"{name}.npy", values)
    return folder / f"{name}.npy"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def times_read(work, *paths):
    """The second time, when no kernel comes from the disk."""
    work()
    before = bytes_read()
    work()
    return (bytes_read() - before) / sum(path.stat().st_size for path in paths)


def regression(xp, x):
    z = (x[:, 1:] - x[:, 1:].mean(axis=0)) / x[:, 1:].std(axis=0)
    z = xp.concat([z[:, :30], xp.ones((len(x), 1))], axis=1)
    return xp.linalg.solve(z.T @ z, z.T @ x[:, 0])


def softmax(xp, x):
    e = xp.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def anomalies(xp, x):
    m = x.reshape(500, 12, 100)
    return m - m.mean(axis=0)


FORMULAS = {
    "copy": lambda xp, x: x,
    "transpose": lambda xp, x: x.T * 2,
    "regression": regression,
    "softmax": softmax,
    "anomalies": anomalies,
    "variance far from zero": lambda xp, x: (x + 1e7).var(axis=0),
    "positions": lambda xp, x: xp.concat([xp.floor(x).argmax(axis=0), xp.floor(x).T.argmin()[None]]),
    "halo": lambda xp, x: (x[2:] - x[:-2])[:, 1:] + x[1:-1, :-1],
    "reversed": lambda xp, x: x[::-1] + x,
    "joined": lambda xp, x: xp.concat([x, -x[::2]]),
    "product": lambda xp, x: x[:500] @ x[-400:].T,
    "chain of products": lambda xp, x: x @ x.T @ x[:, :3],
    "trace of a product": lambda xp, x: xp.linalg.trace(x @ x.T),
    "sums of a product": lambda xp, x: xp.sort((x @ x[:3000].T).sum(axis=1)),
    "scan of rows": lambda xp, x: xp.cumsum(x, axis=1),
    "scan of columns": lambda xp, x: xp.cumsum(x.astype("f4"), axis=0, dtype="f8"),
    "long scan": lambda xp, x: xp.cumsum(x.reshape(-1)),
    "sorted rows": lambda xp, x: xp.sort(x, axis=1),
    "sorted columns": lambda xp, x: xp.sort(x[:1500], axis=0),
    "long sort": lambda xp, x: xp.sort(xp.where(x > 12, np.nan, x).reshape(-1)),
    "long stable order": lambda xp, x: xp.argsort(xp.floor(x).reshape(-1), stable=True),
    "median": lambda xp, x: xp.median(x),
    "histogram": lambda xp, x: xp.histogram(x, 20)[0],
    "picked rows": lambda xp, x: x[np.arange(0, 6000 * 7, 13) % 6000],
    "picked columns": lambda xp, x: x[:, [5, 3, 99, 3]],
    "filtered rows": lambda xp, x: x[x[:, 0] > 4],
    "filtered values": lambda xp, x: x[x > 4],
    "complex": lambda xp, x: x * (1 + 2j),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_keep_their_bits_far_below_the_size_of_the_data(tmp_path, name):
    options = {"chunksizes": (64, 30)} if len(name) % 2 else {}
    path, results = stored(tmp_path, X, **options), []
    for spare, threads in ((SPARE, 3), (10**9, 2)):
        with budget(spare, num_threads=threads):
            tp.write(FORMULAS[name](tp, tp.read(path)), tmp_path / "out.npy")
        results.append(np.load(tmp_path / "out.npy"))
    np.testing.assert_allclose(results[0], FORMULAS[name](np, X), rtol=1e-8, atol=1e-10, strict=True)
    assert bits(results[0]) == bits(results[1])
    assert names_in(tmp_path) == ["out.npy", path.name]


def test_a_chain_of_products_is_regrouped_before_it_is_cut(tmp_path):
    x, v = tp.read(stored(tmp_path, X)), X[:, 0].copy()
    first, second = x @ x.T @ v, x @ x.T @ v
    plan = tp.explain(first)
    assert "product chain reordered" in plan
    assert "6000x6000" not in plan
    with budget():
        tp.compute(first, second)
    same(first, X @ (X.T @ v), 1e-12)
    same(second, X @ (X.T @ v), 1e-12)


@pytest.mark.parametrize("compress", [0, 1])
def test_a_chain_that_meets_an_infinity_runs_as_written(tmp_path, compress):
    values = X[:200].copy()
    values[3, 4] = np.inf
    x, b = tp.read(stored(tmp_path, values)), np.tile([2.0, -1.0], (100, 50))
    tp.write(x @ b @ np.ones(100), tmp_path / "out.nc", variable="x", compress=compress)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(load(tmp_path / "out.nc"), values @ b @ np.ones(100), rtol=1e-12)


@pytest.mark.parametrize(
    "name", ["transpose", "softmax", "anomalies", "halo", "reversed", "joined", "product"]
)
def test_results_that_stay_in_memory_have_the_bits_of_those_that_do_not(tmp_path, name):
    path, results = stored(tmp_path, X), []
    for spare in (SPARE, 3 * X.nbytes, 10**9):
        with budget(spare):
            y = FORMULAS[name](tp, tp.read(path).compute()).compute()
        results.append(bits(np.asarray(y)))
    np.testing.assert_allclose(y, FORMULAS[name](np, X), rtol=1e-8, atol=1e-10)
    assert results[0] == results[1] == results[2]


def test_a_column_major_file_is_read_in_its_own_order(tmp_path):
    path = stored(tmp_path, np.asfortranarray(X))
    with budget():
        assert times_read(lambda: same(tp.read(path).sum(axis=0), X.sum(axis=0), 1e-12), path) < 1.1


def test_a_generated_array_is_written_without_being_stored(tmp_path):
    def values():
        return tp.random.default_rng(1).random((3000, 200)) + tp.arange(200)

    with budget():
        tp.write(values(), tmp_path / "x.npy")
    same(values(), np.load(tmp_path / "x.npy"))


def test_a_result_that_does_not_fit_is_computed_but_not_converted(tmp_path):
    with budget():
        y = (tp.read(stored(tmp_path, X)) * 2).compute()
        (tmp_path / "x.npy").write_bytes(b"")
        same(y[::1000], X[::1000] * 2)
        same(y.max(), X.max() * 2)
        with pytest.raises(MemoryError, match=r"cannot allocate 4\.6 MiB"):
            np.asarray(y)
    same(y, X * 2)


def test_a_budget_below_one_chunk_says_what_is_needed(tmp_path):
    x = tp.read(stored(tmp_path, X, chunksizes=(3000, 100)))
    with (
        budget(),
        pytest.raises(MemoryError, match=r"needs a memory limit of at least .* to decode one chunk"),
    ):
        x.sum().compute()


@pytest.mark.parametrize("name", ["copy", "regression", "anomalies", "product"])
def test_the_budget_that_an_error_names_is_enough_for_every_pass(tmp_path, name):
    small, large = (
        stored(tmp_path, X, "a", chunksizes=(200, 100)),
        stored(tmp_path, X, "b", chunksizes=(3000, 100)),
    )

    def work():
        x = tp.read(large) / tp.read(small).max()
        tp.write(FORMULAS[name](tp, x), tmp_path / "out.nc", variable="x", compress=1)

    with budget(50_000), pytest.raises(MemoryError) as error:
        work()
    number, unit = re.search(r"at least ([\d.]+) (.)iB", str(error.value)).groups()
    with tp.config(memory=number + unit):
        work()
    np.testing.assert_allclose(load(tmp_path / "out.nc"), FORMULAS[name](np, X / X.max()), atol=1e-9)


@pytest.mark.parametrize(
    ("chunks", "mesh_chunks"),
    [((1, 1, 40, 50), (1, 40, 50)), ((1, 15, 40, 50), (15, 40, 50)), ((1, 4, 17, 21), (6, 25, 30))],
)
def test_heat_content_and_what_follows_from_it_decode_each_chunk_once(tmp_path, chunks, mesh_chunks):
    rng = np.random.default_rng(2)
    thetao, e3t = rng.random((12, 15, 40, 50), "f4"), rng.random((15, 40, 50), "f4")
    paths = (
        stored(tmp_path, thetao, "t", chunksizes=chunks),
        stored(tmp_path, e3t, "e", chunksizes=mesh_chunks),
    )

    def diagnose(xp, thetao, e3t):
        ohc = xp.stack([xp.nansum(thetao * xp.minimum(e3t, most), axis=1) for most in (0.3, 0.6)])
        return {"ohc": ohc, "mean": ohc.mean(axis=(2, 3)), "anomaly": ohc - ohc.mean(axis=1, keepdims=True)}

    def work():
        tp.write(diagnose(tp, *map(tp.read, paths)), tmp_path / "out.nc", compress=1)

    assert times_read(work, *paths) < 1.15
    first = {name: load(tmp_path / "out.nc", name) for name in ("ohc", "mean", "anomaly")}
    with budget(700_000):
        work()
    for name, expected in diagnose(np, thetao.astype("f8"), e3t).items():
        np.testing.assert_allclose(first[name], expected, atol=1e-5)
        assert bits(first[name]) == bits(load(tmp_path / "out.nc", name))


def test_standardising_reads_the_file_twice_and_explain_says_so(tmp_path):
    path = stored(tmp_path, X)

    def correlations():
        x = tp.read(path)
        z = (x - x.mean(axis=0)) / x.std(axis=0)
        return z.T @ z

    with budget(800_000):
        assert 1.9 < times_read(lambda: correlations().compute(), path) < 2.1
    assert "2 passes over source 6000x100 float64" in tp.explain(correlations())


def test_a_loop_decodes_a_file_that_fits_only_at_first(tmp_path):
    path = stored(tmp_path, X, chunksizes=(500, 100))

    def iterate():
        x, w = tp.read(path), tp.ones(100)
        for _ in range(10):
            w = (x.T @ tp.tanh(x @ w / 500) / 6000).compute()
        return np.asarray(w)

    assert times_read(iterate, path) < 2.2
    kept = iterate()
    with budget(2_000_000):
        assert bits(iterate()) == bits(kept)


def test_pieces_take_little_memory_whatever_the_budget(tmp_path):
    x = tp.read(stored(tmp_path, X))
    with tp.config(num_threads=2):
        assert extra_memory(lambda: x.std(axis=0).compute())[1] < X.nbytes / 10


@pytest.mark.parametrize("meta", [False, True])
def test_text_larger_than_the_budget_is_read_and_written(tmp_path, meta):
    values = np.tile(X.round(2), (2, 1))
    tp.write_matrix(values, tmp_path / "x.csv", meta=meta)
    with budget(4_000_000):
        x = tp.read_matrix(tmp_path / "x.csv")
        same(x.sum(axis=0), values.sum(axis=0), 1e-12)
        tp.write_matrix(-x, tmp_path / "y.csv", meta=meta)
    same(tp.read_matrix(tmp_path / "y.csv"), -values)


@pytest.mark.parametrize("formula", ["copy", "long sort"])
def test_a_full_disk_leaves_the_old_output(tmp_path, formula):
    path, out = stored(tmp_path, X), stored(tmp_path, np.arange(3), "out")
    x = FORMULAS[formula](tp, tp.read(path))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, before[1]))
    try:
        with budget(), pytest.raises(OSError, match="out.npy" if formula == "copy" else "scratch file in"):
            tp.write(x if formula == "copy" else x[::100], out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert np.load(out).tolist() == [0, 1, 2]
    assert names_in(tmp_path) == ["out.npy", "x.npy"]


def test_an_interrupt_leaves_the_old_output(tmp_path):
    out = stored(tmp_path, np.arange(3), "out")
    np.lib.format.open_memmap(tmp_path / "holes.npy", "w+", np.float32, (10**6, 10**5))
    process = start_python(f"""
        import os, signal, threading
        x = tp.read({str(tmp_path / "holes.npy")!r})
        threading.Timer(0.3, os.kill, (os.getpid(), {signal.SIGINT.value})).start()
        try:
            tp.write(x.sum(axis=1), {str(out)!r})
        except KeyboardInterrupt:
            print(x[:100].sum())
        """)
    assert finish(process) == "0.0\n"
    assert np.load(out).tolist() == [0, 1, 2]
    assert names_in(tmp_path) == ["holes.npy", "out.npy"]


@pytest.mark.unsanitized("a sanitizer has memory of its own")
def test_resident_memory_stays_near_the_budget(tmp_path):
    np.lib.format.open_memmap(tmp_path / "holes.npy", "w+", np.float64, (5000, 5000))
    source = f"""
        def resident(field):
            return int(open("/proc/self/status").read().split(field)[1].split()[0]) * 1024

        x = tp.read({str(tmp_path / "holes.npy")!r})
        x[:9].sum().compute()
        before = resident("VmRSS:")
        y = (x + x.T + 1).compute()
        print(int(y.sum()), resident("VmHWM:") - before < 1.2 * 2**26)
        """
    assert run_python(source, TEMPE_MEMORY="64M", TEMPE_PIECE="") == "25000000 True\n"


def test_a_file_larger_than_the_disk_is_refused(tmp_path):
    with pytest.raises(OSError, match="No space left"):
        tp.write(tp.arange(2**50), tmp_path / "x.npy")
    assert not list(tmp_path.iterdir())
