#include <cblas.h>
#include <lapack.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "catalog/builtin.h"
#include "catalog/column_matrix.h"

namespace tempe::catalog {
namespace {

/// Columns in a panel and in a task. It is fixed, so that the bits do not depend on the number of threads.
constexpr int kPanel = 128;

/// Solves one system after another in the same working space.
class Solver {
 public:
  Solver(int64_t n, int64_t right_sides)
      : a(n, n),
        b(n, right_sides),
        n_(a.rows),
        pivots_(n),
        row_scales_(n),
        column_scales_(n),
        work_(4 * n),
        integer_work_(n) {}

  /// Replaces `a` by the factors of its scaled form. Returns that form's reciprocal condition number: an
  /// estimate, or a lower bound if one shows that it is at least `enough`.
  double factor(double enough) {
    if (!equilibrate()) return 0;
    const double norm = LAPACK_dlange("1", &n_, &n_, a.at(0, 0), &n_, work_.data());
    factor_panel(0);
    for (int first = 0; first < n_ && n_ > kPanel; first += kPanel) apply_panel(first);
    for (int i = 0; i < n_; ++i) {
      if (*a.at(i, i) == 0) return 0;
    }
    double reciprocal = 1 / (norm * bound_inverse_norm());
    if (reciprocal >= enough) return reciprocal;
    int status = 0;
    LAPACK_dgecon("1", &n_, a.at(0, 0), &n_, &norm, &reciprocal, work_.data(), integer_work_.data(), &status);
    return status == 0 ? reciprocal : 0;
  }

  /// Replaces `b` by the solution.
  void substitute() {
    parallel_for(ceil_div(b.columns, kPanel), [&](int64_t block) {
      const int first = static_cast<int>(block) * kPanel;
      const int count = std::min(kPanel, b.columns - first);
      int status = 0;
      for (int j = first; j < first + count; ++j) scale_column(b, j, row_scales_, 1);
      LAPACK_dgetrs("N", &n_, &count, a.at(0, 0), &n_, pivots_.data(), b.at(0, first), &n_, &status);
      for (int j = first; j < first + count; ++j) scale_column(b, j, column_scales_, 1);
    });
  }

  ColumnMatrix a;
  ColumnMatrix b;

 private:
  static void scale_column(const ColumnMatrix& matrix, int column, const std::vector<double>& by_row,
                           double by) {
    double* x = matrix.at(0, column);
    for (int i = 0; i < matrix.rows; ++i) x[i] = x[i] * by_row[i] * by;
  }

  /// Scales by powers of two, which rounds nothing. False if a row or column is zero.
  bool equilibrate() {
    double row_ratio = 0;
    double column_ratio = 0;
    double largest = 0;
    int status = 0;
    LAPACK_dgeequb(&n_, &n_, a.at(0, 0), &n_, row_scales_.data(), column_scales_.data(), &row_ratio,
                   &column_ratio, &largest, &status);
    if (status != 0) return false;
    for (int j = 0; j < n_; ++j) scale_column(a, j, row_scales_, column_scales_[j]);
    return true;
  }

  /// A bound on the inverse's 1-norm, from supposing that nothing cancels in the substitutions. It settles
  /// most small systems, for which LAPACK's estimate would take longer than all the rest.
  double bound_inverse_norm() {
    double* sums = work_.data();
    const auto weigh = [&](int j, int begin, int end) {
      double total = 0;
      for (int i = begin; i < end; ++i) total += sums[i] * std::abs(*a.at(i, j));
      return total;
    };
    for (int j = 0; j < n_; ++j) sums[j] = (1 + weigh(j, 0, j)) / std::abs(*a.at(j, j));
    for (int j = n_ - 1; j >= 0; --j) sums[j] += weigh(j, j + 1, n_);
    return std::accumulate(sums, sums + n_, 0.0);
  }

  int panel_width(int first) const { return std::min(kPanel, n_ - first); }

