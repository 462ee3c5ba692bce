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

/// The extents of `axes`.
Shape extents(const Shape& shape, const Axes& axes);

/// The shape that both broadcast to. Raises an error if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);

bool broadcasts_to(const Shape& shape, const Shape& target);

}  // namespace tempe::ops
