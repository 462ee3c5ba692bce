#pragma once

#include "ops/operand.h"

/// Complex numbers and their parts. Every operation that has a meaning for complex numbers takes them, and
/// the others raise a type error.
namespace tempe::ops {

/// Of two real operands.
Array complex(const Operand& real, const Operand& imag);

// These take real arrays too.
Array real(const Array& x);
Array imag(const Array& x);
Array conj(const Array& x);
/// In radians, from -pi to pi.
Array angle(const Array& x);

}  // namespace tempe::ops
