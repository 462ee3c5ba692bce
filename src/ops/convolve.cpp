// A convolution is the product of the longer vector's windows with the shorter one. Windows are a view, so it
// is generated like any skinny product, and a slice of the result computes only that slice.
#include "ops/convolve.h"

#include <array>

#include "array/primitives.h"
#include "array/tape.h"
#include "base/error.h"
#include "ops/complex.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/linalg.h"
#include "ops/manipulation.h"
#include "ops/padding.h"
#include "ops/reductions.h"

namespace tempe::ops {
namespace {

Array as_vector(const Array& x, DType type) {
  if (x.rank() > 1 || x.size() == 0)
    fail(ErrorKind::Shape, "a convolution takes vectors with elements, not {}", to_string(x.shape()));
  return astype(flatten(x), type);
}

/// Each element is read many times, so it is stored first, next to its neighbours.
Array adjacent(const Array& x) {
  Array stored = x.is_computed() && tape::peek(x).is_row_major() ? x : prim::map(ScalarOp::Copy, x);
  compute({&stored, 1});
  return stored;
}

/// The weights slide over the signal, which is no shorter.
Array slide(const Array& signal, const Array& weights, const std::string& mode) {
  const int64_t length = weights.size();
  if (mode != "full" && mode != "same" && mode != "valid")
    fail(ErrorKind::Value, R"(the mode is "full", "same" or "valid", not {:?})", mode);
  int64_t before = mode == "full" ? length - 1 : 0;
  int64_t after = before;
  if (mode == "same") {
    before = length / 2;
    after = length - 1 - before;
  }
  const auto windows = [&](const Array& x) {
    const Array padded = concat(std::array{zeros({before}, x.type()), x, zeros({after}, x.type())}, 0);
    return sliding_windows(adjacent(padded), length, 0);
  };
  // The zeros around the signal must not meet an infinity.
  if (before + after > 0 && is_inexact(weights.type()) && !all(isfinite(weights)).item().as<bool>())
    return sum(where(windows(ones(signal.shape(), DType::Bool)), multiply(windows(signal), weights), 0),
               Axes{1});
  return matmul(windows(signal), adjacent(weights));
}

}  // namespace

Array convolve(const Array& x, const Array& y, const std::string& mode) {
  const DType type = promote(x.type(), y.type());
  const Array a = as_vector(x, type);
  const Array b = as_vector(y, type);
  return a.size() >= b.size() ? slide(a, flip(b), mode) : slide(b, flip(a), mode);
}

Array correlate(const Array& x, const Array& y, const std::string& mode) {
  const DType type = promote(x.type(), y.type());
  const Array a = as_vector(x, type);
  const Array b = conj(as_vector(y, type));
  return a.size() >= b.size() ? slide(a, b, mode) : flip(slide(b, a, mode));
}

}  // namespace tempe::ops
