"""Loops that append numbers to a list are compiled, and give Python's list."""

import numpy as np
import pytest

import tempe as tp


def decay(n):
    level, levels = 1.0, [0]
    for _ in range(n):
        level *= 0.9999
        levels.append(level)
    return levels


def sifted(n):
    picked, flags = [], []
    for i in range(n, -n, -3):
        if i % 7 == 0:
            continue
        if i % 2:
            picked.append(i)
        else:
            picked.append(i / 2)
            picked.append(np.float32(i) / 3)
        flags.append(i > 0)
        if i < -n // 2:
            break
    else:
        flags.append(np.uint8(7))
    return picked, flags


def squares(n):
    return [i * i for i in range(n) if i % 3]


def elements(n):
    x = np.arange(n).astype(np.uint64) + np.uint64(2**63)
    kept = []
    for value in x:
        kept.append(value)
    return kept


def fibonacci(n):
    a, b, found = 0, 1, []
    for _ in range(min(n, 200)):
        a, b = b, a + b
        found.append(a)
    return found


def pairs(n):
    found = []
    for i in range(min(n, 5)):
        found.append((i, -i))
    return found, [(i, j) for i in range(3) for j in range(i)]


def two_names(n):
    found = []
    same, total = found, 0
    for i in range(min(n, 9)):
        found.append(i)
        total += same[-1]
    return found, total


def nested(n):
    found = []
    for i in range(min(n, 4)):
        found.append(-1.5)
        for j in range(i):
            found.append(j)
    return found


@pytest.mark.parametrize("n", [0, 5, 30_011])
@pytest.mark.parametrize("function", [decay, sifted, squares, elements, fibonacci, pairs, two_names, nested])
def test_the_items_and_their_types_are_pythons(function, n):
    assert repr(tp.jit(function)(n)) == repr(function(n))


@pytest.mark.parametrize("keeps", [False, True])
def test_a_list_that_is_made_only_if_it_is_wanted(keeps):
    def halved(keeps):
        if keeps:
            history = []
        x = 1.0
        for _ in range(3):
            x /= 2
            if keeps:
                history.append(x)
        return history if keeps else x

    assert tp.jit(halved)(keeps) == ([0.5, 0.25, 0.125] if keeps else 0.125)


def test_a_comprehension_may_read_arrays_that_overlap():
    def sums(x, y):
        return [x[i] + y[i] for i in range(3)]

    x = np.arange(12)
    assert tp.jit(sums)(x, x.view(np.uint64)[1:]) == [1, 3, 5]


@pytest.mark.parametrize("step", [2**50, -(2**60)])
def test_a_range_with_long_steps(step):
    def halves(step):
        return [i // 2 for i in range(0, 4 * step, step)]

    assert tp.jit(halves)(step) == halves(step)


@pytest.mark.parametrize("function", [decay, sifted, squares])
def test_the_loop_is_compiled(function):
    assert "a compiled loop" in tp.jit(function).explain(100)
