#pragma once

#include <cstdint>
#include <string_view>

#include "data/dense.h"

namespace tempe::catalog {

/// A column-major matrix of doubles, as LAPACK takes it. It is a working copy of one matrix of a batch: an
/// array of floats [batch..., rows, columns] with any strides, whose matrices are numbered in row-major
/// order.
class ColumnMatrix {
 public:
  ColumnMatrix(int64_t rows, int64_t columns);

  void load(const Dense& batch, int64_t index);
  void store(const Dense& batch, int64_t index) const;

  double* at(int64_t row, int64_t column) const { return elements_.as<double>() + column * rows + row; }
  void fill_with_nan();
  bool is_finite() const;

  const int rows;
  const int columns;

 private:
  Dense elements_;
};

/// Raises an error that names the operation unless the operand is a batch of square matrices of floats.
void check_square(std::string_view operation, const ArrayType& operand);

}  // namespace tempe::catalog
