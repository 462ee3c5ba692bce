"""NumPy's own functions on Tempe arrays."""

import numpy as np
import pytest
from support import SIZES, extra_memory, same

import tempe as tp

LAZY = [
    "np.exp(x)",
    "np.arctan2(x, 2)",
    "np.absolute(-x) ** np.float32(2)",
    "np.ones(3) - x",
    "np.power(x, [1, 2, 3])",
    "np.add(x, 1, dtype=np.float32)",
    "np.add(x > 2, x > 3, dtype=int)",
    "np.less(x, 3, dtype=bool)",
    "np.multiply(x, 2.5, dtype=np.int32, casting='unsafe')",
    "np.matmul(x.T, x)",
    "np.concatenate([x, np.ones((1, 3))])",
    "np.concatenate((x, x), 1)",
    "np.concatenate((x, x), axis=None)",
    "np.stack(arrays=[x, x], axis=-1)",
    "np.std(x, ddof=1)",
    "np.std(x, 0, None, None, 1, True)",
    "np.mean(a=x, axis=(0, 1), dtype=None, out=None)",
    "np.amax(x, 1)",
    "np.sum(x, 0, np.float32)",
    "np.sum(x, where=x > 3, initial=2)",
    "np.max(x, axis=1, where=x < 5, initial=-1)",
    "np.argmin(x, axis=0, keepdims=True)",
    "np.clip(x, 2, 5)",
    "np.clip(x, a_min=None, a_max=5)",
    "np.where(x > 2, x, 0)",
    "np.transpose(x)",
    "np.transpose(x, (1, 0))",
    "np.reshape(x, (3, -1), order='C')",
    "np.ravel(x)",
    "np.copy(x)",
    "np.tile(x, reps=2)",
    "np.zeros_like(x, dtype=int)",
    "np.ones(3, like=x)",
    "np.sort(x, axis=0)",
    "np.linalg.matrix_transpose(x)",
    "np.linalg.norm(x, axis=1)",
    "np.einsum('ij,ik', x, x)",
    "np.add.reduce(x)",
    "np.add.reduce(x, None, np.int8)",
    "np.maximum.reduce(x, axis=1, keepdims=True, initial=4)",
    "np.logical_or.reduce(x > 3, (0, 1))",
    "np.add.accumulate(x)",
    "np.multiply.accumulate(x, 1)",
    "np.subtract.outer(x[:, 0], x[:2])",
]

IN_NUMPY = [
    "np.unwrap(x)",
    "np.subtract.reduce(x)",
    "np.add.reduceat(x, [0, 2])",
    "np.reshape(x, (3, -1), order='F')",
    "np.take(x, [100], mode='wrap')",
    "np.zeros_like(x, dtype=np.float16)",
    "np.add(x, 1, dtype=np.float16)",
    "np.add(x, np.float16(1))",
    "np.where(x > 2, 'a', 'b')",
    "np.block([[x], [x]])",
    "np.add(x, np.ma.masked_less(np.arange(3), 1)).mask",
    "(x * np.ma.masked_less(np.arange(3), 1)).mask",
    "np.concatenate([x, np.ma.zeros((1, 3))]).shape",
    "(*np.shape(x), np.ndim(x), np.size(x), np.size(x, 1))",
]

WRITES = [
    "np.negative(x, out=x)",
    "np.add(x[:-1], 1, x[1:])",
    "np.add(1, 2, out=x)",
    "np.sqrt(x, out=x, where=x > 3)",
    "np.less(x, 3, out=x)",
    "np.add.reduce(x, out=x[0])",
    "np.add.accumulate(x, out=x)",
    "np.divmod(x, 2, out=(x, None))[1]",
    "np.sum(x > 3, 0, None, x[1])",
    "np.clip(x, 2, 5, out=x)",
    "np.concatenate([-x[1:], -x[:1]], out=x)",
    "np.add.at(x, ([0, 0], [1, 1]), 5)",
    "np.copyto(x[1:], x[:-1])",
    "np.copyto(dst=x, src=0, where=x > 3)",
    "np.put(x, [0, 4], -1)",
    "np.putmask(x, x > 3, -x)",
    "np.place(x, x > 3, [1, 2])",
    "np.put_along_axis(x, np.argmax(x, 1, keepdims=True), 0, 1)",
    "np.fill_diagonal(x.T, 9)",
    "np.nan_to_num(np.divide(x, x > 3, out=x), copy=False)",
]


def values(rows=4):
    return np.arange(1.0, 3 * rows + 1).reshape(rows, 3) % 7


@pytest.mark.parametrize("code", LAZY)
def test_what_tempe_has_gives_a_tempe_array(code):
    expected = eval(code, {"np": np, "x": values()})
    same(eval(code, {"np": np, "x": tp.asarray(values())}), expected, rtol=1e-12)


def test_nothing_is_computed_on_the_way():
    x = tp.arange(3 * 10**12).reshape(-1, 3) % 7.0
    codes = [code for code in LAZY if "power" not in code]
    _, memory = extra_memory(lambda: [eval(code, {"np": np, "x": x}) for code in codes])
    assert memory < 10**5
    assert (np.size(x, 1), np.iscomplexobj(x)) == (3, False)
    assert np.exp(x, out=x, where=x > 2) is x


@pytest.mark.parametrize("code", IN_NUMPY)
def test_the_rest_runs_in_numpy(code):
    actual, expected = (eval(code, {"np": np, "x": x}) for x in (tp.asarray(values()), values()))
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


@pytest.mark.parametrize("rows", [4, 3001])
@pytest.mark.parametrize("code", WRITES)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_write_shows_in_the_array_and_in_no_earlier_value(code, rows):
    x, expected = tp.asarray(values(rows)), values(rows)
    earlier, exported, view = x + 0, np.asarray(x), x[::-1]
    result, expected_result = eval(code, {"np": np, "x": x}), eval(code, {"np": np, "x": expected})
    same(view, expected[::-1])
    assert (result is x) == (expected_result is expected)
    np.testing.assert_array_equal(np.asarray(result), expected_result)
    same(earlier, values(rows))
    same(earlier, exported)


@pytest.mark.parametrize("size", SIZES)
def test_numpy_arrays_are_written_to_only_when_asked(size):
    total = alias = np.ones(size)
    x = tp.arange(size)
    total += x
    np.multiply(x, total, out=total, where=x > 0)
    np.copyto(total, -x, where=x == 1)
    assert total is alias
    assert total[:3].tolist() == [1, -1, 6]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("np.add(x, 0.5, out=x.astype(int))", TypeError),
        ("np.add(x, 1, out=x[0])", ValueError),
        ("np.add(x, 1, out=x, where=x)", TypeError),
        ("np.sum(x, axis=2)", np.exceptions.AxisError),
        ("np.sum(x, colour=1)", TypeError),
        ("np.maximum.reduce(x, where=x > 1)", ValueError),
        ("np.copyto(x, 'text')", TypeError),
        ("np.put(x, [0, 99], 0)", IndexError),
    ],
)
def test_a_refused_call_changes_nothing(code, error):
    x = tp.asarray(values())
    for argument in (values(), x):
        with pytest.raises(error):
            eval(code, {"np": np, "x": argument})
    same(x, values())
