#pragma once

#include <span>

#include "data/dense.h"

namespace tempe {

/// From the lowest element to past the highest.
std::span<std::byte> memory_span(const Dense& x);

/// Whether the ranges of memory in which the elements lie meet. They may still have no element in common.
bool may_overlap(const Dense& x, const Dense& y);

}  // namespace tempe
