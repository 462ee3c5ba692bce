#pragma once

#include <string_view>

#include "base/error.h"
#include "ops/manipulation.h"

/// What the operations on batches of matrices share.
namespace tempe::ops {

inline int64_t rows(const Array& x) { return x.shape()[x.rank() - 2]; }
inline int64_t columns(const Array& x) { return x.shape().back(); }
inline Shape batch(const Array& x) { return {x.shape().begin(), x.shape().end() - 2}; }

inline Array with_batch(const Array& x, const Shape& shape) {
  return broadcast_to(x, joined(shape, {rows(x), columns(x)}));
}

/// The type of a norm or a decomposition, before any part of it is real.
inline DType inexact_type(const Array& x) { return is_inexact(x.type()) ? x.type() : DType::F64; }

// NumPy raises the same exception for these as for a singular matrix.

inline void check_matrices(std::string_view operation, const Array& x) {
  if (x.rank() < 2) fail(ErrorKind::Singular, "{} needs a matrix, not {}", operation, to_string(x.shape()));
}

inline void check_square(std::string_view operation, const Array& x) {
  if (x.rank() < 2 || rows(x) != columns(x))
    fail(ErrorKind::Singular, "{} needs a square matrix, not {}", operation, to_string(x.shape()));
}

}  // namespace tempe::ops
