#include "catalog/linalg/batch.h"

namespace tempe::catalog {
namespace {

using namespace lapack;

// The vectors are computed if there is a second result for them.

void run_hermitian(Operands operands, Operands results) {
  const Dense& batch = operands[0];
  if (batch.size() == 0) return;
  const bool with_vectors = results.size() == 2;
  const int n = static_cast<int>(rows_of(batch));
  for_matrices(batch, 64, [&]<class T>(T, int64_t begin, int64_t end) {
    const ColumnMatrix<T> a(n, n);
    const ColumnMatrix<double> values(n);
    const ColumnMatrix<double> real_work(!kIsComplex<T> ? 0 : with_vectors ? 2 * n * n + 5 * n + 1 : n);
    std::vector<int> integer_work(5 * n + 3);
    const auto decompose = [&](T* work, int length) {
      const char job = with_vectors ? 'V' : 'N';
      if constexpr (kIsComplex<T>) {
        return call(zheevd_, job, 'L', n, a.data(), n, values.data(), work, length, real_work.data(),
                    real_work.rows, integer_work.data(), 5 * n + 3);
      } else {
        return call(dsyevd_, job, 'L', n, a.data(), n, values.data(), work, length, integer_work.data(),
                    5 * n + 3);
      }
    };
    // The size that LAPACK asks for leaves no room to transform the vectors back in blocks.
    const ColumnMatrix<T> work((with_vectors ? (kIsComplex<T> ? 1 : 2) * n * n + 4200 : 1) + 70 * n);
    for (int64_t index = begin; index < end; ++index) {
      a.load(batch, index);
      a.clear_above_diagonal();
      if (a.is_finite()) {
        check_converged(decompose(work.data(), work.rows), "eigh", batch, index);
      } else {
        a.fill_with_nan();
        values.fill_with_nan();
      }
      values.store(results[0], index);
      if (with_vectors) a.store(results[1], index);
    }
  });
}

/// LAPACK keeps a conjugate pair of vectors of a real matrix as their real and imaginary parts.
void unpack(const ColumnMatrix<double>& parts, const ColumnMatrix<double>& packed,
            const ColumnMatrix<Complex>& values, const ColumnMatrix<Complex>& vectors) {
  for (int j = 0; j < values.rows; ++j) {
    const double imaginary = parts(j, 1);
    values(j) = {parts(j, 0), imaginary};
    for (int i = 0; i < vectors.rows; ++i) {
      vectors(i, j) = imaginary > 0   ? Complex(packed(i, j), packed(i, j + 1))
                      : imaginary < 0 ? std::conj(vectors(i, j - 1))
                                      : packed(i, j);
    }
  }
}

void run_general(Operands operands, Operands results) {
  const Dense& batch = operands[0];
  if (batch.size() == 0) return;
  const bool with_vectors = results.size() == 2;
  const int n = static_cast<int>(rows_of(batch));
  for_matrices(batch, 256, [&]<class T>(T, int64_t begin, int64_t end) {
    const ColumnMatrix<T> a(n, n);
    const ColumnMatrix<Complex> values(n);
    const ColumnMatrix<Complex> vectors(with_vectors ? n : 0, n);
    const ColumnMatrix<double> packed(kIsComplex<T> ? 0 : vectors.rows, n);
    const ColumnMatrix<double> parts(n, 2);
    const auto decompose = [&](T* work, int length) {
      const char job = with_vectors ? 'V' : 'N';
      if constexpr (kIsComplex<T>) {
        return call(zgeev_, 'N', job, n, a.data(), n, values.data(), vectors.data(), 1, vectors.data(),
                    vectors.stride, work, length, parts.data());
      } else {
        return call(dgeev_, 'N', job, n, a.data(), n, parts.at(0, 0), parts.at(0, 1), packed.data(), 1,
                    packed.data(), packed.stride, work, length);
      }
    };
    const auto work = workspace<T>([&](T* size) { decompose(size, -1); });
    for (int64_t index = begin; index < end; ++index) {
      a.load(batch, index);
      if (!a.is_finite()) refuse_not_finite("eig", batch, index);
      check_converged(decompose(work.data(), work.rows), "eig", batch, index);
      if (!kIsComplex<T>) unpack(parts, packed, values, vectors);
      values.store(results[0], index);
      if (with_vectors) vectors.store(results[1], index);
    }
  });
}

Operation operation(const char* name, bool hermitian, bool with_vectors) {
  const auto result_types = [=](OperandTypes operands) {
    const ArrayType& a = operands[0];
    check_square(name, a);
    const auto n = static_cast<double>(rows_of(a));
    check_workspace(name, a, (hermitian && with_vectors ? 2 * n * n : 0) + 512 * n);
    std::vector<ArrayType> types = {
        {hermitian ? real_type(a.type) : complex_type(a.type), batched(a, {rows_of(a)})}};
    if (with_vectors) types.push_back({hermitian ? a.type : complex_type(a.type), a.shape});
    return types;
  };
  return {name, result_types, hermitian ? run_hermitian : run_general};
}

}  // namespace

std::vector<Operation> eigen_operations() {
  return {operation("eigh", true, true), operation("eigvalsh", true, false), operation("eig", false, true),
          operation("eigvals", false, false)};
}

}  // namespace tempe::catalog
