#include "catalog/linalg/column_matrix.h"

#include <bit>
#include <limits>

#include "base/error.h"
#include "catalog/builtin.h"

namespace tempe::catalog {
namespace {

template <class T>
using Single = std::conditional_t<lapack::kIsComplex<T>, std::complex<float>, float>;

/// Between two layouts, which often have opposite orders, and so in tiles.
template <class From, class To>
void copy(int64_t rows, int64_t columns, const From* from, int64_t from_row, int64_t from_column, To* to,
          int64_t to_row, int64_t to_column) {
  constexpr int64_t kTile = 16;
  const auto copy_bands = [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * kTile; first < std::min(end * kTile, rows); first += kTile) {
      const int64_t last = std::min(first + kTile, rows);
      for (int64_t j = 0; j < columns; ++j) {
        for (int64_t i = first; i < last; ++i)
          to[i * to_row + j * to_column] = static_cast<To>(from[i * from_row + j * from_column]);
      }
    }
  };
  if (rows * columns <= kTaskElements) {
    copy_bands(0, ceil_div(rows, kTile));
  } else {
    parallel_runs(ceil_div(rows, kTile), kTile * columns, copy_bands);
  }
}

}  // namespace

template <class T>
ColumnMatrix<T>::ColumnMatrix(int64_t rows, int64_t columns)
    : rows(static_cast<int>(rows)), columns(static_cast<int>(columns)), stride(std::max(this->rows, 1)) {
  expect(this->rows == rows && this->columns == columns, "extents that LAPACK can count");
  check_shape({rows, columns});
  // Some of OpenBLAS's vector kernels read a step past the end of a row.
  const int64_t slack = columns > 1 ? rows + 4 : 4;
  buffer_ = Buffer::allocate((rows * columns + slack) * int64_t{sizeof(T)});
  data_ = reinterpret_cast<T*>(buffer_->data());
}

template <class T>
void ColumnMatrix<T>::load(const Dense& batch, int64_t index) const {
  const int row_axis = batch.rank() - 2;
  int64_t offset = 0;
  for (int axis = row_axis - 1; axis > 0; --axis) {
    offset += index % batch.shape[axis] * batch.strides[axis];
    index /= batch.shape[axis];
  }
  offset += index * batch.strides[0];
  const auto from = [&](const auto* elements) {
    copy(batch.shape[row_axis], batch.shape.back(), elements + offset, batch.strides[row_axis],
         batch.strides.back(), data_, 1, stride);
  };
  size_of(batch.type) == sizeof(T) ? from(batch.as<T>()) : from(batch.as<Single<T>>());
}

template <class T>
void ColumnMatrix<T>::store(const Dense& batch, int64_t index, int64_t corner_rows,
                            int64_t corner_columns) const {
  const auto to = [&](auto* elements) {
    copy(corner_columns, corner_rows, data_, stride, 1, elements + index * corner_rows * corner_columns, 1,
         corner_columns);
  };
  size_of(batch.type) == sizeof(T) ? to(batch.as<T>()) : to(batch.as<Single<T>>());
}

template <class T>
void ColumnMatrix<T>::fill_with_nan() const {
  fill(T(1) * std::numeric_limits<double>::quiet_NaN());
}

template <class T>
void ColumnMatrix<T>::set_identity() const {
  fill(0);
  for (int i = 0; i < std::min(rows, columns); ++i) *at(i, i) = 1;
}

template <class T>
void ColumnMatrix<T>::clear_above_diagonal() const {
  for (int j = 1; j < columns; ++j) std::fill_n(at(0, j), std::min(j, rows), T(0));
}

template <class T>
bool ColumnMatrix<T>::is_finite() const {
  // Only the greatest exponent carries into the sign bit. This needs no branch.
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  const auto* parts = reinterpret_cast<const double*>(data_);
  const int64_t count = int64_t{rows} * columns * (lapack::kIsComplex<T> ? 2 : 1);
  uint64_t carries = 0;
  for (int64_t i = 0; i < count; ++i)
    carries |= (std::bit_cast<uint64_t>(parts[i]) & kExponent) + (uint64_t{1} << 52);
  return carries >> 63 == 0;
}

template class ColumnMatrix<double>;
template class ColumnMatrix<lapack::Complex>;

}  // namespace tempe::catalog
