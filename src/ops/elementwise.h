#pragma once

#include <optional>

#include "ops/operand.h"

/// Element-wise operations. Operands broadcast, and are promoted to one type.
namespace tempe::ops {

// These keep the operand's type, but the `abs` of a complex number is real.
Array positive(const Array& x);
Array negative(const Array& x);
Array abs(const Array& x);
Array sign(const Array& x);
Array square(const Array& x);
Array reciprocal(const Array& x);
Array floor(const Array& x);
Array ceil(const Array& x);
Array trunc(const Array& x);
Array round(const Array& x);            ///< Halves go to even.
Array round_half_away(const Array& x);  ///< Halves go away from zero, as in C.
Array bitwise_invert(const Array& x);

// These give floats: see `float_type`.
Array sqrt(const Array& x);
Array exp(const Array& x);
Array expm1(const Array& x);
Array log(const Array& x);
Array log1p(const Array& x);
Array log2(const Array& x);
Array log10(const Array& x);
Array sin(const Array& x);
Array cos(const Array& x);
Array tan(const Array& x);
Array asin(const Array& x);
Array acos(const Array& x);
Array atan(const Array& x);
Array sinh(const Array& x);
Array cosh(const Array& x);
Array tanh(const Array& x);
Array asinh(const Array& x);
Array acosh(const Array& x);
Array atanh(const Array& x);
Array erf(const Array& x);
Array atan2(const Operand& x, const Operand& y);
Array hypot(const Operand& x, const Operand& y);
Array copysign(const Operand& x, const Operand& y);
Array nextafter(const Operand& x, const Operand& y);
Array logaddexp(const Operand& x, const Operand& y);

// Integers wrap, and an integer division by zero gives zero.
Array add(const Operand& x, const Operand& y);
Array subtract(const Operand& x, const Operand& y);
Array multiply(const Operand& x, const Operand& y);
/// Integers give float64.
Array divide(const Operand& x, const Operand& y);
/// Rounds down.
Array floor_divide(const Operand& x, const Operand& y);
/// Has the divisor's sign.
Array remainder(const Operand& x, const Operand& y);
/// As `/` in C: integers stay integers and round towards zero.
Array truncating_divide(const Operand& x, const Operand& y);
/// As `%` in C: has the dividend's sign.
Array fmod(const Operand& x, const Operand& y);
/// A negative integer exponent of an integer is an error, so an exponent of a signed type is computed.
Array pow(const Operand& x, const Operand& y);
/// Likewise, but such a power rounds towards zero.
Array truncating_pow(const Operand& x, const Operand& y);
/// NaN if either is.
Array minimum(const Operand& x, const Operand& y);
Array maximum(const Operand& x, const Operand& y);
/// NaN only if both are.
Array fmin(const Operand& x, const Operand& y);
Array fmax(const Operand& x, const Operand& y);
Array bitwise_and(const Operand& x, const Operand& y);
Array bitwise_or(const Operand& x, const Operand& y);
Array bitwise_xor(const Operand& x, const Operand& y);
Array bitwise_left_shift(const Operand& x, const Operand& y);
Array bitwise_right_shift(const Operand& x, const Operand& y);

// These give bool.
Array isnan(const Array& x);
Array isinf(const Array& x);
Array isfinite(const Array& x);
Array signbit(const Array& x);
Array logical_not(const Array& x);
Array equal(const Operand& x, const Operand& y);
Array not_equal(const Operand& x, const Operand& y);
Array less(const Operand& x, const Operand& y);
Array less_equal(const Operand& x, const Operand& y);
Array greater(const Operand& x, const Operand& y);
Array greater_equal(const Operand& x, const Operand& y);
Array logical_and(const Operand& x, const Operand& y);
Array logical_or(const Operand& x, const Operand& y);
Array logical_xor(const Operand& x, const Operand& y);

/// `x` where the condition is not zero, and `y` elsewhere.
Array where(const Operand& condition, const Operand& x, const Operand& y);

/// A bound that is absent does not apply.
Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high);

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator!(const Array& x) { return logical_not(x); }
inline Array operator+(const Operand& x, const Operand& y) { return add(x, y); }
inline Array operator-(const Operand& x, const Operand& y) { return subtract(x, y); }
inline Array operator*(const Operand& x, const Operand& y) { return multiply(x, y); }
inline Array operator/(const Operand& x, const Operand& y) { return divide(x, y); }
inline Array operator&(const Operand& x, const Operand& y) { return bitwise_and(x, y); }
inline Array operator|(const Operand& x, const Operand& y) { return bitwise_or(x, y); }
inline Array operator<(const Operand& x, const Operand& y) { return less(x, y); }
inline Array operator<=(const Operand& x, const Operand& y) { return less_equal(x, y); }
inline Array operator>(const Operand& x, const Operand& y) { return greater(x, y); }
inline Array operator>=(const Operand& x, const Operand& y) { return greater_equal(x, y); }

}  // namespace tempe::ops
