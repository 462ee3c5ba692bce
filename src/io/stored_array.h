#pragma once

#include <functional>

#include "data/dense.h"
#include "io/file.h"
#include "prim/box.h"

namespace tempe::io {

/// Elements that lie in a file in row-major order.
struct StoredArray {
  int64_t offset = 0;
  DType type = DType::F64;
  Shape shape;
};

/// Reads part of the array in parallel, and skips every gap of more than a page. `decode` is called on each
/// piece of the result while it is in the cache.
Dense read_box(const InputFile& file, const StoredArray& array, const Box& box,
               const std::function<void(std::byte* begin, std::byte* end)>& decode);

}  // namespace tempe::io
