"""Threads, forks, signals, settings and the end of the process."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import SIZES, finish, run_python, same, start_python

import tempe as tp


def test_a_forked_child_computes():
    output = run_python("""
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        tp.config(num_threads=4)
        a = tp.asarray(np.arange(3_000_000.0))
        print(tp.sum(a), flush=True)
        if os.fork() == 0:
            print(tp.count_nonzero(a > 0), flush=True)
            os._exit(0)
        print(os.wait()[1])
    """)
    assert output.split() == ["4499998500000.0", "2999999", "0"]


def test_a_fork_waits_for_the_write_of_another_thread():
    output = run_python("""
        import os, signal, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x, started = tp.zeros(2_000_000), threading.Event()
        def work():
            while True:
                x[::2] += 1
                started.set()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        for _ in range(3):
            if os.fork() == 0:
                signal.alarm(30)
                x[1::2] = x[::2]
                os._exit(int(tp.ptp(x)))
            print(os.wait()[1])
    """)
    assert output.split() == ["0"] * 3


def test_nothing_waits_for_ever_for_the_write_of_a_daemon_thread():
    output = run_python("""
        import signal, threading
        class Reader:
            def __del__(self):
                try:
                    self.x.sum()
                except RuntimeError as error:
                    print(error)
        reader = Reader()
        reader.x = tp.asarray(np.ones(10_000))
        write = [slice(5000), tp.sum(tp.sin(tp.arange(10**13)))]
        threading.Thread(target=reader.x.__setitem__, args=write, daemon=True).start()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            while True:
                reader.x.copy()
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert output.startswith("interrupted\na daemon thread was writing")


def test_ctrl_c_stops_the_work_and_leaves_the_engine_usable():
    # The signal comes from another thread, which runs only if the GIL is released.
    output = run_python(f"""
        import os, threading
        x = tp.sin(tp.arange(10**13))
        threading.Timer(0.3, os.kill, [os.getpid(), {signal.SIGINT.value}]).start()
        try:
            float(tp.sum(x))
        except KeyboardInterrupt:
            print(tp.sum(x[:100_000] * 0))
    """)
    assert output == "0.0\n"


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("threads", [1, 3])
def test_threads_can_share_a_lazy_value(size, threads):
    source = np.arange(size)
    with tp.config(num_threads=threads), ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            shared = tp.asarray(source, copy=False) * 3

            def work(k, shared=shared):
                return int(tp.sum(shared + k)) if k % 3 else int(np.asarray(shared).sum()) + k * size

            assert list(pool.map(work, range(8))) == [int(np.sum(source * 3 + k)) for k in range(8)]


def test_threads_can_write_to_their_own_rows():
    x = tp.zeros((8, 20_000))

    def work(row):
        for _ in range(20):
            x[row] += row

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
    same(x, np.repeat(20.0 * np.arange(8)[:, None], 20_000, axis=1))


def test_blas_starts_no_threads():
    output = run_python("""
        import os
        before = len(os.listdir("/proc/self/task"))
        tp.config(num_threads=1)
        x = tp.random.default_rng(0).random((600, 600))
        tp.linalg.solve(x @ x, x)
        print(len(os.listdir("/proc/self/task")) - before)
    """)
    assert output == "0\n"


def test_exit_is_clean_while_threads_work_on_borrowed_memory():
    source = """
        import threading, time
        kept = tp.asarray(np.ones(100_000), copy=False) + 1
        def work():
            while True:
                float(tp.sum(tp.asarray(np.ones(100_000), copy=False) * kept))
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
    """
    for process in [start_python(source) for _ in range(3)]:
        assert finish(process) == ""


@pytest.mark.parametrize(
    "call",
    [
        "tp.grad(lambda w: tp.sum(w * slow()))(tp.ones(3))",
        "tp.asarray(Slow())",
        "tp.concat([tp.ones(3), Slow()])",
        "tp.zeros([Slow()])",
        "tp.ones(3).__array_ufunc__(__import__('numpy').add, 'outer', tp.ones(3), Slow())",
        "sys.stdout = Slow(); tp.load('talk.daphne').talk(10**9)",
    ],
)
def test_exit_is_clean_while_tempe_calls_python_in_a_daemon_thread(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "talk.daphne").write_text("def talk(n) { for (i in 1:n) print(i); }")
    source = f"""
        import sys, threading, time
        started = threading.Event()
        def slow(*_, **__):
            started.set()
            while True:
                time.sleep(0.0001)
        class Slow:
            __array__ = __index__ = write = slow
            def flush(self): pass
        def work():
            {call}
        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """
    assert run_python(source) == ""


def test_defaults_follow_the_limits_of_the_process():
    output = run_python(f"""
        import os, sys
        os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])
        os.environ.pop("TEMPE_NUM_THREADS", None)
        os.execv(sys.executable, [sys.executable, "-c", "import tempe; print(tempe.config().num_threads)"])
    """)
    assert output == "1\n"


def test_settings_come_from_the_environment():
    output = run_python("print(tp.config())", TEMPE_NUM_THREADS="3", TEMPE_MEMORY="1G", TEMPE_FUSE="0")
    assert output.startswith(
        "Config(num_threads=3, memory=1073741824, fuse=False, optimise=True, device='cpu', "
    )


def test_settings_last_for_their_block():
    before = repr(tp.config())
    with tp.config(num_threads=7, memory="64M") as inner:
        assert (inner.num_threads, tp.config().memory) == (7, 64 * 2**20)
        with pytest.raises(MemoryError, match="MiB"):
            tp.arange(10**8).compute()
    for bad in ({"num_threads": 0}, {"num_threads": 2**40}, {"memory": "lots"}, {"memory": -1}):
        with pytest.raises(ValueError, match=r"\w"):
            tp.config(**bad)
    assert repr(tp.config()) == before


def test_a_failure_in_a_conversion_is_raised_once_and_not_remembered():
    x = tp.arange(10**7)
    with tp.config(memory="1M"):
        for convert in (np.asarray, memoryview):
            with pytest.raises(MemoryError):
                convert(x)
    assert x.__array__()[-1] == 10**7 - 1


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("code", "error", "text"),
    [
        ("x + tp.ones(7)", ValueError, "7"),
        ("np.concatenate([x, x[None]])", ValueError, "1x"),
        ("np.sum(x, axis=3)", np.exceptions.AxisError, "3"),
        ("x[10**6]", IndexError, "1000000"),
        ("x[tp.arange(2) * 10**6]", IndexError, "1000000"),
        ("x & x", TypeError, "float64"),
        ("tp.linalg.inv(x[:4].reshape(2, 2) * 0)", np.linalg.LinAlgError, "ingular"),
    ],
)
def test_an_error_is_raised_where_the_operation_is_recorded(size, code, error, text):
    with pytest.raises(error, match=text):
        eval(code, {"np": np, "tp": tp, "x": tp.exp(-tp.arange(size))})


def test_a_thread_gives_back_its_small_blocks():
    output = run_python("""
        import resource, threading
        x = tp.asarray(np.ones(5000))
        def work():
            return [x + i for i in range(600)]
        def peak_after(count):
            for _ in range(count):
                thread = threading.Thread(target=work)
                thread.start()
                thread.join()
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        before = peak_after(5)
        print(peak_after(100) - before)
    """)
    assert int(output) < 15_000  # KiB.
