#include "catalog/blas.h"

#include <cblas.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "data/buffer.h"

namespace tempe::catalog {
namespace {

constexpr int64_t kLargestInt = std::numeric_limits<blasint>::max();

/// A matrix as row-major BLAS takes it.
template <class T>
struct Operand {
  Operand(MatrixRef matrix, int64_t rows, int64_t columns) : data(static_cast<const T*>(matrix.data)) {
    if (address(rows, columns, matrix.row_stride, matrix.column_stride)) return;
    transpose = CblasTrans;
    if (address(columns, rows, matrix.column_stride, matrix.row_stride)) return;

    packed = Buffer::allocate(rows * columns * int64_t{sizeof(T)});
    T* to = reinterpret_cast<T*>(packed->data());
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        to[i * columns + j] = data[i * matrix.row_stride + j * matrix.column_stride];
    }
    data = to;
    transpose = CblasNoTrans;
    address(rows, columns, columns, 1);
  }

  /// Sets `leading` if the lines are contiguous and do not overlap. An axis of one element has any stride.
  bool address(int64_t lines, int64_t length, int64_t line_stride, int64_t step) {
    if (lines <= 1) line_stride = length;
    if ((length > 1 && step != 1) || line_stride < length || line_stride > kLargestInt) return false;
    leading = static_cast<blasint>(std::max<int64_t>(line_stride, 1));
    return true;
  }

  const T* data;
  CBLAS_TRANSPOSE transpose = CblasNoTrans;
  blasint leading = 1;
  std::shared_ptr<Buffer> packed;
};

blasint narrow(int64_t extent) {
  if (extent > kLargestInt) {
    fail(ErrorKind::Limit, "a matrix product has an extent of {}; the limit is {}", extent, kLargestInt);
  }
  return static_cast<blasint>(extent);
}

blasint leading_of_result(MatrixRef c, int64_t rows, int64_t columns) {
  return narrow(rows == 1 ? columns : c.row_stride);
}

/// Calls `f` with a zero of the type and its one of the two routines.
void with_routine(DType type, auto for_float, auto for_double, auto f) {
  expect(is_float(type), "a product of floats");
  type == DType::F32 ? f(float{}, for_float) : f(double{}, for_double);
}

}  // namespace

void gemm(DType type, int64_t m, int64_t n, int64_t k, MatrixRef a, MatrixRef b, MatrixRef c,
          bool accumulate) {
  if (m == 0 || n == 0) return;
  with_routine(type, cblas_sgemm, cblas_dgemm, [&]<class T>(T, auto routine) {
    const Operand<T> left(a, m, k);
    const Operand<T> right(b, k, n);
    routine(CblasRowMajor, left.transpose, right.transpose, narrow(m), narrow(n), narrow(k), 1, left.data,
            left.leading, right.data, right.leading, accumulate ? 1 : 0, static_cast<T*>(c.data),
            leading_of_result(c, m, n));
  });
}

void syrk(DType type, int64_t m, int64_t k, MatrixRef a, MatrixRef c, bool accumulate) {
  if (m == 0) return;
  with_routine(type, cblas_ssyrk, cblas_dsyrk, [&]<class T>(T, auto routine) {
    const Operand<T> left(a, m, k);
    routine(CblasRowMajor, CblasUpper, left.transpose, narrow(m), narrow(k), 1, left.data, left.leading,
            accumulate ? 1 : 0, static_cast<T*>(c.data), leading_of_result(c, m, m));
  });
}

}  // namespace tempe::catalog
