#include "base/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace tempe {

void check_shape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    fail(ErrorKind::Value, "an array has at most {} axes, not {}", kMaxRank, shape.size());
  }
  double count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::Value, "the shape {} has a negative extent", to_string(shape));
    count *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (count > static_cast<double>(kMaxElements)) {
    fail(ErrorKind::Memory, "the shape {} has {:.3g} elements; the limit is 2^56", to_string(shape), count);
  }
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides, const Shape& target) {
  if (element_count(shape) == 0) return row_major_strides(target);
  // From the last axis on, the target's axes are cut from runs of source axes that are evenly spaced
  // together.
  Strides result(target.size());
  size_t next = shape.size();
  int64_t run = 1;
  int64_t stride = 1;
  for (size_t axis = target.size(); axis-- > 0;) {
    while (run % target[axis] != 0) {
      --next;
      if (shape[next] == 1) continue;
      if (run == 1) stride = strides[next];
      if (strides[next] != stride * run) return std::nullopt;
      run *= shape[next];
    }
    result[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

std::string to_string(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::to_string(fmt::join(shape, "x"));
}

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace tempe
