#include <cmath>

#include "base/error.h"
#include "catalog/linalg/batch.h"

namespace tempe::catalog {
namespace {

using namespace lapack;

// Each replaces a lower triangle by its factor, and returns false if the matrix is not positive definite.

template <class T>
bool factor_tiny(const ColumnMatrix<T>& a) {
  const int n = a.rows;
  for (int k = 0; k < n; ++k) {
    T* column = a.at(0, k);
    if (!(std::real(column[k]) > 0)) return false;
    const double root = std::sqrt(std::real(column[k]));
    column[k] = root;
    for (int i = k + 1; i < n; ++i) column[i] /= root;
    for (int j = k + 1; j < n; ++j) {
      T* other = a.at(0, j);
      const T top = conjugate(column[j]);
      for (int i = j; i < n; ++i) other[i] -= column[i] * top;
    }
  }
  return true;
}

/// Each step brings the later panels up to date with a factored one. The next panel comes first and is
/// factored at once, so that this serial step overlaps the others.
template <class T>
bool factor_in_panels(const ColumnMatrix<T>& a) {
  const int n = a.rows;
  const auto factor_panel = [&](int first) {
    const int width = std::min(kPanel, n - first);
    if (call(pick<T>(dpotrf_, zpotrf_), 'L', width, a.at(first, first), n) != 0) return false;
    trsm(CblasRight, CblasLower, 'C', CblasNonUnit, n - first - width, width, a.at(first, first), n,
         a.at(first + width, first), n);
    return true;
  };
  bool definite = factor_panel(0);
  for (int first = 0; definite && first + kPanel < n; first += kPanel) {
    parallel_for(ceil_div(n - first, kPanel) - 1, [&](int64_t task) {
      const int column = first + (static_cast<int>(task) + 1) * kPanel;
      const int width = std::min(kPanel, n - column);
      const int below = column + width;
      pick<T>(cblas_dsyrk, cblas_zherk)(CblasColMajor, CblasLower, CblasNoTrans, width, kPanel, -1,
                                        a.at(column, first), n, 1, a.at(column, column), n);
      gemm<T>('N', 'C', n - below, width, kPanel, -1, a.at(below, first), n, a.at(column, first), n, 1,
              a.at(below, column), n);
      if (task == 0) definite = factor_panel(column);
    });
  }
  return definite;
}

void run(Operands operands, Operands results) {
  const Dense& batch = operands[0];
  if (batch.size() == 0) return;
  for_matrices(batch, 4, [&]<class T>(T, int64_t begin, int64_t end) {
    const ColumnMatrix<T> a(rows_of(batch), rows_of(batch));
    for (int64_t index = begin; index < end; ++index) {
      a.load(batch, index);
      a.clear_above_diagonal();
      if (!a.is_finite()) {
        a.fill_with_nan();
        a.clear_above_diagonal();
      } else if (!(a.rows <= kTinyOrder ? factor_tiny(a) : factor_in_panels(a))) {
        throw Error(ErrorKind::Singular, describe_matrix(batch, index) + " is not positive definite",
                    "if rounding is to blame, add a small value to the diagonal");
      }
      a.store(results[0], index);
    }
  });
}

std::vector<ArrayType> result_types(OperandTypes operands) {
  check_square("cholesky", operands[0]);
  return {operands[0]};
}

}  // namespace

Operation cholesky_operation() { return {"cholesky", result_types, run}; }

}  // namespace tempe::catalog
