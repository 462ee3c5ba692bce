#pragma once

#include <optional>
#include <vector>

#include "array/array.h"

/// Sorting, searching and counting. Where the data decides a result's shape, the call computes that shape.
namespace tempe::ops {

/// Stable, in either direction. NaN counts as the greatest value.
Array sort(const Array& x, int axis = -1, bool descending = false);
Array argsort(const Array& x, int axis = -1, bool descending = false);

/// The int64 positions of the elements that are not zero, in row-major order: one vector for each axis.
std::vector<Array> nonzero(const Array& x);

/// The distinct elements in ascending order. Each NaN is distinct.
Array unique_values(const Array& x);

/// Element i counts the `i`s in a vector of integers that are not negative, as int64, or adds up their
/// `weights`, as float64. The result reaches the greatest of them, and has at least `min_length` elements.
Array bincount(const Array& x, const std::optional<Array>& weights = {}, int64_t min_length = 0);

}  // namespace tempe::ops
