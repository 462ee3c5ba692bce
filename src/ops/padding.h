#pragma once

#include <optional>
#include <string>

#include "array/array.h"

/// Making arrays longer from their own elements.
namespace tempe::ops {

/// Repeats each slice along an axis: all equally often, or each as often as a vector of `counts` says.
Array repeat(const Array& x, const Array& counts, int axis);

/// Each run of `length` slices along an axis. The axis counts the runs, and a new last one goes along them.
Array sliding_windows(const Array& x, int64_t length, int axis);

/// Extends both ends of each axis in turn, by one of NumPy's modes. `widths` and `values` broadcast to a pair
/// for each axis. The values are the constants of "constant", the ends of "linear_ramp", and the number of
/// elements behind "maximum", "minimum", "mean" and "median".
Array pad(const Array& x, const Array& widths, const std::string& mode,
          const std::optional<Array>& values = {});

}  // namespace tempe::ops
