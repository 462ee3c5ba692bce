"""Recursive functions as machine code, against the same functions in Python."""

import re
import threading

import numpy as np
import pytest

import tempe as tp


def fibonacci(n):
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


def power(x, n):
    if n > 0:
        return x * power(x, n - 1)
    return 1.0


def ackermann(m, n):
    if m == 0:
        return n + 1
    return ackermann(m - 1, 1) if n == 0 else ackermann(m - 1, ackermann(m, n - 1))


def bezout(a, b):
    if b == 0:
        return a, 1, 0
    g, x, y = bezout(b, a % b)
    return g, y, x - a // b * y


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def quicksort(a, low, high):
    if low < high:
        i = low
        for j in range(low, high):
            if a[j] < a[high]:
                a[i], a[j] = a[j], a[i]
                i += 1
        a[i], a[high] = a[high], a[i]
        quicksort(a, low, i - 1)
        quicksort(a, i + 1, high)


def queens(columns, row):
    if row == len(columns):
        return 1
    count = 0
    for column in range(len(columns)):
        for above in range(row):
            if columns[above] == column or abs(columns[above] - column) == row - above:
                break
        else:
            columns[row] = column
            count += queens(columns, row + 1)
    return count


def mark(cell, n):
    if n == 0:
        return 0
    cell[0] = n
    below = mark(cell, n - 1)
    return below + int(cell[0])


def marks(n):
    total = 0
    for i in range(n):
        total += mark(np.empty(2, np.int64), i)
    return total


def table(out):
    for i in range(len(out)):
        out[i] = fibonacci(i)


def factorial(n):
    return 1 if n == 0 else n * factorial(n - 1)


def halves(x):
    if len(x) == 1:
        return x[0]
    return halves(x[: len(x) // 2]) + halves(x[len(x) // 2 :])


def shrink(x, n):
    return x if n == 0 else shrink(x / 2, n - 1)


def endless(n):
    return 0 if n < 0 else endless(n + 1) + 1


def walk(x, i):
    return 0.0 if i < 0 else x[i] + walk(x, i + 1)


def check(function, arguments):
    ours, theirs = ([a.copy() if isinstance(a, np.ndarray) else a for a in arguments] for _ in range(2))
    compiled = tp.jit(function)
    result, expected = compiled(*ours), function(*theirs)
    assert type(result) is type(expected)
    np.testing.assert_equal([result, ours], [expected, theirs])
    return compiled.explain(*arguments)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (fibonacci, [20]),
        (power, [1.5, 30]),
        (ackermann, [2, 9]),
        (bezout, [832040, 1346269]),
        (is_even, [301]),
        (quicksort, [np.random.default_rng(0).random(500), 0, 499]),
        (queens, [np.zeros(7, np.int64), 0]),
        (marks, [6]),
        (table, [np.zeros(15, np.int64)]),
    ],
)
def test_recursion_on_numbers_and_fixed_arrays_is_compiled(function, arguments):
    assert re.search(r"recur \d+ with", check(function, arguments))


@pytest.mark.parametrize(
    ("function", "arguments"), [(factorial, [30]), (halves, [np.arange(37.0)]), (shrink, [3, 9])]
)
def test_other_recursion_gives_the_same_results(function, arguments):
    check(function, arguments)


def test_errors_pass_through_the_calls():
    with pytest.raises(IndexError, match=r"x\[i\]"):
        tp.jit(walk)(np.ones(100), 0)
    with pytest.raises(RecursionError, match="more than 5000 deep"):
        tp.jit(endless)(0)


def test_a_small_stack_is_not_overrun():
    errors = []
    compiled = tp.jit(endless)

    def run():
        try:
            compiled(0)
        except RecursionError as error:
            errors.append(str(error))

    run()
    before = threading.stack_size(128 << 10)
    try:
        thread = threading.Thread(target=run)
        thread.start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert errors[1] == errors[0]
