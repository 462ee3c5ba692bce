#pragma once

#include <vector>

#include "catalog/linalg/column_matrix.h"

namespace tempe::catalog {

/// P A = L U with partial pivoting, in panels on the pool.
template <class T>
class Lu {
 public:
  explicit Lu(int64_t n) : a(n, n), pivots(n) {}

  /// Replaces `a` by L and U. Returns false if U has a zero on its diagonal.
  bool factor();

  /// Replaces `count` columns of right-hand sides by their solutions, on the calling thread.
  void substitute(T* b, int count) const;

  ColumnMatrix<T> a;
  std::vector<int> pivots;  ///< The row that each was swapped with, counted from 1.

 private:
  void factor_panel(int first);
  void apply_panel(int first);
};

extern template class Lu<double>;
extern template class Lu<lapack::Complex>;

}  // namespace tempe::catalog
