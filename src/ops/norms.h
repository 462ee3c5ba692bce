#pragma once

#include "array/array.h"
#include "ops/axes.h"

/// Norms are real, and float64 for bools and integers.
namespace tempe::ops {

/// `abs(x) ** 2`, without the root.
Array squared_magnitude(const Array& x);

/// `sum(abs(x) ** order) ** (1 / order)`, with its limits for infinite orders. Order 0 counts what is not
/// zero.
Array vector_norm(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false, double order = 2);

/// The greatest or least sum of a column (order 1, -1), sum of a row (infinity), or singular value (2, -2).
enum class MatrixNorm : uint8_t {
  Frobenius,
  Nuclear,
  GreatestColumn,
  LeastColumn,
  GreatestRow,
  LeastRow,
  GreatestSingular,
  LeastSingular
};

/// Of the matrices whose rows and columns are these two axes.
Array matrix_norm(const Array& x, MatrixNorm norm = MatrixNorm::Frobenius, const Axes& axes = {-2, -1},
                  bool keepdims = false);

/// The norm of each matrix times that of its inverse; infinite if there is none.
Array cond(const Array& x, MatrixNorm norm = MatrixNorm::GreatestSingular);

}  // namespace tempe::ops
