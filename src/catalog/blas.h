#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace tempe::catalog {

/// A matrix with any strides, in elements.
struct MatrixRef {
  void* data;
  int64_t row_stride;
  int64_t column_stride;
};

/// C = A B, or C += A B, for A of m x k and B of k x n, in float32 or float64, on the calling thread alone.
/// C's column stride is 1. An operand that BLAS cannot address is packed first.
void gemm(DType type, int64_t m, int64_t n, int64_t k, MatrixRef a, MatrixRef b, MatrixRef c,
          bool accumulate);

/// The same with B = A', for the upper triangle of C only.
void syrk(DType type, int64_t m, int64_t k, MatrixRef a, MatrixRef c, bool accumulate);

}  // namespace tempe::catalog
