"""What programs do besides large formulas: reading single elements, threads, leaving, losing a cluster."""

import sys
import textwrap
import threading

import numpy as np
import pytest
from distributed import Client
from launch import EVERYTHING, IN_PROCESS, output, python

import tempe as tp
from tempe._dask import Workers

X = np.random.default_rng(0).random((6000, 100))


@pytest.fixture
def everything(monkeypatch):
    for name, value in EVERYTHING.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def small_client():
    with Client(n_workers=2, **IN_PROCESS) as client:
        yield client


@pytest.mark.parametrize("is_in_file", [False, True])
def test_a_loop_over_rows_does_not_fetch_each(small_client, everything, monkeypatch, tmp_path, is_in_file):
    np.save(tmp_path / "x.npy", X)
    fetches = []
    fetch = Workers.fetch
    monkeypatch.setattr(Workers, "fetch", lambda self, parts: fetches.append(parts) or fetch(self, parts))
    with tp.config(cluster=small_client):
        y = ((tp.read(tmp_path / "x.npy") if is_in_file else tp.asarray(X)) * 2).compute()
        assert [float(y[i, 3]) for i in range(0, len(X), 10)] == list(2 * X[::10, 3])
        assert 0 < len(fetches) < 10


def test_brief_steps_come_home(small_client, monkeypatch):
    with tp.config(cluster=small_client, num_threads=2):
        with monkeypatch.context() as patch:
            patch.setenv("TEMPE_SPREAD", "all")
            y = (tp.arange(2.4e6) * 2).compute()
        for _ in range(20):
            y = (y + 1).compute()
        assert 1 <= tp.traffic().rounds < 8
        np.testing.assert_array_equal(y, np.arange(2.4e6) * 2 + 20)


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_arrays_on_the_workers_can_be_given_to_dask(small_client, everything, tmp_path):
    """Dask pickles them under a lock, and they fetch their elements meanwhile."""
    np.save(tmp_path / "x.npy", X)
    with tp.config(cluster=small_client):
        assert small_client.submit(np.max, tp.asarray(X) * 2, pure=False).result() == 2 * X.max()
        y = (tp.read(tmp_path / "x.npy") * 2).compute()
        np.testing.assert_array_equal(y.to_dask((1500, 100)).compute(), 2 * X)


def test_pickling_lets_the_clients_loop_release_a_future(small_client, everything):
    """It fails if Dask renames the lock, or takes another."""
    held = [small_client.submit(int, pure=False)]

    class Releasing:
        def __reduce__(self):
            held.clear()
            return int, ()

    def submit():
        results.append(small_client.submit(np.add, Releasing(), y, pure=False).result())

    with tp.config(cluster=small_client):
        y, results = (tp.asarray(X[:1000]) * 2).compute(), []
        thread = threading.Thread(target=submit, daemon=True)
        thread.start()
        thread.join(60)
        np.testing.assert_array_equal(results, [X[:1000] * 2])


def test_a_closed_client_loses_only_its_arrays(small_client, everything):
    with tp.config(cluster=small_client):
        x = tp.asarray(X)
        y = (x * 2).compute()
        small_client.close()
        with pytest.warns(RuntimeWarning, match="closed or restarted"):
            np.testing.assert_array_equal(x * 3, X * 3)
    with pytest.raises(ValueError, match="was lost when its Dask client was closed"):
        np.asarray(y)


def test_without_workers_the_work_stays_here(everything):
    with Client(n_workers=0, **IN_PROCESS) as client, tp.config(cluster=client):
        with pytest.warns(RuntimeWarning, match="has no workers"):
            np.testing.assert_array_equal(tp.asarray(X) * 3, X * 3)
        assert "not used, since it has no workers" in tp.explain(tp.asarray(X) * 3)


def test_picking_rows_fetches_only_those():
    source = """
        data = np.random.default_rng(0).random((40_000, 100))
        x = (tp.asarray(data) * 2).compute()
        before = tp.traffic().bytes
        rows, columns = np.array([39_999, 5, 25_000]), np.array([0, 99, 7])
        print(np.array_equal(x[rows], 2 * data[rows]), end=' ')
        print(np.array_equal(x[::-1][rows, columns], 2 * data[::-1][rows, columns]))
        print(np.array_equal((x - 1)[-9], 2 * data[-9] - 1), tp.traffic().bytes - before < 400_000)
    """
    assert output(2, *python(source), **EVERYTHING) == "True True\nTrue True\n"


def test_a_budget_that_suits_one_process_suits_ranks(tmp_path):
    """The product's partial results outweigh a piece, and there is no room for one from each."""
    np.save(tmp_path / "x.npy", X)
    source = """
        tp.config(memory="800K")
        x = tp.read("x.npy")
        print(np.asarray(x.T @ x).sum())
    """
    printed = output(2, *python(source), cwd=tmp_path, **EVERYTHING)
    assert float(printed) == pytest.approx((X.T @ X).sum())


def test_a_thread_that_reads_elements_lets_the_others_work():
    """It waits for the cluster with the GIL, which the thread at work needs to look for Ctrl-C."""
    source = """
        import threading
        x = (tp.asarray(np.ones((2000, 500))) * 2).compute()
        corner, done = x[-1, :3].compute(), threading.Event()
        def peek():
            while not done.is_set():
                np.asarray(corner)
        threading.Thread(target=peek).start()
        for _ in range(3):
            total = float(tp.sin(tp.arange(3e7)).max())
        done.set()
        print(round(total, 3))
    """
    assert output(2, *python(source), **EVERYTHING) == "1.0\n"


def test_only_rank_0_gets_past_the_import_and_daemon_threads_end_cleanly():
    source = """
        import threading, time
        try:
            import tempe as tp
        finally:
            print("imported")
        started = threading.Event()
        def work():
            while True:
                float(tp.sin(tp.arange(3e7)).max())
                started.set()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        time.sleep(0.02)
    """
    assert output(2, sys.executable, "-c", textwrap.dedent(source), **EVERYTHING) == "imported\n"
