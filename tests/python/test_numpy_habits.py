"""What programs written for NumPy rely on without saying so."""

import collections
import math

import numpy as np
import pytest
from support import agree, same

import tempe as tp

MATRIX = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize(
    "result",
    [
        "m.ravel()",
        "m[1:].ravel()",
        "m[:, None].ravel()",
        "m[:, 0].ravel()",
        "m[:, :1].ravel()",
        "m[0, ::-1].ravel()",
        "m.T.ravel()",
        "m.T.ravel('F')",
        "m.ravel('F')",
        "m[:, 0].reshape(-1)",
        "m.flatten()",
        "xp.meshgrid(m[0], m[1], sparse=True)[0]",
    ],
)
def test_a_write_reaches_the_source_only_where_numpy_gives_a_view(result):
    def program(xp, m):
        eval(result, {"xp": xp, "m": m})[...] = -1
        return m

    agree(program, MATRIX)


@pytest.mark.parametrize(
    "code",
    [
        "m.sum(1, where=m > 2)",
        "m[:0].max(initial=3)",
        "m.mean(axis=0, out=m[0].copy())",
        "m.clip(2, 5, out=m)",
        "m.take([20], mode='wrap')",
        "m.std(axis=0, dtype=None, out=None)",
        "m + range(4)",
        "divmod(7, m + 1)[1]",
        "xp.take(m, [])",
        "xp.gradient([1, xp.nan, 4, 6], [0, 2, 4, 6])",
        "xp.arange(start=1, stop=4)",
        "xp.linspace(start=[0, 1], stop=m[:, :1], num=3)",
        "xp.linspace(xp.float32(0), 1, 3)",
        "xp.linspace(0, [1j, 2], 4, endpoint=False)",
        "xp.histogramdd([3, 1, 2], 2)[0]",
        "xp.float32(2) * m.astype(xp.float32)",
        "xp.ones(1, xp.result_type(xp.float32, xp.float64(1)))",
        "xp.ones(1, xp.result_type(xp.float32, 1.0, True))",
    ],
)
def test_spellings(code):
    same(
        tp.asarray(eval(code, {"xp": tp, "m": tp.asarray(MATRIX)})),
        eval(code, {"xp": np, "m": MATRIX.copy()}),
    )


@pytest.mark.parametrize("shape", [(4, 5), (300, 701)])
@pytest.mark.parametrize(
    ("window", "axis"),
    [((2, 3), None), (4, 0), (0, -1), ((2, 2), (1, 1)), (2, None), (-1, 0), (999, 1), (2, 2)],
)
def test_sliding_windows(shape, window, axis):
    values = np.arange(math.prod(shape)).reshape(shape)
    agree(lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x * 2, window, axis), values)
    agree(lambda _, x: np.lib.stride_tricks.sliding_window_view(x, window, axis).sum(-1)[1:], values)


def test_elements_serve_as_numpy_scalars_do():
    labels = tp.asarray([2, 0, 2, 2**60 + 1])
    assert collections.Counter(labels) == {2: 2, 0: 1, 2**60 + 1: 1}
    assert [0] * labels[0] == [0, 0]
    same([1, 2] * labels[:1], [2, 4])
    assert (math.floor(labels[3]), math.ceil(labels[3])) == (2**60 + 1,) * 2
    assert math.trunc(labels[0] * -1.4) == -2
    assert labels[::2].tobytes() == np.array([2, 2]).tobytes()


def test_a_name_that_only_numpy_has_says_so():
    with pytest.raises(AttributeError, match=r"use numpy\.polyfit"):
        _ = tp.polyfit
    with pytest.raises(AttributeError, match=r"'nonsense'$"):
        _ = tp.nonsense
