#include <lapack.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/builtin.h"
#include "catalog/column_matrix.h"

namespace tempe::catalog {
namespace {

/// LAPACK counts its working space, 2 n^2 and a little, in 32 bits.
constexpr int64_t kLargestOrder = 32000;

/// Decomposes one matrix after another in the same working space.
class Decomposer {
 public:
  explicit Decomposer(int64_t n)
      : vectors(n, n), values(n, 1), work_(2 * n * n + 70 * n + 1, 1), integer_work_(5 * n + 3) {}

  /// `vectors` holds the matrix at first.
  void decompose() {
    const int n = vectors.rows;
    for (int j = 0; j < n; ++j) std::fill(vectors.at(0, j), vectors.at(j, j), 0);
    if (!vectors.is_finite()) {
      vectors.fill_with_nan();
      values.fill_with_nan();
      return;
    }
    const int integers = static_cast<int>(integer_work_.size());
    int status = 0;
    LAPACK_dsyevd("V", "L", &n, vectors.at(0, 0), &n, values.at(0, 0), work_.at(0, 0), &work_.rows,
                  integer_work_.data(), &integers, &status);
    if (status != 0) fail(ErrorKind::Value, "the eigenvalues of a {0}x{0} matrix do not converge", n);
  }

  ColumnMatrix vectors;
  ColumnMatrix values;

 private:
  ColumnMatrix work_;
  std::vector<int> integer_work_;
};

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 1, "one operand");
  const ArrayType& a = operands[0];
  check_square("eigh", a);
  if (a.shape.back() > kLargestOrder) {
    fail(ErrorKind::Limit, "eigh takes matrices of up to {0}x{0}, not {1}", kLargestOrder,
         to_string(a.shape));
  }
  return {{a.type, Shape(a.shape.begin(), a.shape.end() - 1)}, a};
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const Dense& a = operands[0];
  if (a.size() == 0) return;
  const int64_t n = a.shape.back();
  Dense values_as_columns = results[0];
  values_as_columns.shape.push_back(1);
  values_as_columns.strides.push_back(1);
  parallel_runs(a.size() / (n * n), 64 * n * n, [&](int64_t begin, int64_t end) {
    Decomposer decomposer(n);
    for (int64_t index = begin; index < end; ++index) {
      decomposer.vectors.load(a, index);
      decomposer.decompose();
      decomposer.values.store(values_as_columns, index);
      decomposer.vectors.store(results[1], index);
    }
  });
}

}  // namespace

Operation eigh_operation() { return {"eigh", result_types, run}; }

}  // namespace tempe::catalog
