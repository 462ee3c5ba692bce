#pragma once

#include <span>

#include "data/dense.h"

namespace tempe {

/// Elements that lie outside memory, as in a file. Any number of threads may read at once.
class BlockSource {
 public:
  virtual ~BlockSource() = default;

  virtual ArrayType type() const = 0;

  /// Loads one range of each axis. Ranges ascend and lie within bounds. The result may have any strides.
  /// Every call sees the same elements, or raises an error.
  virtual Dense read(std::span<const Range> ranges) const = 0;
};

}  // namespace tempe
