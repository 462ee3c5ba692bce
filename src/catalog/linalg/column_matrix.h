#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "catalog/linalg/lapack.h"
#include "data/dense.h"

namespace tempe::catalog {

/// A column-major matrix as LAPACK takes it, uninitialised at first. It is working space, or a copy of one
/// matrix of a batch: an array [batch..., rows, columns] whose matrices are numbered in row-major order. Like
/// a span, it can be written to when it is const.
///
/// `T` is `double` or `lapack::Complex`; a batch has that type or its single-precision form.
template <class T>
class ColumnMatrix {
 public:
  explicit ColumnMatrix(int64_t rows, int64_t columns = 1);

  /// Into the top left corner, from any strides.
  void load(const Dense& batch, int64_t index) const;
  /// The top left corner of that size, into a row-major array.
  void store(const Dense& batch, int64_t index, int64_t corner_rows, int64_t corner_columns) const;
  void store(const Dense& batch, int64_t index) const { store(batch, index, rows, columns); }

  T* data() const { return data_; }
  T* at(int64_t row, int64_t column) const { return data_ + column * stride + row; }
  T& operator()(int64_t row, int64_t column = 0) const { return *at(row, column); }

  void fill(T value) const { std::fill_n(data_, int64_t{rows} * columns, value); }
  void fill_with_nan() const;
  void set_identity() const;
  void clear_above_diagonal() const;
  bool is_finite() const;

  const int rows;
  const int columns;
  const int stride;  ///< Between columns. LAPACK wants at least 1.

 private:
  std::shared_ptr<Buffer> buffer_;
  T* data_;
};

extern template class ColumnMatrix<double>;
extern template class ColumnMatrix<lapack::Complex>;

/// Working space of the size that a routine asks for. `query(size)` calls it with a length of -1.
template <class T>
ColumnMatrix<T> workspace(const auto& query) {
  T size = 1;
  query(&size);
  return ColumnMatrix<T>(std::max<int64_t>(static_cast<int64_t>(std::real(size)), 1));
}

}  // namespace tempe::catalog
