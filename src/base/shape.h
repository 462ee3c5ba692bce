#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"

namespace tempe {

using Shape = std::vector<int64_t>;
using Strides = std::vector<int64_t>;  ///< In elements. May be zero or negative.
using Axes = std::vector<int>;

inline constexpr int kMaxRank = 32;
inline constexpr int64_t kMaxElements = int64_t{1} << 56;

struct ArrayType {
  DType type = DType::F64;
  Shape shape;
  bool operator==(const ArrayType&) const = default;
};

/// The positions `start`, `start + step`, ... along one axis, `count` of them.
struct Range {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

/// The number of elements of a shape that has passed `check_shape`.
inline int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

/// Raises an error for a negative extent, more than `kMaxRank` axes or more than `kMaxElements` elements.
void check_shape(const Shape& shape);

Strides row_major_strides(const Shape& shape);

/// The strides that show the same elements, in row-major order, under another shape; none if that needs a
/// copy.
std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides, const Shape& target);

/// "5000x12", "7" or "scalar".
std::string to_string(const Shape& shape);

/// "512 B", "1.5 MiB".
std::string format_bytes(double bytes);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace tempe
