#include "catalog/linalg/hermitian.h"

#include <array>

#include "base/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "catalog/linalg/hermitian.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tempe::catalog::lapack::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kTag;
using Doubles = hn::Vec<decltype(kTag)>;

constexpr int kTogether = 4;  // Columns.

/// What one column needs on its way down. A complex number takes two lanes.
template <class T>
struct Column {
  Doubles real_factor;
  Doubles imaginary_factor;
  Doubles real_sum;
  Doubles imaginary_sum;

  HWY_INLINE void start(T factor) {
    real_factor = hn::Set(kTag, std::real(factor));
    imaginary_factor = hn::OddEven(hn::Set(kTag, std::imag(factor)), hn::Set(kTag, -std::imag(factor)));
    real_sum = imaginary_sum = hn::Zero(kTag);
  }

  HWY_INLINE Doubles step(Doubles a, Doubles x, Doubles y) {
    real_sum = hn::MulAdd(a, x, real_sum);
    y = hn::MulAdd(a, real_factor, y);
    if constexpr (!kIsComplex<T>) return y;
    const Doubles swapped = hn::Reverse2(kTag, a);
    imaginary_sum = hn::MulAdd(swapped, x, imaginary_sum);
    return hn::MulAdd(swapped, imaginary_factor, y);
  }

  HWY_INLINE T sum() const {
    const double real = hn::ReduceSum(kTag, real_sum);
    if constexpr (kIsComplex<T>) {
      return {real, hn::ReduceSum(kTag, hn::OddEven(imaginary_sum, hn::Neg(imaginary_sum)))};
    } else {
      return real;
    }
  }
};

/// y += A x and `mirrored` += A' `below`, for `kTogether` columns.
template <class T>
HWY_INLINE void add_rectangle(int rows, const T* a, int64_t stride, const T* x, const T* below, T* y,
                              T* mirrored) {
  const auto parts = [](const T* at) { return reinterpret_cast<const double*>(at); };
  std::array<Column<T>, kTogether> columns;
  for (int j = 0; j < kTogether; ++j) columns[j].start(x[j]);
  auto* sums = reinterpret_cast<double*>(y);
  const size_t length = rows * (kIsComplex<T> ? 2 : 1);
  size_t i = 0;
  const auto step = [&](const auto& load) HWY_ATTR {
    const Doubles factors = load(parts(below));
    Doubles sum = load(sums);
    HWY_UNROLL(kTogether)
    for (int j = 0; j < kTogether; ++j) sum = columns[j].step(load(parts(a + (j * stride))), factors, sum);
    return sum;
  };
  for (; i + hn::Lanes(kTag) <= length; i += hn::Lanes(kTag))
    hn::StoreU(step([&](const double* at) HWY_ATTR { return hn::LoadU(kTag, at + i); }), kTag, sums + i);
  hn::StoreN(step([&](const double* at) HWY_ATTR { return hn::LoadN(kTag, at + i, length - i); }), kTag,
             sums + i, length - i);
  for (int j = 0; j < kTogether; ++j) mirrored[j] += columns[j].sum();
}

template <class T>
void add_strip(int order, int columns, const T* a, int64_t stride, const T* x, T* y) {
  for (int first = 0; first < columns; first += kTogether) {
    const int next = std::min(first + kTogether, columns);
    const int last_row = next - first == kTogether ? next : order;
    for (int j = first; j < next; ++j) {
      const T* column = a + (j * stride);
      T sum = std::real(column[j]) * x[j];
      for (int i = j + 1; i < last_row; ++i) {
        y[i] += column[i] * x[j];
        sum += conjugate(column[i]) * x[i];
      }
      y[j] += sum;
    }
    if (last_row < order)
      add_rectangle(order - next, a + (first * stride) + next, stride, x + first, x + next, y + next,
                    y + first);
  }
}

}  // namespace
}  // namespace tempe::catalog::lapack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tempe::catalog::lapack {

void add_hermitian_strip(int order, int columns, const double* a, int64_t stride, const double* x,
                         double* y) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_strip<double>)(order, columns, a, stride, x, y);
}

void add_hermitian_strip(int order, int columns, const Complex* a, int64_t stride, const Complex* x,
                         Complex* y) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_strip<Complex>)(order, columns, a, stride, x, y);
}

}  // namespace tempe::catalog::lapack
#endif
