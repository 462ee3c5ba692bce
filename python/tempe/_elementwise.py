"""Element-wise functions. Operands broadcast, and are promoted to one type."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

from tempe import _core
from tempe._creation import asarray

if TYPE_CHECKING:
    from collections.abc import Callable

    from tempe._typing import Array, ArrayLike


def named[F: Callable[..., object]](function: F, name: str, doc: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _unary(name: str, doc: str) -> Callable[[ArrayLike], Array]:
    operation = getattr(_core, name)

    def function(x: ArrayLike, /) -> Array:
        result: Array = operation(x)
        return result

    return named(function, name, doc)


def _binary(name: str, doc: str) -> Callable[[ArrayLike, ArrayLike], Array]:
    operation = getattr(_core, name)

    def function(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        result: Array = operation(x1, x2)
        return result

    return named(function, name, doc)


positive = _unary("positive", "`+x`.")
negative = _unary("negative", "`-x`.")
abs = _unary("abs", "The absolute value.")
sign = _unary("sign", "-1, 0 or 1; NaN for NaN.")
square = _unary("square", "`x * x`.")
reciprocal = _unary("reciprocal", "`1 / x`, in the type of `x`.")
floor = _unary("floor", "Rounds down.")
ceil = _unary("ceil", "Rounds up.")
trunc = _unary("trunc", "Rounds towards zero.")
sqrt = _unary("sqrt", "The square root.")
exp = _unary("exp", "e to the power `x`.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near zero.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near zero.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
sin = _unary("sin", "The sine of radians.")
cos = _unary("cos", "The cosine of radians.")
tan = _unary("tan", "The tangent of radians.")
asin = _unary("asin", "The inverse sine.")
acos = _unary("acos", "The inverse cosine.")
atan = _unary("atan", "The inverse tangent.")
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
erf = _unary("erf", "The error function.")
isnan = _unary("isnan", "Whether each element is NaN.")
isinf = _unary("isinf", "Whether each element is infinite.")
isfinite = _unary("isfinite", "Whether each element is neither infinite nor NaN.")
signbit = _unary("signbit", "Whether the sign bit is set, as it is in -0.0.")
logical_not = _unary("logical_not", "Whether each element is zero.")
angle = _unary("angle", "The angle of a complex number in radians, from -pi to pi.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")

add = _binary("add", "`x1 + x2`.")
subtract = _binary("subtract", "`x1 - x2`.")
multiply = _binary("multiply", "`x1 * x2`.")
divide = _binary("divide", "`x1 / x2`. Integers give float64.")
floor_divide = _binary("floor_divide", "`x1 // x2`. An integer divided by zero gives zero.")
remainder = _binary("remainder", "`x1 % x2`, with the sign of `x2`.")
fmod = _binary("fmod", "The remainder with the sign of `x1`, as in C.")
pow = _binary("pow", "`x1 ** x2`.")
minimum = _binary("minimum", "The smaller of the two; NaN if either is.")
maximum = _binary("maximum", "The larger of the two; NaN if either is.")
fmin = _binary("fmin", "The smaller of the two; NaN only if both are.")
fmax = _binary("fmax", "The larger of the two; NaN only if both are.")
atan2 = _binary("atan2", "The angle of the point with y = `x1` and x = `x2`.")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow.")
copysign = _binary("copysign", "`x1` with the sign of `x2`.")
nextafter = _binary("nextafter", "The next float after `x1` towards `x2`.")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow.")
equal = _binary("equal", "`x1 == x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
logical_and = _binary("logical_and", "Whether both are not zero.")
logical_or = _binary("logical_or", "Whether either is not zero.")
logical_xor = _binary("logical_xor", "Whether exactly one is not zero.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.")


def round(x: ArrayLike, /, decimals: int = 0) -> Array:
    """Rounds to so many decimal places; halves go to even."""
    return _core.round_decimals(x, decimals)


def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    return _core.conj(x)


def real(x: ArrayLike, /) -> Array:
    """A view of the real part."""
    return asarray(x).real


def imag(x: ArrayLike, /) -> Array:
    """A view of the imaginary part; zeros for a real array."""
    return asarray(x).imag


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """`x1` where the condition holds, and `x2` elsewhere. With neither, `nonzero(condition)`."""
    if (x1 is None) != (x2 is None):
        raise ValueError("where takes both of its alternatives, or neither")
    return _core.nonzero(condition) if x1 is None else _core.where(condition, x1, x2)


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Array:
    """The elements limited to the bounds that are given. `a_min` and `a_max` are their older names."""
    return _core.clip(x, a_min if min is None else min, a_max if max is None else max)
