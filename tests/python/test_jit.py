"""A function under `tp.jit` does what it does in Python."""

import copy
import math

import numpy as np
import pytest

import tempe as tp

SCALE = 2.0
CASES = []


def case(*arguments, compiles=True):
    def add(function):
        CASES.append(pytest.param(function, arguments, compiles, id=function.__name__))
        return function

    return add


def numbers(*shape, dtype=np.float64):
    return (np.random.default_rng(sum(shape)).random(shape) * 9 + 1).astype(dtype)


def assert_same(result, expected):
    assert type(result) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(result, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray) and expected.dtype.names:
        np.testing.assert_array_equal(result, expected)
    elif isinstance(expected, np.ndarray | np.number | float | complex):
        single = np.asarray(expected).dtype in (np.float32, np.complex64)
        np.testing.assert_allclose(result, expected, rtol=1e-5 if single else 1e-12, strict=True)
    else:
        assert result == expected


@case(numbers(50), 7)
def smooth(a, steps):
    for _ in range(steps):
        a[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3


@case(numbers(3, 3), numbers(3, 3))
def views_of_formulas(a, b):
    for i in range(4):
        b += (a + i).T * np.diag(a @ b)
        a[0] = (a / b).reshape(-1)[2:5]


@case(numbers(40, dtype=np.int8), (2, 300))
def members(x, some):
    count = 0
    for i in range(len(x)):
        count += (i in (1, 5.0, count)) + 2 * (x[i] not in [3, i]) + 4 * (x[i] in some)
    return count


@case(numbers(3000).tolist(), list(range(3000)), np.zeros(3000, np.float32))
def long_lists(xs, ks, out):
    for i, (x, k) in enumerate(zip(xs, ks)):  # noqa: B905
        out[i] += x * k
    return sum(x * x for x in xs), sum(k**7 for k in ks), x, k


@case([1.0] * 3000, compiles=False)
def long_list_that_changes(xs):
    for i, x in enumerate(xs):
        xs[(i + 1) % len(xs)] += x
    return xs


@case(np.array([4, 3, 4, 6, 5, 0]))
def shifted(r):
    for _ in range(2):
        r[3:6] = r[2:5]
        r[::-1] += r
    return r


@case(numbers(40, dtype=np.float32))
def python_numbers_take_the_arrays_type(x):
    s = 0
    for i, value in enumerate(x):
        s += value * 0.1 + i
        x[i] = s / (i + 1)
    return s


@case(200)
def control(n):
    total, found = 0, None
    for i in range(2, n):
        if i % 7 == 0:
            continue
        for j in range(2, i):
            if i % j == 0 and not 3 < j < 6:
                break
        else:
            total += i if i > 50 or i == 3 else -i
    while True:
        n -= 13
        if n < 0:
            break
    return total, found, n, i


@case(numbers(30), 9.5)
def early_return(x, limit):
    for i in reversed(range(len(x))):
        if x[i] > limit:
            return i, x[i]
    return -1, 0.0


@case(15, compiles=False)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def clamp(x, low=0, *, high):
    return min(max(x, low), high), x < low


@case(numbers(9, 9))
def helpers_and_tuples(a):
    n, m = a.shape
    for i in range(-2, n + 2):
        k, was_low = clamp(i, high=n - 1)
        a[k, 0], a[0, k] = a[0, k] * SCALE, a[k, 0] + was_low
    return a[1:, ::2], m


@case(100)
def arithmetic(n):
    a, b, c = 1, 0.5, 0
    for i in range(1, n, 3):
        a = (a * 31 + (-i) // 4 + (-i) % 5 + i**2) % 100_003
        b += math.sin(i) / i + math.sqrt(a) ** 1.5 - abs(b) // 3 + float(i) ** -1
        c ^= (int(b) << 3) + round(b / 2) + math.floor(-b) + (~i >> 1) + (i > 4)
    return a, b, c


@case(numbers(12, 12))
def views(a):
    for i in range(1, 12):
        row = a[i]
        column = a.T[i - 1, ::-1]
        row[:i] -= column[:i].mean() * np.flip(row[:i])
        row += np.where(column > 5, 1, column) + a[:i].max(axis=0) + a[:i, :i].std() + np.argmin(row)


@case(np.zeros(10), numbers(300, dtype=np.int64), numbers(300))
def indirect(y, index, x):
    for i in range(len(x)):
        y[index[i]] += x[i]
        y[index[i : i + 3] - 5] += 1
        x[i] = x[index[:i]].sum() / (i + 1)


@case(numbers(5, 3), numbers(3, 3))
def rebinding(x, w):
    first = x
    for _ in range(6):
        x = np.tanh(x @ w / 50) + np.hstack((x[:, 1:], x[:, :1]))
        x[x > 9] = 0.5
    return x, first


@case(numbers(8), numbers(8) * 2, compiles=False)
def swapping(a, b):
    for _ in range(5):
        b[1:] = a[:-1] + 1
        a, b = b, a
    return a


@case(30)
def complex_numbers(n):
    out = np.zeros(n, complex)
    for k in range(n):
        z, c = 0j, complex(k / n - 1, 0.3)
        while abs(z) < 2 and out[k].real < 20:
            z = z * z + c
            out[k] += 1 + z * 0.01j
    return out


@case(numbers(20, dtype=np.uint8))
def small_integers(data):
    crc = 0xFFFF
    for byte in data:
        bits = 0xFF & byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0x8408 if (crc ^ int(bits)) & 1 else crc >> 1
            bits >>= 1
    return crc


@case(numbers(6), compiles=False)
def lists(x):
    kept = [v * 2 for v in x if v > 3]
    for a, b in zip(kept, (1, 2, 3)):  # noqa: B905
        x[b] = a
    kept.append(x.sum())
    return kept, f"{len(kept):03d}", 2**70


@case(numbers(6), numbers(6))
def outputs(x, y):
    for _ in range(3):
        np.multiply(x, y, x)
        np.sqrt(x, out=y)


@case(numbers(6, 7), numbers(6, 7, dtype=np.int32))
def masked_stores(x, counts):
    z = x / 9 + 0.3j
    for n in range(8):
        inside = np.less(abs(z), 1.5)
        counts[inside] += n
        z[inside] = z[inside] ** 2 + x[inside] / 20
        x[x > 5] = -np.sqrt(x[x > 5]) * n
        counts[x[:, 0] > 0] = x[x[:, 0] > 0] * 2
    return z


@case(numbers(90, dtype=np.float32), numbers(90, 3), numbers(90, dtype=np.int8))
def masked_folds(x, points, labels):
    out = np.zeros((9, 4), np.float32)
    for k in range(1, 10):
        own = labels == k
        picked = x[own]
        x[own] = 0
        if len(picked) > 0:
            out[k - 1, 3] = picked.mean() + np.sum(labels[own] * 2) + points[own].size + points[own].mean()
            out[k - 1, :3] = points[own].mean(axis=0)
    return out, x[x > 99].sum(), labels[labels > 3].mean(), points[points > 3].sum(0), len(points[points > 3])


@case(numbers(6), np.array([4, 4, 0]), numbers(6) > 4, compiles=False)
def what_only_looks_like_a_masked_formula(x, positions, mask):
    x[positions] = x[positions] * 2
    x[mask] = x[mask] + np.arange(mask.sum())
    x[mask] -= x[mask].mean()
    picked = x[positions]
    return picked.sum(), x[mask] * 2


@case(numbers(7), numbers(7))
def arguments_updated_in_place(position, velocity):
    for i in range(5):
        position += velocity / 2
        if i % 2:
            velocity -= position
    return position


@case(numbers(12, 9, 7), numbers(13, 9, 7))
def sweeps(a, b):
    last = np.ones((12, 9))
    for k in range(1, 7):
        mean = (b[1:, :, k] + b[:-1, :, k]) / 2
        scale = 1 / (mean + a[:, :, k - 1] * last)
        a[:, :, k] *= scale
        last[:] = scale + mean
    for k in range(1, 7):
        step = a[:, :, k] - a[:, :, k - 1]
        b[1:, :, k] = step
        a[:, :, k] = b[:-1, :, k] + step[::-1]
    return last


@case(numbers(7, 7))
def neighbours(a):
    weights = a[0, 0], a[1, 1], a[2, 2]
    for i in range(1, 6):
        for (di, dj), w in [((-1, 0), 0.5), ((1, 0), 0.25), ((0, -1), 2.0)]:
            a[i, i] += w * a[i + di, i + dj] * weights[di]


@case(numbers(9), compiles=False)
def generators(x):
    sign = max(-numbers for numbers in x)
    return sum(v * v for v in x), any(x[i] > 0 for i in range(99)), all(a < b for a in x for b in x), sign


@case(numbers(9), compiles=False)
def unpacked_generators(x):
    first, second = (v * 2 for v in (x[1:], x[:-1]))
    [low, high] = (x[i] + 1 for i in range(9) if i % 8 == 0)
    return first - second, low, high


@case(40, compiles=False)
def long_integers(n):
    product, equal = 1, 0
    for i in range(1, n):
        product *= i
    for i in range(n):
        equal += 2**53 + i == 2.0**53
    return product, equal


@case(np.array(1.0), numbers(5), compiles=False)
def arrays_of_no_axes(given, x):
    made = other_name = np.zeros(())
    for v in x:
        made += v
        given *= v
    return other_name


@case(np.zeros(3, [("x", "f8"), ("n", "i4")]), numbers(4), compiles=False)
def fields_and_lists_of_indices(records, x):
    for i in range(3):
        records["x"][i] = i + 1
        records["n"][i] = records["x"].sum()
    np.add.at(x, [0, 0], 1)
    return records["x"] + records["n"]


@pytest.mark.parametrize(("function", "arguments", "compiles"), CASES)
def test_agrees_with_python(function, arguments, compiles):
    theirs, ours = copy.deepcopy(arguments), copy.deepcopy(arguments)
    compiled = tp.jit(function)
    assert_same(compiled(*ours), function(*theirs))
    assert_same(ours, theirs)
    report = compiled.explain(*copy.deepcopy(arguments))
    assert not compiles or report.rfind("a compiled loop") > report.rfind("round by round"), report


def test_results_are_writable_and_arguments_come_back_as_themselves():
    x = np.arange(5000.0)
    same, part, new, copied = tp.jit(lambda a: (a, a[2:], a + 1, a.copy()))(x)
    part[0] = new[0] = copied[3] = -1
    assert same is x
    assert x[:4].tolist() == [0, 1, -1, 3]


def double_and_add(x, y):
    x *= 2
    for i in range(len(x)):
        y[i] += x[i]
    return x + y


@pytest.mark.parametrize(
    "split",
    [
        lambda b: (b[:4], b[2:6]),
        lambda b: (b, b),
        lambda b: (b[::2], b[::-2]),
        lambda b: (b.reshape(2, 4)[:, 1:3], b.reshape(2, 4).T[:2]),
    ],
    ids=["shifted", "same", "reversed", "reshaped"],
)
def test_arguments_may_overlap(split):
    ours, theirs = np.arange(8.0), np.arange(8.0)
    assert_same(tp.jit(double_and_add)(*split(ours)), double_and_add(*split(theirs)))
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    "make", [lambda x: x[::-2], lambda x: x.astype(">f8"), tp.asarray], ids=["strided", "swapped", "tempe"]
)
def test_any_array_is_written_to(make):
    ours, theirs = make(numbers(60)), np.array(make(numbers(60)))
    tp.jit(smooth)(ours, steps=3)
    smooth(theirs, 3)
    np.testing.assert_array_equal(ours, theirs)


def test_a_read_only_array_stays_as_it_is():
    x = numbers(9)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        tp.jit(smooth)(x, 1)
    np.testing.assert_array_equal(x, numbers(9))


def test_outer_names_are_read_at_each_call(monkeypatch):
    offset, change = 1, math.sin

    def inner(i):
        return change(i) * SCALE + offset

    def total(n):
        s = 0.0
        for i in range(n):
            s += inner(i)
        return s

    compiled = tp.jit(total)
    for offset, change in ((1, math.sin), (5, math.sin), (7, math.cos)):  # noqa: B007
        monkeypatch.setitem(globals(), "SCALE", offset / 3)
        assert compiled(40) == pytest.approx(total(40), rel=1e-14)


def test_a_new_length_compiles_nothing():
    compiled = tp.jit(smooth)
    compiled(numbers(100), 20)
    before = tp.kernel_counts().compiled
    compiled(numbers(131), 23)
    assert tp.kernel_counts().compiled == before


def test_a_new_length_compiles_nothing_where_indices_are_checked():
    @tp.jit
    def follow(links):
        at = 0
        for _ in range(5000):
            at = links[at]
        return at

    assert follow(np.roll(np.arange(100), -1)) == 0
    before = tp.kernel_counts().compiled
    assert follow(np.roll(np.arange(131), -1)) == 5000 % 131
    assert tp.kernel_counts().compiled == before


def fails(x, kind):
    n = 3
    for i in range(100):
        x[0] += 1
        if kind == 0:
            x[i] = 0
        elif kind == 1:
            n += 1 // (50 - i)
        elif kind == 2:
            n = n * n
        elif kind == 3:
            x[1] = math.sqrt(20 - i)
        elif i == 30:
            raise AssertionError("too {far}")
    return n


@pytest.mark.parametrize(
    ("kind", "error", "text"),
    [
        (0, IndexError, r"index 9 is out of bounds[\s\S]*x\[i\] = 0"),
        (1, ZeroDivisionError, r"test_jit.py:\d+:18"),
        (2, OverflowError, "64 bits"),
        (3, ValueError, "math domain error"),
        (4, AssertionError, "too {far}"),
    ],
)
def test_errors_in_compiled_loops(kind, error, text):
    x = np.zeros(9)
    with pytest.raises(error, match=text):
        tp.jit(fails)(x, kind)
    assert x[0] > 0  # What it wrote before the error stays.


def store(x, value, rounds):
    for i in range(rounds):
        x[i] = value
    x[-1] = value


@pytest.mark.parametrize("rounds", [0, 2])
@pytest.mark.parametrize(
    ("dtype", "value", "error"),
    [
        (np.int64, np.float64("nan"), ValueError),
        (np.int8, np.int64(300), OverflowError),
        (np.uint8, 300.5, OverflowError),
    ],
)
def test_a_number_must_fit_the_integers_that_store_it(dtype, value, error, rounds):
    for function in (store, tp.jit(store)):
        x = np.zeros(3, dtype)
        with pytest.raises(error):
            function(x, value, rounds)
        assert not x.any()


def test_endless_recursion_is_an_error():
    def down(n):
        return down(n - 1)

    with pytest.raises(RecursionError):
        tp.jit(down)(0)


def test_what_cannot_be_compiled_is_named_with_its_line():
    def guarded(x):
        try:
            return x
        finally:
            pass

    with pytest.raises(SyntaxError, match="cannot compile `try`") as caught:
        tp.jit(guarded)(1)
    assert caught.value.text.strip() == "try:"
