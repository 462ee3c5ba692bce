"""`ufunc.at` on Tempe arrays, against NumPy."""

import numpy as np
import pytest
from support import extra_memory, same

import tempe as tp

FOLDS = [np.add, np.subtract, np.multiply, np.minimum, np.maximum]
KEYS = [
    "i",
    "i.tolist()",
    "i[:0]",
    "(i, j)",
    "(i[:, None], j[:3])",
    "(slice(None), j)",
    "(i, slice(None, None, -2), k)",
    "(..., k)",
    "(1, j, None)",
    "(i, 2)",
    "x > 0",
    "x[:, 0, 0] > 0",
    "(slice(1, 4), 0)",
    "(2, 1, 0)",
    "None",
]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize(("rows", "count"), [(4, 9), (1001, 2003), (20_011, 37)])
def test_each_position_takes_part_as_often_as_it_is_named(key, rows, count):
    rng = np.random.default_rng([count, KEYS.index(key)])
    for ufunc in FOLDS:
        dtype = rng.choice(["int8", "uint16", "int64", "float32", "float64"])
        x = rng.integers(-9, 10, (rows, 5, 3)).astype(dtype)
        i, j, k = (rng.choice(rng.integers(-n, n, count // 2), count) for n in x.shape)
        place = eval(key, {"x": x, "i": i, "j": j, "k": k})
        shape = x[place].shape
        value = rng.choice([-1, 1] if ufunc is np.multiply else 9, shape[rng.integers(len(shape) + 1) :])
        actual = tp.asarray(x)
        for target in (actual, x):
            assert ufunc.at(target, place, np.asarray(value).astype(dtype)) is None
        same(actual, x)


@pytest.mark.parametrize("ufunc", FOLDS)
def test_special_values_are_kept_and_spread(ufunc):
    x = np.array([-0.0, np.nan, np.inf, -np.inf, 5e-324, 1, 2, 3])
    actual = tp.asarray(x)
    for target in (actual, x):
        with np.errstate(all="ignore"):
            ufunc.at(target, [5, 5, 6, 6], [np.nan, 1, np.inf, -np.inf])
    same(actual, x)
    assert np.signbit(np.asarray(actual)[0])


@pytest.mark.parametrize(
    "code",
    [
        "np.add.at(x, [0, 0], 0.5)",
        "np.maximum.at(x, [0, 1], 300)",
        "np.maximum.at(x, [0, 0, 1], np.array([300, 50, 200]))",
        "np.subtract.at(x, [1, 1], True)",
        "np.negative.at(x, [0, 1, 1])",
        "np.floor_divide.at(x, [0, 0], 3)",
        "np.add.at(x[::-1], [0, 0], 1)",
        "np.add.at(x, x[1:] % 2, x[:-1])",
    ],
)
def test_other_types_ufuncs_and_views_give_what_numpy_gives(code):
    expected = np.array([100, -7, 3], np.int8)
    actual = tp.asarray(expected)
    for x in (actual, expected):
        eval(code, {"np": np, "x": x})
    same(actual, expected)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (([0, 3], 1), IndexError),
        (([0.5], 1), IndexError),
        (([0, 1], [1, 2, 3]), ValueError),
        (([0],), ValueError),
    ],
)
def test_a_refused_call_changes_nothing(arguments, error):
    x = tp.arange(3)
    for target in (np.arange(3), x):
        with pytest.raises(error):
            np.add.at(target, *arguments)
    same(x, np.arange(3))


def test_a_zero_stays_one_among_huge_factors():
    x = tp.asarray([0.0, 1e-300])
    np.multiply.at(x, [0, 0, 1, 1], 1e200)
    same(x, np.array([0, 1e-300]) * 1e200 * 1e200)


def test_neither_the_positions_nor_the_values_are_stored():
    n, totals = 7 * 10**6, tp.zeros(7)

    def run():
        np.add.at(totals, tp.arange(n) % 7, tp.ones(n) * 2)
        return totals.tolist()

    result, memory = extra_memory(run)
    assert result == [2e6] * 7
    assert memory < 10**6


def test_a_few_positions_are_changed_in_place():
    x = tp.asarray(np.ones(10**6))
    total, memory = extra_memory(lambda: [np.add.at(x, [5, -1, 5], 2), float(x[5] + x[-1])][1])
    assert (total, memory < 10**5) == (8, True)


@pytest.mark.parametrize("size", [3, 100_003])
def test_a_sum_has_a_gradient(size):
    places, weights = np.array([0, 2, 2, 1]), np.arange(1.0, size + 1)

    def total(values):
        x = values[0] * tp.ones(size)
        np.add.at(x, places, values**2)
        return tp.sum(x * weights)

    values = np.arange(1.0, 5)
    same(
        tp.grad(total)(tp.asarray(values)), np.array([weights.sum(), 0, 0, 0]) + 2 * values * weights[places]
    )
