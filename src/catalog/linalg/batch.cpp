#include "catalog/linalg/batch.h"

#include <limits>

#include "base/error.h"

namespace tempe::catalog {

Shape batched(const ArrayType& batch, const Shape& extents) {
  Shape shape(batch.shape.begin(), batch.shape.end() - 2);
  shape.insert(shape.end(), extents.begin(), extents.end());
  check_shape(shape);
  return shape;
}

void check_matrices(std::string_view operation, const ArrayType& operand) {
  if (operand.shape.size() < 2)
    fail(ErrorKind::Shape, "{} needs a matrix, not {}", operation, to_string(operand.shape));
  if (!is_float(operand.type) && !is_complex(operand.type))
    fail(ErrorKind::Type, "{} needs floats, not {}", operation, name_of(operand.type));
  // With room to step a panel past the end.
  check_workspace(operation, operand,
                  static_cast<double>(std::max(rows_of(operand), columns_of(operand)) + kPanel));
}

void check_square(std::string_view operation, const ArrayType& operand) {
  check_matrices(operation, operand);
  if (rows_of(operand) != columns_of(operand))
    fail(ErrorKind::Shape, "{} needs a square matrix, not {}", operation, to_string(operand.shape));
}

void check_workspace(std::string_view operation, const ArrayType& operand, double elements) {
  if (elements > std::numeric_limits<int>::max()) {
    fail(ErrorKind::Limit,
         "a {}x{} matrix is too large for {}: LAPACK would count to {:.3g}, and the limit is 2^31",
         rows_of(operand), columns_of(operand), operation, elements);
  }
}

std::string describe_matrix(const Dense& batch, int64_t index) {
  return fmt::format("the {}x{} matrix{}", rows_of(batch), columns_of(batch),
                     batch.rank() > 2 ? fmt::format(" at position {} of the batch", index) : "");
}

void refuse_not_finite(std::string_view operation, const Dense& batch, int64_t index) {
  fail(ErrorKind::Singular, "{} needs finite numbers, but {} holds an infinity or NaN", operation,
       describe_matrix(batch, index));
}

void check_converged(int status, std::string_view operation, const Dense& batch, int64_t index) {
  if (status != 0)
    fail(ErrorKind::Singular, "{} does not converge on {}", operation, describe_matrix(batch, index));
}

}  // namespace tempe::catalog