  void factor_panel(int first) {
    const int rows = n_ - first;
    const int width = panel_width(first);
    int status = 0;
    LAPACK_dgetrf(&rows, &width, a.at(first, first), &n_, &pivots_[first], &status);
    for (int i = first; i < first + width; ++i) pivots_[i] += first;
  }

  /// Brings every other panel up to date with a factored one. The next panel comes first and is factored at
  /// once, so that this serial step overlaps the others.
  void apply_panel(int first) {
    const int panels = static_cast<int>(ceil_div(n_, kPanel));
    const int width = panel_width(first);
    const int next = first + width;
    parallel_for(panels - 1, [&](int64_t task) {
      const int column = (first / kPanel + 1 + static_cast<int>(task)) % panels * kPanel;
      const int count = panel_width(column);
      const int first_swap = first + 1;
      const int step = 1;
      LAPACK_dlaswp(&count, a.at(0, column), &n_, &first_swap, &next, pivots_.data(), &step);
      if (column < first) return;
      cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, width, count, 1,
                  a.at(first, first), n_, a.at(first, column), n_);
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n_ - next, count, width, -1, a.at(next, first),
                  n_, a.at(first, column), n_, 1, a.at(next, column), n_);
      if (column == next) factor_panel(next);
    });
  }

  const int n_;
  std::vector<int> pivots_;
  std::vector<double> row_scales_;
  std::vector<double> column_scales_;
  std::vector<double> work_;
  std::vector<int> integer_work_;
};

/// Below this reciprocal condition number, the rounding of the elements alone decides the solution. The
/// estimate is in the 1-norm, which overstates the condition by up to n: without allowing for that, large
/// float32 systems would fail.
double singular_below(DType type, int64_t n) {
  if (type == DType::F64) return 4 * std::numeric_limits<double>::epsilon();
  return std::numeric_limits<float>::epsilon() * std::min(1.0, 64.0 / static_cast<double>(n));
}

[[noreturn]] void refuse_singular(const Dense& a, int64_t index, double reciprocal) {
  const std::string which = a.rank() > 2 ? fmt::format(" at position {} of the batch", index) : "";
  const std::string degree =
      reciprocal > 0 ? fmt::format(" to the precision of {} (its condition number is about {:.0e})",
                                   name_of(a.type), 1 / reciprocal)
                     : "";
  throw Error(
      ErrorKind::Singular,
      fmt::format("cannot solve: the {0}x{0} matrix{1} is singular{2}", a.shape.back(), which, degree),
      "some of its columns depend on the others: drop those, or add a small value to the diagonal");
}

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 2 && operands[0].type == operands[1].type, "two operands of one type");
  check_square("solve", operands[0]);
  const Shape& a = operands[0].shape;
  const Shape& b = operands[1].shape;
  if (a.size() != b.size() || !std::equal(a.begin(), a.end() - 1, b.begin())) {
    fail(ErrorKind::Shape, "cannot solve a {} system for a right-hand side of {}", to_string(a),
         to_string(b));
  }
  return {operands[1]};
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const Dense& a = operands[0];
  const Dense& b = operands[1];
  if (b.size() == 0) return;
  const int64_t n = a.shape.back();
  const int64_t k = b.shape.back();
  const double least = singular_below(a.type, n);
  parallel_runs(b.size() / (n * k), 16 * n * (n + k), [&](int64_t begin, int64_t end) {
    Solver solver(n, k);
    for (int64_t index = begin; index < end; ++index) {
      solver.a.load(a, index);
      if (solver.a.is_finite()) {
        const double reciprocal = solver.factor(least);
        if (reciprocal < least) refuse_singular(a, index, reciprocal);
        solver.b.load(b, index);
        solver.substitute();
      } else {
        solver.b.fill_with_nan();
      }
      solver.b.store(results[0], index);
    }
  });
}

}  // namespace

Operation solve_operation() { return {"solve", result_types, run}; }

}  // namespace tempe::catalog
