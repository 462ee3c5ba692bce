#include <cmath>
#include <limits>
#include <numbers>

#include "catalog/linalg/batch.h"
#include "catalog/linalg/lu.h"

namespace tempe::catalog {
namespace {

using namespace lapack;

double shifted(double x, int exponent) { return std::ldexp(x, exponent); }
Complex shifted(Complex x, int exponent) {
  return {shifted(x.real(), exponent), shifted(x.imag(), exponent)};
}

/// `fraction * 2^exponent`: a product that neither overflows nor underflows on the way.
template <class T>
struct Product {
  void multiply(T x) { fraction = moderated(fraction * moderated(x)); }

  T moderated(T x) {
    const double size = std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
    if ((size > 0x1p-500 && size < 0x1p500) || size == 0 || !std::isfinite(size)) return x;
    exponent += std::ilogb(size);
    return shifted(x, -std::ilogb(size));
  }

  T fraction = 1;
  int exponent = 0;
};

template <class T>
Product<T> determinant(Lu<T>& lu) {
  if (!lu.a.is_finite()) return {T(1) * std::numeric_limits<double>::quiet_NaN()};
  if (!lu.factor()) return {0};
  Product<T> product;
  for (int i = 0; i < lu.a.rows; ++i) product.multiply(lu.a(i, i) * (lu.pivots[i] == i + 1 ? 1.0 : -1.0));
  return product;
}

/// One result is the determinant, and two are its sign and logarithm.
void run(Operands operands, Operands results) {
  const Dense& a = operands[0];
  for_matrices(a, 4, [&]<class T>(T, int64_t begin, int64_t end) {
    Lu<T> lu(rows_of(a));
    const ColumnMatrix<T> value(1);
    const ColumnMatrix<double> logarithm(1);
    for (int64_t index = begin; index < end; ++index) {
      lu.a.load(a, index);
      const auto [fraction, exponent] = determinant(lu);
      if (results.size() == 1) {
        value(0) = exponent == 0 ? fraction : shifted(fraction, exponent);
      } else {
        const double size = std::abs(fraction);
        value(0) = size == 0 ? 0 : fraction / size;
        logarithm(0) = std::log(size) + exponent * std::numbers::ln2;
        logarithm.store(results[1], index);
      }
      value.store(results[0], index);
    }
  });
}

std::vector<ArrayType> determinant_type(OperandTypes operands) {
  check_square("a determinant", operands[0]);
  return {{operands[0].type, batched(operands[0], {})}};
}

std::vector<ArrayType> logarithm_types(OperandTypes operands) {
  const ArrayType sign = determinant_type(operands).front();
  return {sign, {real_type(sign.type), sign.shape}};
}

}  // namespace

std::vector<Operation> determinant_operations() {
  return {{"det", determinant_type, run}, {"slogdet", logarithm_types, run}};
}

}  // namespace tempe::catalog
