#pragma once

#include <optional>
#include <string>
#include <vector>

#include "array/array.h"

/// Counting into bins. A bin holds its left edge, and the last holds its right edge too.
namespace tempe::ops {

/// The edges of `bins` equal bins. They span `range`, which is two numbers, or else the elements.
Array equal_edges(const Array& x, int64_t bins, const std::optional<Array>& range = {});

/// Likewise, for as many bins as a rule gives: "auto", "fd", "doane", "scott", "rice", "sturges" or "sqrt".
Array estimated_edges(const Array& x, const std::string& rule, const std::optional<Array>& range = {});

/// The number or the weight of the points in each cell of a grid. Each axis has an array of coordinates and a
/// vector of ascending edges. A `density` integrates to 1.
Array histogram(std::span<const Array> coordinates, std::span<const Array> edges,
                const std::optional<Array>& weights = {}, bool density = false);

}  // namespace tempe::ops
