#include "ops/axes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tempe::ops {

int checked_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::Axis, "axis {} is out of bounds for an array with {} {}", axis, rank,
         rank == 1 ? "axis" : "axes");
  }
  return axis < 0 ? axis + rank : axis;
}

Axes checked_axes(const OptionalAxes& axes, int rank) {
  if (!axes) return other_axes({}, rank);
  Axes result = *axes;
  for (auto axis = result.begin(); axis != result.end(); ++axis) {
    *axis = checked_axis(*axis, rank);
    if (std::find(result.begin(), axis, *axis) != axis) {
      fail(ErrorKind::Value, "axis {} is repeated in ({})", *axis, fmt::join(*axes, ", "));
    }
  }
  return result;
}

Axes other_axes(const Axes& axes, int rank) {
  Axes others;
  others.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

Axes checked_order(const Axes& order, int rank) {
  if (std::cmp_not_equal(order.size(), rank)) {
    fail(ErrorKind::Value, "({}) is not an order of {} axes", fmt::join(order, ", "), rank);
  }
  return checked_axes(order, rank);
}

Axes matrix_transpose_order(const Shape& shape) {
  if (shape.size() < 2) fail(ErrorKind::Shape, "a matrix transpose needs a matrix, not {}", to_string(shape));
  Axes order = other_axes({}, static_cast<int>(shape.size()));
  std::swap(order[order.size() - 2], order.back());
  return order;
}

Axes moved_order(const Axes& sources, const Axes& destinations, int rank) {
  if (sources.size() != destinations.size()) {
    fail(ErrorKind::Value, "cannot move {} axes to {} places", sources.size(), destinations.size());
  }
  const Axes moved = checked_axes(sources, rank);
  const Axes places = checked_axes(destinations, rank);
  const Axes from = joined(moved, other_axes(moved, rank));
  const Axes to = joined(places, other_axes(places, rank));
  Axes order(rank);
  for (int i = 0; i < rank; ++i) order[to[i]] = from[i];
  return order;
}

Shape extents(const Shape& shape, const Axes& axes) {
  Shape result(axes.size());
  std::ranges::transform(axes, result.begin(), [&](int axis) { return shape[axis]; });
  return result;
}

Shape checked_reshape(const Shape& shape, Shape target) {
  const auto unknown = std::ranges::find(target, -1);
  if (unknown != target.end()) *unknown = 1;
  check_shape(target);
  const int64_t count = element_count(shape);
  const int64_t known = element_count(target);
  if (unknown == target.end() ? count != known : known == 0 || count % known != 0) {
    if (unknown != target.end()) *unknown = -1;
    fail(ErrorKind::Shape, "cannot reshape {} ({} elements) to {}", to_string(shape), count,
         to_string(target));
  }
  if (unknown != target.end()) *unknown = count / known;
  return target;
}

Shape expanded_shape(const Shape& shape, const Axes& axes) {
  Shape result(shape.size() + axes.size(), 1);
  check_shape(result);
  const int rank = static_cast<int>(result.size());
  const Axes kept = other_axes(checked_axes(axes, rank), rank);
  for (size_t i = 0; i < kept.size(); ++i) result[kept[i]] = shape[i];
  return result;
}

Shape squeezed_shape(const Shape& shape, const OptionalAxes& axes) {
  const int rank = static_cast<int>(shape.size());
  Axes dropped = checked_axes(axes, rank);
  if (!axes) std::erase_if(dropped, [&](int axis) { return shape[axis] != 1; });
  for (const int axis : dropped) {
    if (shape[axis] != 1) {
      fail(ErrorKind::Shape, "cannot drop axis {} of {}: its extent is not 1", axis, to_string(shape));
    }
  }
  return extents(shape, other_axes(dropped, rank));
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const size_t leading = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& extent = result[leading + axis];
    if (extent == 1) extent = shorter[axis];
    if (shorter[axis] != extent && shorter[axis] != 1) {
      fail(ErrorKind::Shape, "the shapes {} and {} do not broadcast together", to_string(a), to_string(b));
    }
  }
  check_shape(result);
  return result;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](int64_t extent, int64_t wanted) { return extent == wanted || extent == 1; });
}

std::vector<Range> whole_ranges(const Shape& shape) {
  std::vector<Range> ranges(shape.size());
  std::ranges::transform(shape, ranges.begin(), [](int64_t extent) { return Range{.count = extent}; });
  return ranges;
}

}  // namespace tempe::ops
