"""What is computed, compiled and kept, and when."""

import numpy as np
import pytest
from support import SIZES, agree, extra_memory, finish, run_python, same, start_python

import tempe as tp


def ridge(xp, x, y):
    z = (x - xp.mean(x, axis=0)) / xp.std(x, axis=0)
    z = xp.concat([z, xp.ones((x.shape[0], 1), dtype=x.dtype)], axis=1)
    return xp.linalg.solve(z.T @ z + 1e-3 * xp.eye(z.shape[1]), z.T @ y)


def test_regression_never_holds_the_standardised_matrix():
    rng = np.random.default_rng(0)
    x, y = rng.normal(1000, 2, (200_000, 50)), rng.normal(size=200_000)
    operands = tp.asarray(x), tp.asarray(y)
    with tp.config(num_threads=2):
        fit, memory = extra_memory(lambda: ridge(tp, *operands).compute())
    assert memory < x.nbytes / 8
    same(fit, ridge(np, x, y), atol=1e-12)


def test_a_value_with_two_readers_is_not_kept_whole():
    x = tp.random.default_rng(0).random((100_000, 300))
    with tp.config(num_threads=2):
        total, memory = extra_memory(lambda: tp.sum(x - tp.mean(x, axis=0), axis=0).compute())
    assert memory < 8 * x.size / 10
    same(total, np.zeros(300), atol=1e-6)


def test_a_view_does_not_keep_a_base_that_has_no_name():
    x = tp.asarray(np.ones((1000, 1000)))
    assert extra_memory(lambda: tp.exp(x)[:10].compute())[1] < 1_000_000


def test_a_computed_value_drops_its_history():
    before = tp.memory_use().current
    total = tp.sum(tp.asarray(np.ones(1_000_000)) * 2).compute()
    assert tp.memory_use().current - before < 10_000
    assert total == 2e6


def test_compute_gives_a_tuple_of_its_arguments():
    x = tp.arange(100_000)[::2]
    assert tp.compute() == ()
    assert tp.compute(x)[0] is x
    assert np.shares_memory(np.asarray(x), np.asarray(x))


def test_explain_computes_nothing():
    x = tp.exp(tp.arange(1_000_000))
    text, memory = extra_memory(lambda: tp.explain(x, x.sum()))
    assert "exp" in text
    assert memory < 10_000


@pytest.mark.parametrize("size", SIZES)
def test_a_second_call_assumes_nothing_from_the_first(size):
    def step(xp, b, start, factor):
        x, y = b[:size], b[start : start + size]
        x *= factor
        return x + y

    for start, factor in [(size, 2), (2, 2), (0, 3), (1, 0)]:
        agree(lambda xp, b, s=start, f=factor: step(xp, b, s, f), np.arange(2.0 * size))


@pytest.mark.parametrize("size", [4, 100, 1500])
def test_one_input_can_have_two_roles(size):
    p = tp.asarray(np.ones((size, 1)))
    same(tp.asarray(np.ones((size, size))) @ p + p, np.full((size, 1), size + 1.0))


def test_a_long_loop_needs_no_deep_stack():
    output = run_python("""
        x, y = tp.asarray(np.ones(3)), tp.asarray(np.ones(5000))
        for _ in range(300_000):
            x = 2 * x
        for _ in range(30_000):
            y = y + 1
        print(x[0], y[0], tp.memory_use().peak < 10**7)
        del x, y
    """)
    assert output == "inf 30001.0 True\n"


def test_a_new_length_compiles_nothing():
    def work(length):
        x = tp.asarray(np.ones(length))
        assert float(tp.sum(tp.sqrt(x) * length + x)) == length * (length + 1)

    for length in (101, 100_003):
        work(length)
        before = tp.kernel_counts()
        for step in range(1, 40):
            work(length + step)
        assert tp.kernel_counts() == before


def test_the_kernel_cache_is_shared_and_never_trusted(tmp_path):
    source = "print(int(tp.sum(tp.arange(100_000) * 2)), tp.kernel_counts().compiled > 0)"
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    for process in [start_python(source, **cache) for _ in range(4)]:
        assert finish(process).startswith("9999900000")
    assert run_python(source, **cache) == "9999900000 False\n"
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.write_bytes(path.read_bytes()[:-9] + b"corrupted")
    assert run_python(source, **cache) == "9999900000 True\n"


def test_a_long_loop_runs_in_flat_memory():
    # Work that grew with each round would not end before the timeout.
    output = run_python("""
        import resource
        for size in (100, 2500):
            x, peaks = tp.asarray(np.ones(size)), []
            for quarter in range(4):
                for i in range(25_000):
                    x = np.maximum(x[::-1], i)
                peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
            print(int(x[0]), peaks[-1] - peaks[1] < 5000)
    """)
    assert output == "24999 True\n" * 2
