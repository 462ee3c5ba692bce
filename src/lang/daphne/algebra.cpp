#include "lang/daphne/builtins.h"
#include "lang/daphne/operands.h"
#include "lang/diagnostic.h"
#include "ops/decompositions.h"
#include "ops/elementwise.h"
#include "ops/linalg.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"

namespace tempe::lang::daphne {
namespace {

Value product(const Call& call) {
  const Shape& x = matrix(call, 0).shape();
  const Shape& y = matrix(call, 1).shape();
  if (x[1] != y[0]) {
    std::string help;
    if (x[1] == y[1]) help = "the shapes fit if the right side is transposed with t()";
    if (x[0] == y[0]) help = "the shapes fit if the left side is transposed with t()";
    throw Error(ErrorKind::Shape,
                fmt::format("cannot multiply {} by {}: {} against {}", to_string(x), to_string(y),
                            count_of(x[1], "column"), count_of(y[0], "row")),
                help);
  }
  const ValueType type = number_type(common_type(call, {0, 1}));
  return convert(ops::matmul(matrix(call, 0, type), matrix(call, 1, type)), type);
}

void check_same_rows(const Call& call) {
  const int64_t rows = matrix(call, 0).shape()[0];
  if (matrix(call, 1).shape()[0] != rows) wrong_argument(call, 1, "a matrix of " + count_of(rows, "row"));
}

Value transposed_product(const Call& call) {
  check_same_rows(call);
  const ValueType type = number_type(common_type(call, {0, 1}));
  return convert(ops::matmul(ops::matrix_transpose(matrix(call, 0, type)), matrix(call, 1, type)), type);
}

Value gram_matrix(const Call& call) {
  const ValueType type = number_type(numeric_type(call, 0));
  const Array x = matrix(call, 0, type);
  return convert(ops::matmul(ops::matrix_transpose(x), x), type);
}

Value solve(const Call& call) {
  square_matrix(call, 0);
  check_same_rows(call);
  const ValueType type = float_type(common_type(call, {0, 1}));
  call.evaluator.force(
      call[0]);  // Here, and not inside `solve`, so that other pending values share the pass.
  return ops::solve(matrix(call, 0, type), matrix(call, 1, type));
}

/// Up to rounding, since that is how symmetric a product such as t(X) @ (w * X) is.
void check_symmetric(const Array& x) {
  if (x.size() == 0) return;
  const auto largest = [](const Array& values) { return ops::max(ops::abs(values)).item().as<double>(); };
  const double skew = largest(ops::subtract(x, ops::matrix_transpose(x)));
  if (skew > (x.type() == DType::F32 ? 1e-4 : 1e-9) * largest(x)) {
    fail(ErrorKind::Value,
         "`eigen` needs a symmetric matrix, but this differs from its transpose by up to {:g}", skew);
  }
}

Value eigen(const Call& call) {
  square_matrix(call, 0);
  call.evaluator.force(call[0]);
  const Array x = matrix(call, 0, float_type(type_of(call[0])));
  check_symmetric(x);  // The decomposition reads one triangle only.
  const auto [values, vectors] = ops::eigh(x);
  return Value(std::vector<Value>{ops::reshape(values, {values.size(), 1}), vectors});
}

}  // namespace

void add_algebra(Language& language) {
  language.add("@", {kOperatorSides, product});
  language.add("gemv", {"A|lhs, x|rhs", transposed_product});
  language.add("syrk", {"arg|A", gram_matrix});
  language.add("solve", {"A|lhs, b|rhs", solve});
  language.add("eigen", {"arg", eigen, 2});
}

}  // namespace tempe::lang::daphne
