#pragma once

#include <optional>
#include <span>
#include <variant>

#include "array/array.h"

namespace tempe::ops {

/// Python's `start:stop:step`. Negative bounds count from the end, and bounds outside the axis are clamped.
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

/// One entry of `x[a, b, ...]`. An array holds integer positions or a bool mask. Negative positions count
/// from the end.
using Index = std::variant<int64_t, Slice, NewAxis, Ellipsis, Array>;
using Key = std::span<const Index>;

/// Whether no entry is an array.
bool is_basic(Key key);

/// Whether the key is one integer for each of `rank` axes.
bool is_element(Key key, int rank);

/// How many axes of `shape` the ellipsis stands for; a key without one has it at the end. Raises an error for
/// too many entries or a second ellipsis.
int ellipsis_length(Key key, const Shape& shape);

/// The position counted from the start. Raises an error that names `axis` if it is out of bounds.
int64_t checked_position(int64_t position, int64_t extent, int axis);

Range to_range(const Slice& slice, int64_t extent);

}  // namespace tempe::ops
