#include "catalog/column_matrix.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace tempe::catalog {
namespace {

int lapack_extent(int64_t extent) {
  constexpr int kLargest = std::numeric_limits<int>::max();
  if (extent > kLargest)
    fail(ErrorKind::Limit, "a matrix has an extent of {}; the limit is {}", extent, kLargest);
  return static_cast<int>(extent);
}

/// Calls `f(element of the batch, element of the copy)` for each pair, in tiles, since the orders often
/// differ.
template <class T>
void pair_up(const Dense& batch, int64_t index, const ColumnMatrix& copy, auto f) {
  constexpr int64_t kTile = 32;
  T* matrix = batch.as<T>();
  for (int axis = batch.rank() - 3; axis >= 0; --axis) {
    matrix += index % batch.shape[axis] * batch.strides[axis];
    index /= batch.shape[axis];
  }
  const int64_t row_stride = batch.strides[batch.rank() - 2];
  const int64_t column_stride = batch.strides.back();
  for (int64_t first = 0; first < copy.rows; first += kTile) {
    const int64_t last = std::min<int64_t>(first + kTile, copy.rows);
    for (int64_t j = 0; j < copy.columns; ++j) {
      for (int64_t i = first; i < last; ++i) f(matrix[i * row_stride + j * column_stride], *copy.at(i, j));
    }
  }
}

void pair_up_floats(const Dense& batch, int64_t index, const ColumnMatrix& copy, auto f) {
  batch.type == DType::F32 ? pair_up<float>(batch, index, copy, f) : pair_up<double>(batch, index, copy, f);
}

}  // namespace

ColumnMatrix::ColumnMatrix(int64_t rows, int64_t columns)
    : rows(lapack_extent(rows)),
      columns(lapack_extent(columns)),
      elements_(Dense::allocate(DType::F64, {columns, rows})) {}

void ColumnMatrix::load(const Dense& batch, int64_t index) {
  pair_up_floats(batch, index, *this, [](auto element, double& copy) { copy = element; });
}

void ColumnMatrix::store(const Dense& batch, int64_t index) const {
  pair_up_floats(batch, index, *this,
                 []<class T>(T& element, double copy) { element = static_cast<T>(copy); });
}

void ColumnMatrix::fill_with_nan() {
  std::fill(at(0, 0), at(0, columns), std::numeric_limits<double>::quiet_NaN());
}

bool ColumnMatrix::is_finite() const {
  return std::all_of(at(0, 0), at(0, columns), [](double x) { return std::isfinite(x); });
}

void check_square(std::string_view operation, const ArrayType& operand) {
  const Shape& shape = operand.shape;
  if (shape.size() < 2 || shape[shape.size() - 2] != shape.back()) {
    fail(ErrorKind::Shape, "{} needs a square matrix, not {}", operation, to_string(shape));
  }
  if (!is_float(operand.type))
    fail(ErrorKind::Type, "{} needs floats, not {}", operation, name_of(operand.type));
}

}  // namespace tempe::catalog
