#pragma once

#include <optional>
#include <vector>

#include "array/array.h"

/// Distinct values. The data decides the shapes, so the calls compute their operands.
namespace tempe::ops {

/// The distinct elements, or slices along `axis`, in ascending order. After them come, as far as asked for,
/// where each first occurs, which of them each element is, and how often each occurs.
std::vector<Array> unique(const Array& x, bool first = false, bool inverse = false, bool counts = false,
                          std::optional<int> axis = {}, bool equal_nan = true);

/// Whether each element is among the `candidates`.
Array isin(const Array& x, const Array& candidates);

/// A new last axis with a place for each distinct value, in ascending order: 1 for the element's own, else 0.
Array one_hot(const Array& x, DType type = DType::F64);

}  // namespace tempe::ops
