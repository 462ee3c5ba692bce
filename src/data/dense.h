#pragma once

#include <memory>

#include "base/scalar.h"
#include "base/shape.h"
#include "data/buffer.h"

namespace tempe {

/// Elements in memory: a strided view of a buffer. Copying it shares the buffer.
struct Dense {
  std::shared_ptr<Buffer> buffer;
  std::byte* data = nullptr;  ///< The element whose indices are all 0.
  DType type = DType::F64;
  Shape shape;
  Strides strides;

  /// Row-major and uninitialised.
  static Dense allocate(DType type, Shape shape);
  static Dense of(Scalar value);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return element_count(shape); }
  bool is_row_major() const;
  /// Complex elements as floats, with a new last axis for the two parts.
  Dense as_reals() const;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

}  // namespace tempe
