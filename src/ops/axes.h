#pragma once

#include <optional>

#include "base/shape.h"

namespace tempe::ops {

/// Axes as a user gives them: in any order, negative from the end. None stands for all.
using OptionalAxes = std::optional<Axes>;

/// The axis counted from the start. Raises an error if there is no such axis.
int checked_axis(int axis, int rank);

/// Likewise for several, whose order is kept. Raises an error if one is repeated.
Axes checked_axes(const OptionalAxes& axes, int rank);

/// The ascending axes that are not among `axes`.
Axes other_axes(const Axes& axes, int rank);

/// As `checked_axes`, for an order of all the axes.
Axes checked_order(const Axes& order, int rank);

/// The order of axes that swaps the last two.
Axes matrix_transpose_order(const Shape& shape);

/// The order of axes that puts `sources` at `destinations` and keeps the order of the others.
Axes moved_order(const Axes& sources, const Axes& destinations, int rank);

/// The extents of `axes`.
Shape extents(const Shape& shape, const Axes& axes);

/// `target` with its extent of -1, if any, filled in. Raises an error unless it has as many elements as
/// `shape`.
Shape checked_reshape(const Shape& shape, Shape target);

/// With axes of extent 1 at these places of the result, or without these axes of extent 1.
Shape expanded_shape(const Shape& shape, const Axes& axes);
Shape squeezed_shape(const Shape& shape, const OptionalAxes& axes);

/// The shape that both broadcast to. Raises an error if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);

bool broadcasts_to(const Shape& shape, const Shape& target);

/// The elements of `a`, then those of `b`: for shapes and axes.
template <class T>
std::vector<T> joined(std::vector<T> a, const std::vector<T>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// A range for each axis that takes all of it.
std::vector<Range> whole_ranges(const Shape& shape);

}  // namespace tempe::ops
