#pragma once

#include <algorithm>
#include <span>

#include "array/array.h"
#include "base/settings.h"

namespace tempe {

/// Up to this many points, running a primitive at once takes less time than recording and planning it.
inline constexpr int64_t kSmallWork = 2048;

/// Up to this many points, a short formula gains from fusion, but a loop of many steps loses more by
/// recording them. The value that ends a long chain is marked as *stepped*, and so is whatever comes of it at
/// once. The mark is on the buffer, so views have it too.
inline constexpr int64_t kSteppedWork = 8192;

/// False for a lazy value.
bool is_stepped(const Array& x);
Dense allocate_stepped(DType type, Shape shape);

/// Computes the steps of a chain one by one, with no plan, and stores each as stepped.
void run_chain(const Array& last);

inline bool steps_on(int64_t points, std::span<const Array> operands) {
  return points > kSmallWork && points <= kSteppedWork && std::ranges::any_of(operands, is_stepped);
}

/// Whether a primitive with this many points runs at once, by `direct`.
inline bool runs_at_once(int64_t points, std::span<const Array> operands = {}) {
  return (points <= kSmallWork || !settings().fuse || steps_on(points, operands)) &&
         std::ranges::all_of(operands, &Array::is_computed);
}

/// More parts than this are joined at once, and not by a pipeline.
inline constexpr int64_t kMostStages = 256;

}  // namespace tempe
