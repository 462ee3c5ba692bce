"""Loops whose arrays shrink in every round give what NumPy gives, and are compiled if they shrink evenly."""

import numpy as np
import pytest

import tempe as tp


def casteljau(x):
    for _ in range(len(x) - 1):
        x = 0.25 * x[:-1] + 0.75 * x[1:]
    return x


def divided_differences(x):
    at, table, first = np.arange(len(x)) * 3.0, x.copy(), np.zeros(len(x))
    for order in range(1, len(x)):
        table = (table[1:] - table[:-1]) / (at[order:] - at[:-order])
        first[order] = table[0]
    return first, table


def eroded(x):
    image = np.outer(x, x[::2])
    for _ in range(len(x) // 4):
        image = np.minimum(image[2:, 1:], image[:-2, :-1]) + 0.125
        image[0] *= 2
    return image


def two_rates(x):
    a, b, total = x * 2, x + 1j, 0
    for i in range(len(x) // 3, 0, -1):
        a, b = a[1:] + i, b[2:] * b[:-2] / 4
        total += a.mean() + b[-1]
    return a, b, total


def exhausted(x):
    for _ in range(len(x) + 3):
        x = x[1:] * 2
    return x


def halved(x):
    for _ in range(5):
        x = x[: len(x) // 2 * 2 : 2] + x[1::2]
    return x


def left_early(x):
    for _ in range(len(x) - 1):
        x = x[1:] + x[:-1]
        if x[0] > 100:
            break
    return x


def views_of_the_argument(x):
    for _ in range(len(x) - 1):
        x = x[1:]
        x[0] += 1
    return x


def remembered(x):
    before = x
    for _ in range(len(x) - 2):
        before = x
        x = x[1:] - x[:-1] / 2
    return before, x


EVEN = [casteljau, divided_differences, eroded, two_rates]


@pytest.mark.parametrize("size", [2, 3, 4, 5, 37, 120])
@pytest.mark.parametrize(
    "function", [*EVEN, exhausted, halved, left_early, views_of_the_argument, remembered]
)
def test_agrees_with_numpy(function, size):
    ours, theirs = (np.random.default_rng(size).random(size) for _ in range(2))
    results = [r if isinstance(r, tuple) else (r,) for r in (tp.jit(function)(ours), function(theirs))]
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(np.asarray(got), expected, rtol=1e-10, strict=True)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("function", EVEN)
def test_is_compiled(function):
    report = tp.jit(function).explain(np.linspace(0, 1, 37))
    assert "a compiled loop" in report
    assert "changes its type or its shape" not in report
