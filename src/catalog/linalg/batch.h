#pragma once

#include <string>
#include <string_view>

#include "catalog/builtin.h"
#include "catalog/linalg/column_matrix.h"

/// What the operations on batches of matrices, [batch..., rows, columns], share.
namespace tempe::catalog {

using Operands = std::span<const Dense>;
using OperandTypes = std::span<const ArrayType>;

/// Up to this order, plain loops beat a call of BLAS, which takes a lock for its working memory.
inline constexpr int kTinyOrder = 16;

/// Calls `f(n)`, with a constant for the smallest orders, so that its loops unroll.
decltype(auto) with_order(int n, const auto& f) {
  switch (n) {
    case 2: return f(std::integral_constant<int, 2>());
    case 3: return f(std::integral_constant<int, 3>());
    case 4: return f(std::integral_constant<int, 4>());
    default: return f(n);
  }
}

/// Columns in a panel and in a task. It is fixed, so that the bits do not depend on the number of threads.
inline constexpr int kPanel = 128;

inline int64_t rows_of(const auto& batch) { return batch.shape[batch.shape.size() - 2]; }
inline int64_t columns_of(const auto& batch) { return batch.shape.back(); }
inline int64_t order_of(const auto& batch) { return std::min(rows_of(batch), columns_of(batch)); }

/// The batch's leading axes, followed by `extents`.
Shape batched(const ArrayType& batch, const Shape& extents);

/// Raise an error that names the operation unless the operand holds real or complex matrices whose extents
/// LAPACK can count, or square ones.
void check_matrices(std::string_view operation, const ArrayType& operand);
void check_square(std::string_view operation, const ArrayType& operand);

/// Raises an error unless LAPACK can count that many elements of working space.
void check_workspace(std::string_view operation, const ArrayType& operand, double elements);

/// "the 3x3 matrix at position 7 of the batch".
std::string describe_matrix(const Dense& batch, int64_t index);

/// For where LAPACK iterates: it might never end on an infinity or NaN, and may report that it did not
/// converge.
[[noreturn]] void refuse_not_finite(std::string_view operation, const Dense& batch, int64_t index);
void check_converged(int status, std::string_view operation, const Dense& batch, int64_t index);

/// Calls `task(T(), begin, end)` in parallel on runs of the matrices, with the `T` in which they are
/// computed. `effort` is the rough cost for each of their elements, in copies.
void for_matrices(const Dense& batch, int64_t effort, const auto& task) {
  const int64_t count = element_count({batch.shape.begin(), batch.shape.end() - 2});
  parallel_runs(count, effort * rows_of(batch) * columns_of(batch), [&](int64_t begin, int64_t end) {
    is_complex(batch.type) ? task(lapack::Complex(), begin, end) : task(0.0, begin, end);
  });
}

}  // namespace tempe::catalog
