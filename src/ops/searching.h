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

/// The order that sorts by the last of the `keys` along their first axis, then by the one before, and so on.
Array lexsort(const Array& keys, int axis = -1);

/// Whether no element of a vector is less than the one before, or NaN. It is computed at once.
bool is_ascending(const Array& vector);

/// The int64 place in a sorted vector of each of the `values`: before equal elements, or to their `right`.
Array searchsorted(const Array& sorted, const Array& values, bool right = false);

/// The bin of each element among ascending or descending `edges`. A bin holds its lower edge, or with `right`
/// its upper one.
Array digitize(const Array& x, const Array& edges, bool right = false);

/// Element i counts the `i`s in a vector of integers that are not negative, as int64, or adds up their
/// `weights`, as float64. The result reaches the greatest of them, and has at least `min_length` elements.
Array bincount(const Array& x, const std::optional<Array>& weights = {}, int64_t min_length = 0);

}  // namespace tempe::ops
