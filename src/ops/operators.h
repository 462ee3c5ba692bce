#pragma once

#include "ops/elementwise.h"

/// C++'s operators beyond the arithmetic of `elementwise.h`. All have NumPy's meaning and give arrays.
namespace tempe::ops {

inline Array operator+(const Array& x) { return positive(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }
inline Array operator%(const Operand& x, const Operand& y) { return remainder(x, y); }
inline Array operator^(const Operand& x, const Operand& y) { return bitwise_xor(x, y); }
inline Array operator<<(const Operand& x, const Operand& y) { return bitwise_left_shift(x, y); }
inline Array operator>>(const Operand& x, const Operand& y) { return bitwise_right_shift(x, y); }
inline Array operator==(const Operand& x, const Operand& y) { return equal(x, y); }
inline Array operator!=(const Operand& x, const Operand& y) { return not_equal(x, y); }
inline Array operator&&(const Operand& x, const Operand& y) { return logical_and(x, y); }
inline Array operator||(const Operand& x, const Operand& y) { return logical_or(x, y); }

// These rebind `x`, perhaps to another type or shape. Its copies keep the old value.
inline Array& operator+=(Array& x, const Operand& y) { return x = x + y; }
inline Array& operator-=(Array& x, const Operand& y) { return x = x - y; }
inline Array& operator*=(Array& x, const Operand& y) { return x = x * y; }
inline Array& operator/=(Array& x, const Operand& y) { return x = x / y; }
inline Array& operator%=(Array& x, const Operand& y) { return x = x % y; }
inline Array& operator&=(Array& x, const Operand& y) { return x = x & y; }
inline Array& operator|=(Array& x, const Operand& y) { return x = x | y; }
inline Array& operator^=(Array& x, const Operand& y) { return x = x ^ y; }
inline Array& operator<<=(Array& x, const Operand& y) { return x = x << y; }
inline Array& operator>>=(Array& x, const Operand& y) { return x = x >> y; }

}  // namespace tempe::ops
