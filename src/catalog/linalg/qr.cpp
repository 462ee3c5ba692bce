#include "catalog/linalg/batch.h"

namespace tempe::catalog {
namespace {

using namespace lapack;

/// Householder's method for one matrix after another. It does not iterate, so it takes any numbers.
template <class T>
class Householder {
 public:
  Householder(int64_t m, int64_t n, int64_t q_columns)
      : a(m, n),
        order_(std::min(a.rows, a.columns)),
        // A panel's reflections are applied at once, by matrix products. That does not pay within the cache.
        width_(order_ <= 64 && m * order_ <= 1 << 15 ? 1 : std::min(order_, order_ < 512 ? 32 : 96)),
        factors_(width_, order_),
        work_(std::max(n, q_columns), std::max(width_, 1)) {}

  /// Replaces `a` by R and, below it, the reflections.
  void factor() const {
    if (order_ == 0) return;
    if (width_ == 1) {
      call(pick<T>(dgeqr2_, zgeqr2_), a.rows, a.columns, a.data(), a.stride, factors_.data(), work_.data());
    } else {
      call(pick<T>(dgeqrt_, zgeqrt_), a.rows, a.columns, width_, a.data(), a.stride, factors_.data(), width_,
           work_.data());
    }
  }

  void form_q(const ColumnMatrix<T>& q) const {
    q.set_identity();
    if (order_ == 0) return;
    if (width_ == 1) {
      std::copy(a.data(), a.at(0, order_), q.data());
      call(pick<T>(dorgqr_, zungqr_), q.rows, q.columns, order_, q.data(), q.stride, factors_.data(),
           work_.data(), work_.rows);
      return;
    }
    // From the last panel back, each meets only the corner that is no longer the identity.
    for (int first = (order_ - 1) / width_ * width_; first >= 0; first -= width_) {
      call(pick<T>(dlarfb_, zlarfb_), 'L', 'N', 'F', 'C', q.rows - first, q.columns - first,
           std::min(width_, order_ - first), a.at(first, first), a.stride, factors_.at(0, first), width_,
           q.at(first, first), q.stride, work_.data(), work_.rows);
    }
  }

  ColumnMatrix<T> a;

 private:
  const int order_;
  const int width_;
  ColumnMatrix<T> factors_;
  ColumnMatrix<T> work_;
};

/// R is the last result.
void run(Operands operands, Operands results) {
  const Dense& batch = operands[0];
  const int64_t r_rows = rows_of(results.back());
  const int64_t q_columns = results.size() == 2 ? r_rows : 0;
  for_matrices(batch, 16, [&]<class T>(T, int64_t begin, int64_t end) {
    const Householder<T> householder(rows_of(batch), columns_of(batch), q_columns);
    const ColumnMatrix<T>& a = householder.a;
    const ColumnMatrix<T> q(a.rows, q_columns);
    for (int64_t index = begin; index < end; ++index) {
      a.load(batch, index);
      householder.factor();
      if (q_columns > 0) {
        householder.form_q(q);
        q.store(results[0], index);
      }
      for (int j = 0; j < order_of(batch); ++j) std::fill(a.at(j + 1, j), a.at(r_rows, j), T(0));
      a.store(results.back(), index, r_rows, a.columns);
    }
  });
}

std::vector<ArrayType> factor_types(const ArrayType& a, bool complete) {
  check_matrices("qr", a);
  const int64_t inner = complete ? rows_of(a) : order_of(a);
  return {{a.type, batched(a, {rows_of(a), inner})}, {a.type, batched(a, {inner, columns_of(a)})}};
}

}  // namespace

std::vector<Operation> qr_operations() {
  return {{"qr", [](OperandTypes a) { return factor_types(a[0], false); }, run},
          {"qr_complete", [](OperandTypes a) { return factor_types(a[0], true); }, run},
          {"qr_r", [](OperandTypes a) { return std::vector{factor_types(a[0], false).back()}; }, run}};
}

}  // namespace tempe::catalog
