"""A Python function as a stage of a pipeline."""

import gc
import signal
import threading
import time
import weakref

import numpy as np
import pytest
from scipy import special
from support import bits, extra_memory, finish, run_python, same, start_python

import tempe as tp

rng = np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(0, 3), (7,), (200_003,), (5003, 41), (3, 50_001), (300, 20, 30)])
def test_it_gives_what_one_call_would(shape):
    data, weights = rng.normal(size=shape), rng.normal(size=shape[0])
    x = tp.asarray(data)
    same(tp.map_blocks(special.ndtr, x * 2) + x, special.ndtr(data * 2) + data)
    same(tp.map_blocks(lambda a, w: (a.T * w).T > 0, x[::-1], weights), (data[::-1].T * weights).T > 0)
    same(tp.map_blocks(lambda a: a * 1j, x), data * 1j)


def test_it_fuses_and_stores_nothing():
    data = rng.normal(size=(100_000, 20))
    x = tp.asarray(data)
    with tp.config(num_threads=2):
        total = tp.sum(tp.map_blocks(lambda a: np.sort(a, axis=1)[:, 1:], tp.abs(x)) ** 2)
        assert "pipeline 2" not in tp.explain(total)
        value, extra = extra_memory(lambda: float(total))
    assert value == pytest.approx((np.sort(abs(data), axis=1)[:, 1:] ** 2).sum())
    assert extra < data.nbytes / 8


def test_long_blocks_do_not_swell_the_tiles_of_wide_neighbours():
    x = tp.asarray(rng.normal(size=(4000, 500)))
    spread = tp.map_blocks(np.sqrt, tp.var(tp.exp(x), axis=1))
    value, extra = extra_memory(lambda: np.asarray(spread))
    np.testing.assert_allclose(value, np.exp(np.asarray(x)).std(axis=1))
    assert extra < x.nbytes / 8


@pytest.mark.parametrize("rows", [1000, 4096, 77_777])
def test_blocks_depend_on_the_shapes_alone(rows):
    data = rng.normal(size=100_001)
    expected = np.concatenate([np.cumsum(data[i : i + rows] * 2) for i in range(0, len(data), rows)])
    for settings in [{"num_threads": 1}, {"num_threads": 5, "scheduler": "gss"}, {"fuse": False}]:
        with tp.config(**settings):
            running = tp.map_blocks(np.cumsum, tp.asarray(data) * 2, rows=rows)
            assert bits(running[5000:9000]) == bits(expected[5000:9000])
            assert bits(tp.map_blocks(np.negative, running, rows=300)) == bits(-expected)


def test_a_file_larger_than_the_budget_goes_through_in_the_same_blocks(tmp_path):
    data = rng.normal(size=(400_003, 8))
    np.save(tmp_path / "x.npy", data)
    expected = sum(np.cumsum(data[i : i + 3000], axis=0).sum(axis=0) for i in range(0, len(data), 3000))
    with tp.config(memory=tp.memory_use().current + data.nbytes // 2):
        running = tp.map_blocks(lambda a: np.cumsum(a, axis=0), tp.read(tmp_path / "x.npy"), rows=3000)
        same(tp.sum(running, axis=0), expected, rtol=1e-9)
        same(running[3002:300_000:3000, 1], (data[3000::3000] + data[3001::3000] + data[3002::3000])[:99, 1])


def test_the_function_may_keep_its_blocks_and_use_tempe():
    kept = []

    def function(block):
        kept.append(block)
        return tp.exp(tp.asarray(block) * 0) * block

    result = tp.map_blocks(function, tp.arange(300_000.0) + 1, dtype=float, row_shape=())
    assert kept == []
    same(result, np.arange(300_000.0) + 1)
    np.testing.assert_array_equal(np.sort(np.concatenate(kept)), result)


def test_an_exception_reaches_the_caller_from_any_thread():
    caller = threading.get_ident()

    def function(block):
        if threading.get_ident() != caller:
            raise KeyError("from a helper")
        time.sleep(0.01)
        return block

    result = tp.map_blocks(function, tp.arange(10.0**7))
    with tp.config(num_threads=3), pytest.raises(KeyError, match="from a helper"):
        tp.sum(result).compute()


def test_mistakes():
    x = tp.arange(100_000)
    with pytest.raises(ValueError, match=r"gave the shape \(32767,\), not \(32768,\)"):
        tp.map_blocks(np.diff, x).compute()
    with pytest.raises(TypeError, match="Cannot cast"):
        tp.map_blocks(np.sqrt, x, dtype=int).compute()
    with pytest.raises(ValueError, match="read-only"):
        tp.map_blocks(lambda a: np.add(a, 1, out=a), x.compute(), dtype=int, row_shape=()).compute()
    for arrays in [(), (1.0,), (x, x[1:])]:
        with pytest.raises(ValueError, match="needs arrays of one length"):
            tp.map_blocks(np.add, *arrays)
    with pytest.raises(ValueError, match="at least one row"):
        tp.map_blocks(np.abs, x, rows=0)


def test_the_function_goes_with_its_result():
    def function(block):
        return block

    result = tp.map_blocks(function, tp.arange(10_000))
    alive = weakref.ref(function)
    del function
    assert alive() is not None
    result.compute()
    gc.collect()
    assert alive() is None


def test_a_thread_may_still_map_when_another_has_the_result():
    script = """
        import threading
        first, second, done = (threading.Event() for _ in range(3))
        def function(block):
            is_late = threading.current_thread() is late
            (second if is_late else first).set()
            (done if is_late else second).wait(30)
            return block * 2
        late = threading.Thread(target=lambda: first.wait() and print(np.asarray(y).sum()))
        with tp.config(num_threads=1):
            y = tp.map_blocks(function, np.ones(40_000), dtype=float, row_shape=(), rows=1000) + 1
            del function
            late.start()
            y.compute()
            done.set()
            late.join()
    """
    assert run_python(script) == "120000.0\n"


def test_ctrl_c_stops_it():
    process = start_python("""
        import time
        def slow(block):
            if block[0] == 0:
                print("started", flush=True)
            time.sleep(0.01)
            return block
        try:
            tp.sum(tp.map_blocks(slow, tp.arange(10**13), dtype=int, row_shape=())).compute()
        except KeyboardInterrupt:
            print(int(tp.sum(tp.map_blocks(np.negative, tp.arange(100_000)))))
    """)
    assert process.stdout.readline() == "started\n"
    process.send_signal(signal.SIGINT)
    assert finish(process) == "-4999950000\n"


def test_python_may_end_while_a_daemon_thread_maps():
    script = """
        import threading
        started = threading.Event()
        def function(block):
            started.set()
            return np.sin(block)
        total = tp.sum(tp.map_blocks(function, tp.arange(1e13), dtype=float, row_shape=()))
        threading.Thread(target=total.compute, daemon=True).start()
        print(started.wait())
    """
    assert run_python(script) == "True\n"
