#include "base/error.h"
#include "catalog/linalg/batch.h"

namespace tempe::catalog {
namespace {

using namespace lapack;

/// The job is LAPACK's: 'N' for the values alone, 'S' for as many vectors as values, and 'A' for all.
void decompose(Operands operands, Operands results, char job) {
  const Dense& batch = operands[0];
  const int64_t m = rows_of(batch);
  const int64_t n = columns_of(batch);
  const int64_t order = order_of(batch);
  const bool with_vectors = job != 'N';
  for_matrices(batch, 128, [&]<class T>(T, int64_t begin, int64_t end) {
    const ColumnMatrix<T> a(m, n);
    const ColumnMatrix<double> values(order);
    const ColumnMatrix<T> u(m, with_vectors ? columns_of(results[1]) : 0);
    const ColumnMatrix<T> vh(with_vectors ? rows_of(results[2]) : 0, n);
    const ColumnMatrix<double> real_work(kIsComplex<T> ? (with_vectors ? 6 * order * order : 0) + 7 * order
                                                       : 0);
    std::vector<int> integer_work(8 * order);
    const auto gesdd = [&](T* work, int length, auto... rest) {
      return call(pick<T>(dgesdd_, zgesdd_), job, a.rows, a.columns, a.data(), a.stride, values.data(),
                  u.data(), u.stride, vh.data(), vh.stride, work, length, rest..., integer_work.data());
    };
    const auto run = [&](T* work, int length) {
      if (order == 0) return 0;
      if constexpr (kIsComplex<T>) {
        return gesdd(work, length, real_work.data());
      } else {
        return gesdd(work, length);
      }
    };
    const auto work = workspace<T>([&](T* size) { run(size, -1); });
    if (order == 0) {
      u.set_identity();
      vh.set_identity();
    }
    for (int64_t index = begin; index < end; ++index) {
      a.load(batch, index);
      if (!a.is_finite()) refuse_not_finite("svd", batch, index);
      check_converged(run(work.data(), work.rows), "svd", batch, index);
      values.store(results[0], index);
      if (!with_vectors) continue;
      u.store(results[1], index);
      vh.store(results[2], index);
    }
  });
}

Operation svd_operation(const char* name, char job) {
  const auto result_types = [job](OperandTypes operands) {
    const ArrayType& a = operands[0];
    check_matrices("svd", a);
    const int64_t order = order_of(a);
    const int64_t u_columns = job == 'A' ? rows_of(a) : order;
    const int64_t vh_rows = job == 'A' ? columns_of(a) : order;
    const double square = job == 'N' ? 0 : static_cast<double>(order * order);
    check_workspace("svd", a, 6 * square + 256 * static_cast<double>(std::max(u_columns, vh_rows)));
    std::vector<ArrayType> types = {{real_type(a.type), batched(a, {order})}};
    if (job == 'N') return types;
    types.push_back({a.type, batched(a, {rows_of(a), u_columns})});
    types.push_back({a.type, batched(a, {vh_rows, columns_of(a)})});
    return types;
  };
  return {name, result_types,
          [job](Operands operands, Operands results) { decompose(operands, results, job); }};
}

template <class T>
void solve_least_squares(Operands operands, Operands results) {
  const ColumnMatrix<T> a(rows_of(operands[0]), columns_of(operands[0]));
  const int64_t sides = columns_of(operands[1]);
  // LAPACK finds the rank only on the way to a solution.
  const ColumnMatrix<T> b(std::max(a.rows, a.columns), std::max<int64_t>(sides, 1));
  const ColumnMatrix<double> values(order_of(operands[0]));
  a.load(operands[0], 0);
  if (!a.is_finite()) refuse_not_finite("lstsq", operands[0], 0);
  b.fill(0);
  b.load(operands[1], 0);
  int rank = 0;
  if (values.rows > 0) {
    const auto gelsd = [&](T* work, int length, [[maybe_unused]] double* real_work, int* integer_work) {
      const auto with = [&](auto... rest) {
        return call(pick<T>(dgelsd_, zgelsd_), a.rows, a.columns, b.columns, a.data(), a.stride, b.data(),
                    b.stride, values.data(), *operands[2].as<double>(), &rank, work, length, rest...);
      };
      if constexpr (kIsComplex<T>) {
        return with(real_work, integer_work);
      } else {
        return with(integer_work);
      }
    };
    double reals = 0;
    int integers = 0;
    const auto work = workspace<T>([&](T* size) { gelsd(size, -1, &reals, &integers); });
    const ColumnMatrix<double> real_work(static_cast<int64_t>(reals));
    std::vector<int> integer_work(integers);
    check_converged(gelsd(work.data(), work.rows, real_work.data(), integer_work.data()), "lstsq",
                    operands[0], 0);
  }
  b.store(results[0], 0, a.columns, sides);
  *results[1].as<int32_t>() = rank;
  values.store(results[2], 0);
}

std::vector<ArrayType> least_squares_types(OperandTypes operands) {
  const ArrayType& a = operands[0];
  const ArrayType& b = operands[1];
  expect(operands.size() == 3 && a.shape.size() == 2 && b.shape.size() == 2 && a.type == b.type &&
             rows_of(a) == rows_of(b) && operands[2] == ArrayType{DType::F64, {}},
         "two matrices that fit, and a cutoff");
  check_matrices("lstsq", a);
  const auto order = static_cast<double>(order_of(a));
  check_workspace("lstsq", a,
                  2 * (order + 128) * (order + static_cast<double>(columns_of(b)) + 512) +
                      static_cast<double>(rows_of(a) + columns_of(a)));
  return {{a.type, {columns_of(a), columns_of(b)}}, {DType::I32, {}}, {real_type(a.type), {order_of(a)}}};
}

void run_least_squares(Operands operands, Operands results) {
  (is_complex(operands[0].type) ? solve_least_squares<Complex> : solve_least_squares<double>)(operands,
                                                                                              results);
}

}  // namespace

std::vector<Operation> svd_operations() {
  return {svd_operation("svd", 'S'),
          svd_operation("svd_full", 'A'),
          svd_operation("svdvals", 'N'),
          {"lstsq", least_squares_types, run_least_squares}};
}

}  // namespace tempe::catalog
