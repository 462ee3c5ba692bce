"""A slice of a lazy value computes only that slice, and so does printing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import extra_memory, same

import tempe as tp

RNG = np.random.default_rng(0)
A, B = RNG.integers(-9, 9, (2, 60, 84))
PICKS = RNG.integers(0, 60, (7, 9))

VALUES = {
    "product": lambda xp, a, b: (a + 1) @ b.T,
    "batched product": lambda xp, a, b: a.reshape(6, 10, 84) @ b.reshape(6, 84, 10) - 1,
    "reduction": lambda xp, a, b: xp.sum(a[:, None, ::7] * b[:, ::7, None], axis=1),
    "position": lambda xp, a, b: xp.argmax(a[:, None] * b, axis=2),
    "concatenation": lambda xp, a, b: xp.concat([a * 2, b[::-1], (a @ b.T)[:, :1] + b], axis=0),
    "gather": lambda xp, a, b: (a @ b.T)[PICKS],
    "merged axes": lambda xp, a, b: (a @ b.T).T.reshape(-1),
    "crossed axes": lambda xp, a, b: (a * b).reshape(84, 1, 60),
    "partly merged axes": lambda xp, a, b: xp.concat([a, b]).reshape(4, 5, 6, 84).mT.reshape(4, 30, 84),
    "two readers": lambda xp, a, b: (c := a @ b.T) + c.T - xp.max(c, axis=0),
    "scan": lambda xp, a, b: xp.cumulative_sum(a @ b.T, axis=0) @ a,
}


@st.composite
def keys(draw, shape):
    def entry(n):
        start, step = draw(st.integers(0, n - 1)), draw(st.sampled_from([1, 1, 2, 7, -1, -3]))
        stop = start + step * draw(st.integers(1, 12))
        return draw(st.sampled_from([slice(start, stop if stop >= 0 else None, step), start, slice(None)]))

    return tuple(map(entry, shape))


@pytest.mark.parametrize("name", VALUES)
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_slices_of_a_value_are_numpys(name, data):
    expected, value = VALUES[name](np, A, B), VALUES[name](tp, tp.asarray(A), tp.asarray(B))
    chosen = data.draw(st.lists(keys(value.shape), min_size=1, max_size=3))
    for key, part in zip(chosen, tp.compute(*(value[key] for key in chosen)), strict=True):
        same(part, expected[key])


def test_slices_of_values_that_could_never_be_computed_whole():
    n = 10**7
    v = tp.arange(n)
    grid = v[:, None] + v[:100]
    small = np.arange(3)[:, None] + np.arange(100)
    same((grid @ grid.T)[:3, :3], small @ small.T)
    same((v[:, None] + v).sum(axis=1)[:2], np.arange(2) * n + n * (n - 1) // 2)
    same(tp.concat([grid @ grid.T, v[None]])[-1, 5:8], [5, 6, 7])
    same((grid[:3] @ grid.T)[[2, 0]][:, 1], (small @ small.T)[[2, 0], 1])
    same((v[:, None] * v).reshape(-1)[3 * n + 1 : 3 * n + 4], [3, 6, 9])


def test_what_is_needed_whole_is_not_computed_again():
    x = tp.asarray(np.ones((5000, 100)))
    rows = tp.exp(x).sum(axis=1)
    assert tp.explain(rows[:5] + 1, rows).count("exp") == tp.explain(rows).count("exp") == 1


def test_a_value_that_is_sliced_again_and_again_is_kept():
    x = tp.asarray(np.ones((100_000, 8)))
    gram = x.T @ x
    assert [float(gram[i, i]) for i in range(3)] == [100_000] * 3
    assert "no pipelines" in tp.explain(gram)


@pytest.mark.parametrize("shape", [(), (0, 3), (1000,), (1001,), (3, 500), (11, 2, 7, 9), (2,) * 11])
@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32", "float64"])
@pytest.mark.parametrize("options", [{}, {"edgeitems": 1, "linewidth": 40, "precision": 2, "threshold": 5}])
def test_arrays_print_as_in_numpy(shape, dtype, options):
    x = (np.random.default_rng(1).normal(size=shape) * 30).astype(dtype)
    x = np.asarray(x)
    with np.printoptions(**options):
        assert (str(tp.asarray(x)), repr(tp.asarray(x))) == (str(x), "A" + repr(x)[1:])


def test_printing_a_huge_value_computes_its_corners():
    v = tp.arange(10**7)
    column = v[:, None] * 1
    text, memory = extra_memory(lambda: repr(column @ column.T))
    assert text.endswith(f"{(10**7 - 1) ** 2}]],\n      shape=(10000000, 10000000))")
    assert memory < 10**6
