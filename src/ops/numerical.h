#pragma once

#include <optional>

#include "ops/operand.h"

/// Numerical methods on sampled functions, and tolerances.
namespace tempe::ops {

/// The derivative along an axis: central differences inside, and one-sided ones of `edge_order` 1 or 2 at the
/// ends. `spacing` is the distance between samples, or a vector of their coordinates.
Array gradient(const Array& f, const Array& spacing, int axis, int64_t edge_order = 1);

/// The integral along an axis by the trapezoidal rule, with `spacing` likewise; coordinates may also have the
/// shape of `f`.
Array trapezoid(const Array& f, const Operand& spacing, int axis = -1);

/// The broken line through the points (`xp`, `fp`) at `x`. Outside them it is `left` and `right`, by default
/// the values at the ends, unless `x` has a `period`. Without one, `xp` must ascend.
Array interp(const Array& x, const Array& xp, const Array& fp, std::optional<double> left = {},
             std::optional<double> right = {}, std::optional<double> period = {});

/// The polynomial at `x`, with the highest power's coefficient first.
Array polyval(const Array& coefficients, const Array& x);

/// Whether `x` is within `absolute + relative * abs(y)` of `y`. An infinity is close only to itself.
Array isclose(const Operand& x, const Operand& y, const Operand& relative, const Operand& absolute,
              bool equal_nan = false);

/// Rounds to a multiple of 10 to the power `-decimals`; halves go to even.
Array round_decimals(const Array& x, int64_t decimals);

}  // namespace tempe::ops
