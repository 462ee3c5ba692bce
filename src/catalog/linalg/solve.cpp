#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "base/error.h"
#include "catalog/linalg/batch.h"
#include "catalog/linalg/lu.h"

namespace tempe::catalog {
namespace {

using namespace lapack;

/// The power of two that brings `largest` to between 1 and 2, or as near as a normal number can.
double scale_for(double largest) {
  const uint64_t exponent = std::min<uint64_t>(std::bit_cast<uint64_t>(largest) >> 52, 2045);
  return std::bit_cast<double>((2046 - exponent) << 52);
}

/// Solves one system after another in the same working space.
template <class T>
class Solver {
 public:
  explicit Solver(int64_t n)
      : lu_(n),
        n_(lu_.a.rows),
        row_scales_(n),
        column_scales_(n),
        probe_(n),
        work_(4 * n),
        other_work_(2 * n) {
    std::minstd_rand random;
    for (double& x : probe_) x = std::uniform_real_distribution(-1.0, 1.0)(random);
  }

  /// Factors the scaled form of a matrix. Returns an estimate of that form's reciprocal condition number,
  /// which is rough if it is far above `enough`. NaN if the matrix is not finite.
  double factor(const Dense& batch, int64_t index, double enough) {
    const ColumnMatrix<T>& a = lu_.a;
    a.load(batch, index);
    if (!a.is_finite()) return std::numeric_limits<double>::quiet_NaN();
    const double norm = with_order(n_, [&](auto n) { return equilibrate(n); });
    if (!lu_.factor()) return 0;
    double reciprocal = 1 / (norm * probe_inverse_norm());
    if (reciprocal * reciprocal > enough) return reciprocal;
    const int status = call(pick<T>(dgecon_, zgecon_), '1', n_, a.data(), n_, norm, &reciprocal, work_.data(),
                            other_work_.data());
    return status == 0 ? reciprocal : 0;
  }

  /// Replaces `b` by the solution.
  void substitute(const ColumnMatrix<T>& b) const {
    const auto solve_panel = [&](int64_t panel) {
      const int first = static_cast<int>(panel) * kPanel;
      const int count = std::min(kPanel, b.columns - first);
      for (int j = first; j < first + count; ++j) scale(b.at(0, j), row_scales_);
      lu_.substitute(b.at(0, first), count);
      for (int j = first; j < first + count; ++j) scale(b.at(0, j), column_scales_);
    };
    b.columns <= kPanel ? solve_panel(0) : parallel_for(ceil_div(b.columns, kPanel), solve_panel);
  }

 private:
  void scale(T* column, const std::vector<double>& by_row) const {
    const int n = n_;
    for (int i = 0; i < n; ++i) column[i] *= by_row[i];
  }

  /// Scales rows and then columns by powers of two, which rounds nothing. Returns the result's 1-norm.
  double equilibrate(auto n) {
    double* by_row = row_scales_.data();
    std::fill(by_row, by_row + n, 0.0);
    for (int j = 0; j < n; ++j) {
      const T* column = lu_.a.at(0, j);
      for (int i = 0; i < n; ++i) by_row[i] = std::max(by_row[i], magnitude(column[i]));
    }
    std::transform(by_row, by_row + n, by_row, scale_for);
    double norm = 0;
    for (int j = 0; j < n; ++j) {
      T* column = lu_.a.at(0, j);
      for (int i = 0; i < n; ++i) column[i] *= by_row[i];
      const double total = sum_of_magnitudes(n, column);
      const double by = column_scales_[j] = scale_for(total);
      for (int i = 0; i < n; ++i) column[i] *= by;
      norm = std::max(norm, total * by);
    }
    return norm;
  }

  static double sum_of_magnitudes(auto n, const T* column) {
    if (n > kTinyOrder) return pick<T>(cblas_dasum, cblas_dzasum)(n, column, 1);
    double total = 0;
    for (int i = 0; i < n; ++i) total += magnitude(column[i]);
    return total;
  }

