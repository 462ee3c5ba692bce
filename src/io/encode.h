#pragma once

#include <functional>

#include "data/dense.h"
#include "io/file.h"

namespace tempe::io {

/// Turns `count` adjacent elements into bytes at `out`, and returns their end. `first` is the position of the
/// first of them in row-major order.
using Encoder = std::function<char*(const std::byte* elements, int64_t first, int64_t count, char* out)>;

/// Copies the elements from row-major position `first` on. The array has at least one axis.
void gather(const Dense& array, int64_t first, int64_t count, std::byte* out);

/// Appends the elements of an array of any strides in row-major order, encoded in parallel, in bounded
/// memory. No element may take more than `max_bytes`.
void append_elements(OutputFile& file, const Dense& array, int64_t max_bytes, const Encoder& encode);

}  // namespace tempe::io
