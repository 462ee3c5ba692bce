#pragma once

#include <span>
#include <vector>

#include "array/array.h"

namespace tempe {

/// Rewrites the graph behind the arrays, so that elements nobody uses are neither read nor computed:
///
///     (A @ B)[:3, :3]              becomes   A[:3] @ B[:, :3]
///     exp(read(path))[10:20]       becomes   exp(read(path, 10:20))
///
/// Slices pass through everything but calls to the catalog and the indexed axes of a gather. A value of which
/// most is needed anyway is left alone. This comes before the plan is looked up, so slices at different
/// offsets share one plan.
///
/// With `will_run`, the values remember how much was asked of them. Returned are those that have been asked
/// for in parts so often that it is cheaper to compute and keep them whole.
std::vector<Array> push_slices(std::span<const Array> arrays, bool will_run);

}  // namespace tempe
