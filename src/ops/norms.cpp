#include "ops/norms.h"

#include <array>
#include <limits>

#include "array/primitives.h"
#include "ops/complex.h"
#include "ops/creation.h"
#include "ops/decompositions.h"
#include "ops/elementwise.h"
#include "ops/matrices.h"
#include "ops/reductions.h"

namespace tempe::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Of the last two axes.
Array norm_of_matrices(const Array& x, MatrixNorm norm) {
  const auto of_last = [](const Array& sizes, double order) {
    return vector_norm(sizes, Axes{-1}, false, order);
  };
  const auto sums = [&](int axis) { return vector_norm(x, Axes{axis}, false, 1); };
  switch (norm) {
    case MatrixNorm::Nuclear: return of_last(svdvals(x), 1);
    case MatrixNorm::GreatestColumn: return of_last(sums(-2), kInfinity);
    case MatrixNorm::LeastColumn: return of_last(sums(-2), -kInfinity);
    case MatrixNorm::GreatestRow: return of_last(sums(-1), kInfinity);
    case MatrixNorm::LeastRow: return of_last(sums(-1), -kInfinity);
    case MatrixNorm::GreatestSingular: return of_last(svdvals(x), kInfinity);
    case MatrixNorm::LeastSingular: return of_last(svdvals(x), -kInfinity);
    case MatrixNorm::Frobenius: break;
  }
  return vector_norm(x, Axes{-2, -1});
}

/// Zeros in place of the matrices that are not finite.
Array finite_or_zero(const Array& x) { return where(all(isfinite(x), Axes{-2, -1}, true), x, 0); }

/// NaN or infinite for a matrix that is singular or not finite.
Array condition_number(const Array& x, MatrixNorm norm) {
  if (norm == MatrixNorm::GreatestSingular || norm == MatrixNorm::LeastSingular) {
    const Array values = svdvals(finite_or_zero(x));
    const Array greatest = max(values, Axes{-1});
    const Array least = min(values, Axes{-1});
    return norm == MatrixNorm::GreatestSingular ? greatest / least : least / greatest;
  }
  check_square("this condition number", x);
  if (norm == MatrixNorm::Nuclear) {
    const Array values = svdvals(finite_or_zero(x));
    return sum(values, Axes{-1}) * sum(reciprocal(values), Axes{-1});
  }
  return norm_of_matrices(x, norm) * norm_of_matrices(prim::call("inv_or_nan", std::array{x}).front(), norm);
}

}  // namespace

Array squared_magnitude(const Array& x) {
  return is_complex(x.type()) ? square(real(x)) + square(imag(x)) : square(x);
}

Array vector_norm(const Array& x, const OptionalAxes& axes, bool keepdims, double order) {
  const Array values = astype(x, inexact_type(x));
  if (order == 2) return sqrt(sum(squared_magnitude(values), axes, keepdims));
  if (order == 0) return astype(count_nonzero(x, axes, keepdims), real_type(values.type()));
  const Array sizes = abs(values);
  if (order == -kInfinity) return min(sizes, axes, keepdims);
  // The greatest of no sizes is 0, as their sum is.
  if (order == kInfinity && x.size() > 0) return max(sizes, axes, keepdims);
  if (order == 1 || order == kInfinity) return sum(sizes, axes, keepdims);
  return pow(sum(pow(sizes, order), axes, keepdims), 1 / order);
}

Array matrix_norm(const Array& x, MatrixNorm norm, const Axes& axes, bool keepdims) {
  if (axes.size() != 2) fail(ErrorKind::Value, "a norm is over one axis or two, not {}", axes.size());
  Array norms = norm_of_matrices(moveaxis(x, axes, {-2, -1}), norm);
  return keepdims ? expand_dims(norms, axes) : norms;
}

Array cond(const Array& x, MatrixNorm norm) {
  check_matrices("cond", x);
  if (rows(x) == 0 || columns(x) == 0)
    fail(ErrorKind::Singular, "an empty matrix has no condition number: the shape is {}",
         to_string(x.shape()));
  const Array values = astype(x, inexact_type(x));
  const Array numbers = condition_number(values, norm);
  return where(isnan(numbers) & !any(isnan(values), Axes{-2, -1}), kInfinity, numbers);
}

}  // namespace tempe::ops
