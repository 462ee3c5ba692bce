"""Reading and writing by keys, directly and through views."""

import random

import numpy as np
import pytest
from support import SIZES, agree, extra_memory, same

import tempe as tp

KEYS = """
1; -1, 2; 1, 2, 3; (); ...; None; 1:; ::-1, 1:3; 5:; -9:9, ::-2; ..., 0; 0, ..., None; None, :, None, 1
:10**30, ::10**30; 3; 0, -5; 0, 0, 0, 0; ..., ...; ::0; 1.5; "a"; 10**30; np.int8(1); xp.asarray(1); [2, 0]
[[0], [1]], [1, -1]; :, [0, 3]; [0, 1], :, [2, 3]; :, [0, 1], [2, 3]; 0, :, [1, 2]; :, 0, [1, 2]
[0], ..., 0, [1]; [1, 2], None, 1; 1:, ::-1, [4, 0]; []; [1, 1, 1]; xp.asarray([1], dtype=xp.uint64); [3]
[-4]; [0, 1], [0, 1, 2]; [0.5]; x > 20; x[:, :, 0] > 20; :, x[0] > 7; [True, False, True]
[True, False, True], 1:, [0, 1]; x > 99; [True, False]; True; False, 0
"""
KEYS = [key for line in KEYS.strip().splitlines() for key in line.split("; ")]
CUBE = np.arange(60.0).reshape(3, 4, 5)


def key_of(text, xp, x):
    return eval(f"np.s_[{text}]", {"np": np, "xp": xp, "x": x})


@pytest.mark.parametrize("key", KEYS)
def test_reading(key):
    agree(lambda xp, x: x[key_of(key, xp, x)], CUBE)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("value", ["-1", "-x[key]", "xp.ones(7)"])
def test_writing(key, value):
    def written(xp, x):
        x[key_of(key, xp, x)] = eval(value, {"xp": xp, "x": x, "key": key_of(key, xp, x)})
        return x

    # With a bad key and a bad value, either error will do.
    if value != "xp.ones(7)" or key not in ("[3]", "[-4]"):
        agree(written, CUBE)


def random_view(choose, x):
    """The same for NumPy and Tempe, given the same random state."""
    kind = choose.choice(["slice", "slice", "transpose", "reshape"])
    if kind == "transpose":
        return x.transpose(choose.sample(range(x.ndim), x.ndim))
    if kind == "reshape" and x.size:
        return x.reshape(choose.choice([d for d in range(1, 7) if x.size % d == 0]), -1)
    entries = [slice(None), slice(1, None), slice(None, None, -1), slice(None, None, 2)]
    key = [choose.choice([*entries, n - 1] if n else entries) for n in x.shape]
    key.insert(choose.randint(0, len(key)), choose.choice([None, ...]))
    return x[tuple(key)]


@pytest.mark.parametrize("seed", range(100))
def test_views_share_writes_as_in_numpy(seed):
    def run(xp):
        choose = random.Random(seed)
        views = [xp.asarray(np.arange(120.0).reshape(4, 5, 6))]
        for step in range(12):
            views.append(random_view(choose, choose.choice(views[-3:])))
            target = choose.choice(views)
            if choose.random() < 0.3:
                target += step
            elif choose.random() < 0.5 and target.ndim and len(target):
                target[[-1, 0]] = xp.flip(target[[-1, 0]])
            else:
                target[...] = xp.arange(target.size).reshape(target.shape)
            if choose.random() < 0.3:
                del views[choose.randrange(len(views))]
        return views

    for actual, expected in zip(run(tp), run(np), strict=True):
        same(actual, expected)


@pytest.mark.parametrize("size", SIZES)
def test_a_write_changes_nothing_that_was_read_before(size):
    x = tp.asarray(np.ones(size))
    earlier = [x * 1, x.copy(), +x, tp.asarray(x, copy=True), x[0], x[tp.arange(size)], np.asarray(x)]
    x[:3] = 5
    x += 1
    assert all(np.all(np.asarray(value) == 1) for value in earlier)
    assert x[:4].tolist() == [6, 6, 6, 2]


@pytest.mark.parametrize("size", SIZES)
def test_overlapping_slices_do_not_read_their_own_writes(size):
    def shifted(xp, r):
        r[2:] = r[1:-1]
        r[1:-1] += r[:-2] * r[2:]
        r[:] = r[::-1]
        r[::2] = r[::-2]
        return r

    agree(shifted, np.arange(size))


def test_small_writes_reuse_the_memory():
    x = tp.asarray(np.zeros((1000, 1000)))
    row, flat = x[3], x.reshape(-1)

    def write():
        x[1, 2] = x[0, 0] + 1
        row[5:] = 2
        flat[7] = row[6]
        x[[4, 5]] = 3
        x[:, [8]] = 4
        x.T[9] = 5
        x[6] += 1
        x[7] = x[6]

    assert extra_memory(write)[1] < 1_000_000


def test_an_element_keeps_nothing_alive():
    before = tp.memory_use().current
    element = tp.asarray(np.ones(1_000_000))[5]
    assert tp.memory_use().current - before < 1000
    assert element == 1


@pytest.mark.parametrize(
    "statement",
    [
        "x += 0.5",
        "x /= 2",
        "x += xp.ones((2, 3), dtype=xp.int8)",
        "x[0] = 300",
        "x[:] = [1, 2, 300]",
        "x[0] = xp.nan",
        "x[0] = 2.7",
        "x *= xp.asarray([1000])",
        "x <<= 1",
        "x[:] = xp.ones((1, 1, 3))",
    ],
)
def test_writes_keep_the_type_and_shape(statement):
    def run(xp, x):
        exec(statement, {"xp": xp, "x": x})
        return x

    agree(run, np.arange(3, dtype=np.int8))


def test_a_refused_write_changes_nothing():
    x = tp.asarray(CUBE)
    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 5"):
        x.T[[0, 5]] = 1
    same(x, CUBE)


def test_in_place_operators_leave_other_names_of_a_scalar_alone():
    total = first = tp.sum(tp.arange(4))
    total /= 4
    assert (first.item(), total.item()) == (6, 1.5)


def test_a_view_of_a_view_can_go_on_for_ever():
    x = tp.arange(10_000)
    for _ in range(1000):
        x = x.reshape(-1, 2)[1:].reshape(-1)
    same(x, np.arange(2000, 10_000))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["int8", "float64", "complex64"])
@pytest.mark.parametrize(
    "key", ["i", ":, i", "..., i", "j, j[::-1]", ":, j, j", "1:, i[:, None], i", "k, k, k"]
)
def test_large_selections_with_repeated_indices(key, dtype, order):
    rng = np.random.default_rng(0)
    x = np.asarray(rng.integers(0, 99, (50, 60, 70)), dtype, order=order)
    k = rng.integers(-50, 50, 90_000)
    key = eval(f"np.s_[{key}]", {"np": np, "i": k[:60], "j": k[:1400], "k": k})
    values = rng.integers(0, 99, x[key].shape).astype(dtype)
    ours = tp.asarray(x)
    same(ours[key], x[key])
    same((ours + 1)[key], x[key] + 1)
    ours[key] = values
    x[key] = values
    same(ours, x)
