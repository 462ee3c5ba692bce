#pragma once

#include <string>

#include "array/array.h"

namespace tempe::ops {

/// The convolution of two vectors. The mode "full" has every shift at which they meet, "same" the middle
/// ones, as many as the longer vector has elements, and "valid" those at which they overlap wholly.
Array convolve(const Array& x, const Array& y, const std::string& mode);

/// Likewise the sums of `x[n + k] * conj(y[n])`.
Array correlate(const Array& x, const Array& y, const std::string& mode);

}  // namespace tempe::ops
