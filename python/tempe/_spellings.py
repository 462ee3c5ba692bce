"""NumPy's other names for functions of the Array API, and its element-wise shorthands."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from tempe import _elementwise, _reductions
from tempe._creation import asarray
from tempe._dtypes import result_type

if TYPE_CHECKING:
    from collections.abc import Sequence

    from tempe._typing import Array, ArrayLike

absolute = _elementwise.abs
amax = _reductions.max
amin = _reductions.min
arccos = _elementwise.acos
arccosh = _elementwise.acosh
arcsin = _elementwise.asin
arcsinh = _elementwise.asinh
arctan = _elementwise.atan
arctan2 = _elementwise.atan2
arctanh = _elementwise.atanh
around = _elementwise.round
bitwise_not = invert = _elementwise.bitwise_invert
fix = _elementwise.trunc
left_shift = _elementwise.bitwise_left_shift
mod = _elementwise.remainder
power = _elementwise.pow
right_shift = _elementwise.bitwise_right_shift
true_divide = _elementwise.divide


def _floats(x: ArrayLike) -> Array:
    """In the type that `sqrt` gives."""
    x = asarray(x)
    return x if x.dtype.kind in "fc" else x.astype("float32" if x.itemsize <= 2 else "float64")


def fabs(x: ArrayLike, /) -> Array:
    """The absolute value, as a float."""
    return abs(_floats(x))


def rint(x: ArrayLike, /) -> Array:
    """Rounds to a whole float; halves go to even."""
    return _floats(x).round()


def deg2rad(x: ArrayLike, /) -> Array:
    """Degrees as radians."""
    return _floats(x) * (math.pi / 180)


def rad2deg(x: ArrayLike, /) -> Array:
    """Radians as degrees."""
    return _floats(x) * (180 / math.pi)


radians = deg2rad
degrees = rad2deg


def isposinf(x: ArrayLike, /) -> Array:
    """Whether each element is positive infinity."""
    return asarray(x) == math.inf


def isneginf(x: ArrayLike, /) -> Array:
    """Whether each element is negative infinity."""
    return asarray(x) == -math.inf


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`."""
    return _elementwise.floor_divide(x1, x2), _elementwise.remainder(x1, x2)


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    """The choice of the first condition that holds, or `default` where none does."""
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError(
            f"select needs as many choices as conditions, not {len(choicelist)} for {len(condlist)}"
        )
    choices: list[Any] = [
        x if type(x) in (int, float, complex) else asarray(x) for x in (*choicelist, default)
    ]
    default = asarray(default, dtype=result_type(*choices))
    for condition, choice in zip(condlist[::-1], choices[-2::-1], strict=True):
        default = _elementwise.where(condition, choice, default)
    return default
