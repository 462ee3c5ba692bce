"""Python loops over modest arrays, whose later steps run at once."""

import numpy as np
import pytest

import tempe as tp


def shrinking(xp, v):
    for _ in range(90):
        v = xp.maximum(0.5 * v[1:] + 0.25 * v[:-1], 0.125)
    return v


def rotating(xp, v):
    points = xp.stack([v, 1 - v], axis=1)
    for _ in range(60):
        x, y = points[:, 0], points[:, 1]
        points = points + 0.01 * xp.stack([-y, x], axis=1)
    return points


def overwriting(xp, v):
    kept = []
    for step in range(70):
        v = v * 0.5 + 1
        kept.append(v + 0)
        if step > 50:
            v[::3] = step
    return xp.stack(kept)


@pytest.mark.parametrize("loop", [shrinking, rotating, overwriting])
@pytest.mark.parametrize("length", [2100, 4001, 8193])
def test_the_bits_are_numpys(loop, length):
    v = np.random.default_rng(length).random(length)
    np.testing.assert_array_equal(loop(tp, tp.asarray(v)), loop(np, v))


def test_only_a_long_chain_on_modest_arrays_stops_being_lazy():
    def is_lazy(v, steps):
        for _ in range(steps):
            v = v + 1
        return "pipeline 1" in tp.explain(v)

    modest, large = tp.asarray(np.zeros(5000)), tp.asarray(np.zeros(10_000))
    small = tp.asarray(np.zeros((5000, 3))).sum(axis=0)
    assert [is_lazy(small, 10), is_lazy(small, 30)] == [True, False]
    assert [is_lazy(modest, 30), is_lazy(modest, 60), is_lazy(modest, 30)] == [True, False, True]
    assert is_lazy(large, 60)
