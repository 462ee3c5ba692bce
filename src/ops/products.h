#pragma once

#include <span>

#include "array/array.h"

/// Products that are made of those in `linalg.h`.
namespace tempe::ops {

/// Sums over the last axis of `x` and the last but one of `y`, or its only one. `inner` takes the last of
/// both. An operand with no axes multiplies.
Array dot(const Array& x, const Array& y);
Array inner(const Array& x, const Array& y);

/// Of all the elements, with those of `x` conjugated.
Array vdot(const Array& x, const Array& y);

/// A block for each element of `x`: that element times `y`.
Array kron(const Array& x, const Array& y);

/// Of the vectors of three elements along an axis of each. The other axes broadcast.
Array cross(const Array& x, const Array& y, int x_axis = -1, int y_axis = -1, int result_axis = -1);

/// By repeated squaring. A negative power is that of the inverse.
Array matrix_power(const Array& x, int64_t power);

/// The product of 2 to 1024 matrices, in the order with the fewest multiplications. The first and the last
/// may be vectors.
Array multi_dot(std::span<const Array> factors);

}  // namespace tempe::ops
