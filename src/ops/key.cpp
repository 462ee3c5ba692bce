#include "ops/key.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tempe::ops {

bool is_basic(Key key) {
  return std::ranges::none_of(key, [](const Index& entry) { return std::holds_alternative<Array>(entry); });
}

bool is_element(Key key, int rank) {
  return std::cmp_equal(key.size(), rank) &&
         std::ranges::all_of(key, [](const Index& entry) { return std::holds_alternative<int64_t>(entry); });
}

int ellipsis_length(Key key, const Shape& shape) {
  size_t indexed = 0;
  int ellipses = 0;
  for (const Index& entry : key) {
    if (std::holds_alternative<Ellipsis>(entry)) {
      ++ellipses;
    } else if (!std::holds_alternative<NewAxis>(entry)) {
      const auto* array = std::get_if<Array>(&entry);
      indexed += array != nullptr && array->type() == DType::Bool ? array->rank() : 1;
    }
  }
  if (ellipses > 1) fail(ErrorKind::Index, "an index can have one ellipsis, not {}", ellipses);
  if (indexed > shape.size()) {
    fail(ErrorKind::Index, "too many indices: {} for the shape {}", indexed, to_string(shape));
  }
  return static_cast<int>(shape.size() - indexed);
}

int64_t checked_position(int64_t position, int64_t extent, int axis) {
  if (position < -extent || position >= extent) {
    fail(ErrorKind::Index, "index {} is out of bounds for axis {} with size {}", position, axis, extent);
  }
  return position < 0 ? position + extent : position;
}

Range to_range(const Slice& slice, int64_t extent) {
  if (slice.step == 0) fail(ErrorKind::Value, "the step of a slice cannot be zero");
  const int64_t step = std::clamp(slice.step, -kMaxElements, kMaxElements);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + extent;
  const auto bound = [&](std::optional<int64_t> given, bool high) {
    if (!given) return high ? highest : lowest;
    return std::clamp(*given < 0 ? *given + extent : *given, lowest, highest);
  };
  const int64_t start = bound(slice.start, step < 0);
  const int64_t stop = bound(slice.stop, step > 0);
  const int64_t length = step > 0 ? stop - start : start - stop;
  if (length <= 0) return {};
  const int64_t count = ceil_div(length, std::abs(step));
  return {start, count, count > 1 ? step : 1};
}

}  // namespace tempe::ops
