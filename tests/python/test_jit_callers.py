"""What the surroundings of a function under `tp.jit` see: containers, objects, files, threads and signals."""

import collections
import gc
import linecache
import runpy
import signal
import threading
import tracemalloc
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tempe as tp


def test_the_callers_containers_get_numpy_arrays():
    def fill(x, items, named, queue):
        items.append((x * 2, [x[1:]]))
        items += [items]
        named["same"] = x
        queue.append(x + 1)
        x += 10
        return dict(total=x.cumsum())  # noqa: C408

    x, items, named, queue = np.arange(3.0), [], {}, collections.deque()
    result = tp.jit(fill)(x, items, named, queue)
    (doubled, (view,)), _ = items
    assert named["same"] is x
    assert np.shares_memory(view, x)
    for found, expected in ((doubled, [0, 2, 4]), (queue[0], [1, 2, 3]), (result["total"], [10, 21, 33])):
        assert type(found) is np.ndarray
        assert found.tolist() == expected


def test_a_list_of_tempe_arrays_stays_one():
    def extend(items):
        items.append(items[0] + 1)

    items = [tp.zeros(2)]
    tp.jit(extend)(items)
    assert [type(item) for item in items] == [tp.Array] * 2


class Body:
    def __init__(self):
        self.x = np.arange(4.0)

    def shift(self, by):
        for i in range(4):
            self.x[i] += by
        return self.x.sum()


def test_methods_and_functions_in_variables_share_the_arrays():
    def double(x):
        x[:] = x * 2

    def run(body, change):
        change(body.x)
        before = body.x + 1
        return before, body.shift(1)

    ours, theirs = Body(), Body()
    np.testing.assert_equal(tp.jit(run)(ours, double), run(theirs, double))
    np.testing.assert_equal(ours.x, theirs.x)


Settings = collections.namedtuple("Settings", "rate body")


def test_a_loop_that_reads_attributes_is_compiled():
    def decay(settings):
        for i in range(settings.body.x.size):
            settings.body.x[i] *= settings.rate

    settings = Settings(0.5, Body())
    report = tp.jit(decay).explain(settings)
    assert settings.body.x.tolist() == [0, 0.5, 1, 1.5]
    assert "round by round" not in report


def test_attributes_that_change_are_read_anew():
    class Clock:
        ticks = iter(range(99))
        now = property(lambda self: next(self.ticks))

    def watch(clock, names, other_name):
        total = 0
        for _ in range(4):
            total += clock.now
        for i in range(4):
            total += names.count
            other_name.update(count=i)
        return total

    names = types.SimpleNamespace(count=100)
    assert tp.jit(watch)(Clock(), names, vars(names)) == 6 + 103


def test_a_formula_that_is_too_deep_is_refused(tmp_path):
    path = tmp_path / "deep.py"
    path.write_text(
        f"def short(x): return {'+'.join('x' * 100)}\ndef long(x): return {'+'.join('x' * 900)}\n"
    )
    functions = runpy.run_path(str(path))
    assert tp.jit(functions["short"])(1) == 100
    with pytest.raises(SyntaxError, match="too deeply"):
        tp.jit(functions["long"])(1)


def test_arrays_in_a_list_may_interleave_but_not_overlap():
    def add_positions(parts):
        for i, part in enumerate(parts):
            part += i

    x = np.zeros((3, 4))
    tp.jit(add_positions)([*x.T, x.T[1]])
    assert x.tolist() == [[0, 5, 2, 3]] * 3
    with pytest.raises(ValueError, match="overlap"):
        tp.jit(add_positions)([x[::-1, 3], x[0]])


def test_numpys_temporaries_are_freed_as_the_function_goes():
    def noise(generator):
        total = 0.0
        for _ in range(100):
            total += float(generator.random(100_000)[0])
        return total

    tracemalloc.start()
    tp.jit(noise)(np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 800_000


def test_a_cell_may_be_run_again(monkeypatch):
    names = {"tp": tp}

    def run_cell(name, text):
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(keepends=True), name))
        exec(compile(text, name, "exec"), names)

    run_cell("<cell 1>", "def g(x): return x + 1\n@tp.jit\ndef f(x): return g(x) * 2\n")
    assert names["f"](1) == 4
    run_cell("<cell 2>", "def g(x): return x + 2\ndef h(x): return x + 3\n")
    assert names["f"](1) == 6
    names["g"].__code__ = names["h"].__code__  # As IPython's autoreload does.
    assert names["f"](1) == 8


def test_a_file_that_was_edited_is_not_compiled_in_place_of_the_function(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1\n")
    function = runpy.run_path(str(path))["f"]
    path.write_text("def f(x):\n    return x - 1\n")
    with pytest.raises(SyntaxError, match="has changed"):
        tp.jit(function)(1)


def relax(x, rounds):
    while rounds != 0:
        x[1:-1] = (x[2:] + x[:-2]) / 2
        rounds -= 1
    return x.sum()


def test_threads_share_a_function():
    compiled = tp.jit(relax)
    sizes = [30 + i % 5 for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: compiled(np.arange(n) ** 2.0, 50), sizes))
    np.testing.assert_allclose(results, [relax(np.arange(n) ** 2.0, 50) for n in sizes])


@pytest.mark.parametrize("size", [5, 500_000])
def test_an_endless_loop_stops_on_an_interrupt(size, request):
    gc.disable()  # An interrupt that arrives in one of the collector's callbacks is lost.
    request.addfinalizer(gc.enable)
    compiled = tp.jit(relax)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        compiled(np.ones(size), -1)
    assert compiled(np.ones(size), 1) == size


def test_postponed_annotations_are_no_change_of_the_source(tmp_path):
    source = """from __future__ import annotations
def outer(x):
    def inner(y: float) -> float:
        return y
    return inner(x)
"""
    (tmp_path / "postponed.py").write_text(source)
    with pytest.raises(SyntaxError, match="nested function"):
        tp.jit(runpy.run_path(str(tmp_path / "postponed.py"))["outer"])(1)


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("shape", [(50, 0), (0, 3), (2, 0, 3), (1, 5), (5, 1)])
def test_an_argument_that_is_only_read_may_be_read_only(shape, fuse):
    def shift(a, b):
        for _ in range(3):
            a[1:] += b[:-1]

    ours, theirs, b = np.zeros(shape), np.zeros(shape), np.asarray(tp.ones(shape[::-1]).T)
    with tp.config(fuse=fuse):
        tp.jit(shift)(ours, b)
    shift(theirs, b)
    np.testing.assert_array_equal(ours, theirs)