  /// The inverse's 1-norm, from one solution for random numbers: the chance that this is too small by a
  /// factor of f is about 1 / f. It settles most systems, for which LAPACK's estimate would take as long as
  /// all the rest.
  double probe_inverse_norm() const {
    std::ranges::copy(probe_, work_.data());
    lu_.substitute(work_.data(), 1);
    return sum_of_magnitudes(n_, work_.data());
  }

  Lu<T> lu_;
  const int n_;
  std::vector<double> row_scales_;
  std::vector<double> column_scales_;
  std::vector<double> probe_;
  ColumnMatrix<T> work_;
  std::vector<std::conditional_t<kIsComplex<T>, double, int>> other_work_;
};

/// Below this reciprocal condition number, the rounding of the elements alone decides the solution. The
/// estimate is in the 1-norm, which overstates the condition by up to n: without allowing for that, large
/// float32 systems would fail.
double singular_below(DType type, int64_t n) {
  if (real_type(type) == DType::F64) return 4 * std::numeric_limits<double>::epsilon();
  return std::numeric_limits<float>::epsilon() * std::min(1.0, 64.0 / static_cast<double>(n));
}

[[noreturn]] void refuse_singular(const Dense& a, int64_t index, double reciprocal) {
  const std::string degree =
      reciprocal > 0 ? fmt::format(" to the precision of {} (its condition number is about {:.0e})",
                                   name_of(a.type), 1 / reciprocal)
                     : "";
  throw Error(ErrorKind::Singular,
              fmt::format("cannot solve: {} is singular{}", describe_matrix(a, index), degree),
              "some of its columns depend on the others: drop those, or add a small value to the diagonal");
}

/// Without a second operand the right-hand side is the identity.
void solve(Operands operands, Operands results, bool refuses) {
  const Dense& a = operands[0];
  const Dense& x = results[0];
  if (x.size() == 0) return;
  const int64_t n = rows_of(a);
  const double least = refuses ? singular_below(a.type, n) : 0;
  for_matrices(a, 4 + 4 * columns_of(x) / n, [&]<class T>(T, int64_t begin, int64_t end) {
    Solver<T> solver(n);
    const ColumnMatrix<T> b(n, columns_of(x));
    for (int64_t index = begin; index < end; ++index) {
      const double reciprocal = solver.factor(a, index, least);
      if (reciprocal < least) refuse_singular(a, index, reciprocal);
      if (reciprocal > 0) {
        operands.size() == 2 ? b.load(operands[1], index) : b.set_identity();
        solver.substitute(b);
      } else {
        b.fill_with_nan();
      }
      b.store(x, index);
    }
  });
}

std::vector<ArrayType> solution_type(OperandTypes operands) {
  expect(operands.size() == 2 && operands[0].type == operands[1].type, "two operands of one type");
  check_square("solve", operands[0]);
  check_matrices("solve", operands[1]);
  const Shape& a = operands[0].shape;
  const Shape& b = operands[1].shape;
  if (a.size() != b.size() || !std::equal(a.begin(), a.end() - 1, b.begin())) {
    fail(ErrorKind::Shape, "cannot solve a {} system for a right-hand side of {}", to_string(a),
         to_string(b));
  }
  return {operands[1]};
}

std::vector<ArrayType> inverse_type(OperandTypes operands) {
  check_square("inv", operands[0]);
  return {operands[0]};
}

}  // namespace

std::vector<Operation> solve_operations() {
  const auto or_refuse = [](Operands operands, Operands results) { solve(operands, results, true); };
  const auto or_nan = [](Operands operands, Operands results) { solve(operands, results, false); };
  return {{"solve", solution_type, or_refuse},
          {"inv", inverse_type, or_refuse},
          {"inv_or_nan", inverse_type, or_nan}};
}

}  // namespace tempe::catalog
