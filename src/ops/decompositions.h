#pragma once

#include <optional>

#include "array/array.h"

/// Decompositions, and what is solved with them. Matrices are the last two axes. Bools and integers give
/// float64. Each call computes its operands at once, so that a matrix that does not suit is an error of that
/// call.
namespace tempe::ops {

/// The `x` with `a @ x == b`, for a vector or matrices `b`. Their batches broadcast.
Array solve(const Array& a, const Array& b);
Array inv(const Array& a);

Array det(const Array& a);

struct LogDeterminant {
  Array sign;       ///< Of absolute value 1, or 0.
  Array logarithm;  ///< Of the absolute value.
};

LogDeterminant slogdet(const Array& a);

/// The lower triangular `l` with `l @ conj(l.mT) == a`, from the lower triangle of `a`; or its conjugate
/// transpose, from the upper.
Array cholesky(const Array& a, bool upper = false);

struct Qr {
  Array q;
  Array r;
};

/// `q` is square if `complete`, and else has no more columns than `a`.
Qr qr(const Array& a, bool complete = false);
Array qr_r(const Array& a);

struct Eigen {
  Array values;
  Array vectors;  ///< One column of length 1 for each value.
};

/// Of symmetric or Hermitian matrices, from one triangle. The values ascend.
Eigen eigh(const Array& a, bool upper = false);
Array eigvalsh(const Array& a, bool upper = false);

/// Of any square matrices. The results are complex, and in no order.
Eigen eig(const Array& a);
Array eigvals(const Array& a);

struct Svd {
  Array u;
  Array values;  ///< Descending.
  Array vh;
};

/// `u` and `vh` are square if `full`, and else have one vector for each value.
Svd svd(const Array& a, bool full = true);
Array svdvals(const Array& a);

/// Singular values up to `rtol` times the largest count as zero. It broadcasts against the batch; without one
/// it is the greater extent times the type's epsilon.
Array pinv(const Array& a, const std::optional<Array>& rtol = {});
/// Likewise, or up to `tolerance` itself. A vector counts as one row.
Array matrix_rank(const Array& a, const std::optional<Array>& rtol = {},
                  const std::optional<Array>& tolerance = {});

struct LeastSquares {
  Array solution;
  Array residuals;  ///< The squared error of each right-hand side. Empty unless `a` is tall and of full rank.
  Array rank;
  Array singular_values;
};

/// The shortest `x` that minimises the length of `a @ x - b`, for one matrix `a` and a vector or matrix `b`.
/// `rtol` is as for `pinv`, with the epsilon of float64.
LeastSquares lstsq(const Array& a, const Array& b, std::optional<double> rtol = {});

}  // namespace tempe::ops
