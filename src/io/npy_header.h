#pragma once

#include <string>

#include "base/shape.h"
#include "io/file.h"

namespace tempe::io::npy {

struct Header {
  DType type = DType::F64;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  int64_t offset = 0;  ///< Of the elements.
};

/// Raises an error unless it is well formed, and describes just the bytes that follow it.
Header checked_header(const InputFile& file);

/// All the bytes before the elements, in version 1 and row-major order.
std::string header_of(const ArrayType& array);

}  // namespace tempe::io::npy
