"""Element-wise operations: their values, promotion and refusals are NumPy's."""

import itertools
import operator

import numpy as np
import pytest
import scipy.special
from support import DTYPES, agree, same

import tempe as tp

EXACT_UNARY = """
positive negative abs sign square floor ceil trunc round isnan isinf isfinite signbit logical_not
bitwise_invert
"""
ROUNDED_UNARY = """
sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
"""
EXACT_BINARY = """
add subtract multiply divide remainder fmod minimum maximum fmin fmax equal not_equal less
less_equal greater greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
bitwise_left_shift bitwise_right_shift
"""
ROUNDED_BINARY = "pow atan2 hypot copysign nextafter logaddexp"
SOME_DTYPES = ["bool", "int8", "int64", "uint32", "float32", "float64"]


def samples(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if "int" in dtype:
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 2, 3, 7, 100], dtype)
    return np.array(
        [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -7.25, 1e-20, 30, 1e20, np.inf, -np.inf, np.nan], dtype
    )


def tolerance(dtype):
    return 1e-6 if np.dtype(dtype).itemsize <= 4 else 1e-15


@pytest.mark.parametrize("name", EXACT_UNARY.split())
def test_exact_unary(name):
    for dtype in SOME_DTYPES[name == "round" :]:
        agree(lambda xp, x: getattr(xp, name)(x), samples(dtype))


@pytest.mark.parametrize("name", ROUNDED_UNARY.split())
def test_rounded_unary(name):
    for dtype in ["int16", "int64", "float32", "float64"]:
        agree(lambda xp, x: getattr(xp, name)(x), samples(dtype), rtol=tolerance(dtype))


def test_erf():
    same(tp.erf(samples("float64")), scipy.special.erf(samples("float64")), rtol=1e-15)


@pytest.mark.parametrize("name", EXACT_BINARY.split())
def test_exact_binary(name):
    for dtype in SOME_DTYPES:
        agree(lambda xp, x: getattr(xp, name)(x[:, None], x), samples(dtype))


def test_floor_divide():
    for x in map(samples, SOME_DTYPES):
        agree(lambda xp, x, y: x[:, None] // y, x[~np.isinf(x)], x)
    same(tp.floor_divide(np.inf, [2, -2, np.inf]), [np.inf, -np.inf, np.nan])


@pytest.mark.parametrize("name", ROUNDED_BINARY.split())
def test_rounded_binary(name):
    for dtype in ["uint16", "int64", "float32", "float64"]:
        agree(lambda xp, x: getattr(xp, name)(x[:, None], x), samples(dtype), rtol=tolerance(dtype))


def test_promotion_of_arrays():
    for types in itertools.product(DTYPES, repeat=2):
        assert tp.result_type(*types) == np.result_type(*types)
        assert tp.can_cast(*types) == np.can_cast(*types)
    for types in itertools.product(["int8", "int16", "uint16", "uint64", "float32"], repeat=3):
        assert tp.result_type(*types) == np.result_type(*types)


@pytest.mark.parametrize(
    "number", [True, 3, -3, 300, 2**63, 2**70, 0.1, np.float64(0.1), np.int16(3)], ids=repr
)
def test_python_numbers_are_weak_and_numpy_scalars_are_not(number):
    for dtype, function in itertools.product(SOME_DTYPES, [operator.add, operator.truediv, operator.lt]):
        if dtype != "bool" or abs(number) < 2**63:
            agree(lambda xp, x, f=function: f(x, number), samples(dtype))
            agree(lambda xp, x, f=function: f(number, x), samples(dtype))


@pytest.mark.parametrize("function", [operator.eq, operator.ne, operator.lt, operator.ge])
def test_signed_and_unsigned_compare_exactly(function):
    signed, unsigned = np.array([-1, 0, 2**63 - 1]), np.array([0, 2**63 - 1, 2**63, 2**64 - 1], np.uint64)
    agree(lambda xp, x, y: function(x[:, None], y), signed, unsigned)
    agree(lambda xp, x, y: function(y, x[:, None]), signed, unsigned)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, 0.5, -0.5])
def test_scalar_powers(exponent):
    agree(lambda xp, x: x**exponent, samples("float64"), rtol=1e-15)
    agree(lambda xp, x: x**exponent, samples("int32")[1:], rtol=1e-15)


def test_where_and_clip():
    x = samples("float32")
    agree(lambda xp, x: xp.where(x, x[:, None], 2), x)
    agree(lambda xp, x: xp.where(x > 0, 1, 0.5), x)
    agree(lambda xp, x: xp.clip(x, -1, x[:, None]), x)
    agree(lambda xp, x: xp.clip(x, max=1), x)
    agree(lambda xp, x: xp.clip(x, -5, 1000), samples("uint8"))


def test_casts():
    for source, target in itertools.product(SOME_DTYPES, DTYPES):
        agree(lambda xp, x, to=target: xp.astype(x, to), np.array([0, 1, 2.75, 100]).astype(source))


@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_float_out_of_range_saturates(shape):
    for value, expected in [(1e30, 127), (-np.inf, -128), (np.nan, 0)]:
        same(tp.astype(np.full(shape, value), tp.int8), np.full(shape, expected, np.int8))


def test_shapes_that_do_not_broadcast_are_named():
    with pytest.raises(ValueError, match="2x3 and 4"):
        tp.ones((2, 3)) + tp.ones(4)
    with pytest.raises(ValueError, match="5 and 2x3"):
        tp.where(tp.ones(5), tp.ones((2, 3)), 0)
