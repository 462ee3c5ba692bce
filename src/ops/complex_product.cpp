#include "ops/complex_product.h"

#include <algorithm>
#include <array>

#include "array/primitives.h"
#include "array/small_work.h"
#include "ops/complex.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "ops/sparse.h"

// Nearly each case is one real product, which reads the larger matrix as it is stored.
namespace tempe::ops {
namespace {

/// Complex [..., m, n] as real [..., m, 2 n].
Array widened(const Array& z) {
  Shape shape = z.shape();
  shape.back() *= 2;
  return reshape(prim::as_reals(z), shape);
}

Array narrowed(const Array& x) {
  Shape shape = x.shape();
  shape.back() /= 2;
  shape.push_back(2);
  return prim::as_complex(reshape(x, shape));
}

Array times_i(const Array& z) { return complex(-imag(z), real(z)); }

/// The real matrix acts on both parts alike.
Array real_by_complex(const Array& x, const Array& z) { return narrowed(prim::contract(x, widened(z))); }

/// For sparse matrices, whose parts do not lie side by side, and for small ones, whose steps then run at
/// once.
Array by_parts(const Array& x, const Array& y) {
  using prim::contract;
  if (!is_complex(x.type())) return complex(contract(x, real(y)), contract(x, imag(y)));
  if (!is_complex(y.type())) return complex(contract(real(x), y), contract(imag(x), y));
  return complex(contract(real(x), real(y)) - contract(imag(x), imag(y)),
                 contract(real(x), imag(y)) + contract(imag(x), real(y)));
}

/// With so few terms the product is a formula, which fuses with its neighbours.
Array by_terms(const Array& x, const Array& y) {
  const auto term = [&](int64_t k) {
    return slice_along(x, x.rank() - 1, {k, 1}) * slice_along(y, y.rank() - 2, {k, 1});
  };
  Array total = term(0);
  for (int64_t k = 1; k < x.shape().back(); ++k) total = total + term(k);
  return total;
}

}  // namespace

Array complex_product(const Array& x, const Array& y, DType type) {
  const auto promoted = [&](const Array& a) {
    return astype(a, is_complex(a.type()) ? type : real_type(type));
  };
  const Array left = promoted(x);
  const Array right = promoted(y);
  const bool is_small = std::max(x.size(), y.size()) <= kSmallWork && x.is_computed() && y.is_computed() &&
                        x.size() * y.shape().back() <= 8 * kSmallWork;
  if (is_sparse(x) || is_sparse(y) || is_small) return by_parts(left, right);
  if (!is_complex(x.type())) return real_by_complex(left, right);
  if (!is_complex(y.type()))
    return matrix_transpose(real_by_complex(matrix_transpose(right), matrix_transpose(left)));

  constexpr int64_t kFewTerms = 4;
  if (const int64_t terms = x.shape().back();
      terms > 0 && terms <= kFewTerms && std::max(x.size(), y.size()) > kSmallWork) {
    return by_terms(left, right);
  }
  const int row_axis = x.rank() - 2;
  if (x.size() < y.size()) {
    const int64_t rows = x.shape()[row_axis];
    const Array both = real_by_complex(concat(std::array{real(left), imag(left)}, row_axis), right);
    return slice_along(both, row_axis, {0, rows}) + times_i(slice_along(both, row_axis, {rows, rows}));
  }
  // A real part on the left meets a row on the right, and the imaginary part after it meets i times that row.
  Shape shape = y.shape();
  shape[row_axis] *= 2;
  return real_by_complex(widened(left),
                         reshape(stack(std::array{right, times_i(right)}, row_axis + 1), shape));
}

}  // namespace tempe::ops
