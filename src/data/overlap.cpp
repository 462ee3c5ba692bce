#include "data/overlap.h"

#include <cstdlib>
#include <functional>

namespace tempe {

std::span<std::byte> memory_span(const Dense& x) {
  int64_t before = 0;
  int64_t after = 1;
  for (int axis = 0; axis < x.rank(); ++axis)
    (x.strides[axis] < 0 ? before : after) += (x.shape[axis] - 1) * std::abs(x.strides[axis]);
  return {x.data - (before * size_of(x.type)),
          x.size() == 0 ? 0 : static_cast<size_t>((before + after) * size_of(x.type))};
}

bool may_overlap(const Dense& x, const Dense& y) {
  const std::span<std::byte> a = memory_span(x);
  const std::span<std::byte> b = memory_span(y);
  return !a.empty() && !b.empty() && std::less()(a.data(), b.data() + b.size()) &&
         std::less()(b.data(), a.data() + a.size());
}

}  // namespace tempe
