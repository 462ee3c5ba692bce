#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "base/error.h"
#include "catalog/builtin.h"
#include "catalog/complex_arithmetic.h"

namespace tempe::catalog {
namespace {

/// Unsigned, so that integers wrap.
template <class T, class ForFloat>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, ForFloat>;

struct Sum {
  template <class T>
  using Total = Wrapping<T, double>;
  static auto combine(auto total, auto x) { return total + x; }
};

struct Product {
  template <class T>
  using Total = Wrapping<T, T>;
  static auto combine(auto total, auto x) { return total * x; }
  template <class T>
  static std::complex<T> combine(std::complex<T> z, std::complex<T> w) {
    return times(z, w);
  }
};

template <class Better>
struct Extreme {
  template <class T>
  using Total = T;
  static auto combine(auto total, auto x) { return Better()(x, total) || std::isnan(x) ? x : total; }
};

/// The most neighbouring scans that advance together.
constexpr int64_t kStripWidth = 512;

/// Scans `width` columns of `n` rows, from a strided matrix to one whose rows lie `out_stride` apart.
template <class Kind, class T>
void scan_strip(const T* in, int64_t row_stride, int64_t column_stride, T* out, int64_t out_stride, int64_t n,
                int64_t width) {
  using Total = Kind::template Total<T>;
  constexpr int64_t kLine = 64 / sizeof(T);
  constexpr int64_t kRowsAhead = 2;
  std::array<Total, kStripWidth> totals;
  for (int64_t j = 0; j < width; ++j) out[j] = in[j * column_stride];
  std::copy_n(out, width, totals.begin());

  const auto advance = [&](Total total, int64_t i, int64_t j) {
    total = Kind::combine(total, static_cast<Total>(in[i * row_stride + j * column_stride]));
    out[i * out_stride + j] = static_cast<T>(total);
    return total;
  };
  for (int64_t first = 1; first < n; first += kTaskElements) {
    if (first > 1) check_interrupt();
    const int64_t last = std::min(n, first + kTaskElements);
    if (width == 1) {  // A lone total stays in a register.
      Total total = totals[0];
      for (int64_t i = first; i < last; ++i) total = advance(total, i, 0);
      totals[0] = total;
      continue;
    }
    for (int64_t i = first; i < last; ++i) {
      // A strip's rows lie too far apart for the CPU to foresee them.
      const int64_t ahead = std::min(i + kRowsAhead, n - 1);
      for (int64_t line = 0; line < width; line += kLine) {
        __builtin_prefetch(in + ahead * row_stride + line * column_stride);
        __builtin_prefetch(out + ahead * out_stride + line, 1);
        for (int64_t j = line, end = std::min(width, line + kLine); j < end; ++j)
          totals[j] = advance(totals[j], i, j);
      }
    }
  }
}

template <class Kind>
void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const Dense& x = operands[0];
  if (x.size() == 0) return;
  const int64_t n = x.shape[1];
  const int64_t inner = x.shape[2];
  const int64_t strips = ceil_div(inner, kStripWidth);
  parallel_runs(x.shape[0] * strips, n * inner / strips, [&](int64_t begin, int64_t end) {
    const auto scan = [&]<class T>(T) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t outer = item / strips;
        const int64_t column = item % strips * kStripWidth;
        scan_strip<Kind>(x.as<T>() + outer * x.strides[0] + column * x.strides[2], x.strides[1], x.strides[2],
                         results[0].as<T>() + outer * n * inner + column, inner, n,
                         std::min(kStripWidth, inner - column));
      }
    };
    if constexpr (std::is_same_v<Kind, Product>) {
      if (x.type == DType::C64) return scan(std::complex<float>());
      if (x.type == DType::C128) return scan(std::complex<double>());
    }
    visit(x.type, scan);
  });
}

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 1 && operands[0].shape.size() == 3 && operands[0].type != DType::Bool,
         "numbers of [outer, n, inner]");
  return {operands[0]};
}

}  // namespace

std::vector<Operation> scan_operations() {
  return {{"cumsum", result_types, run<Sum>},
          {"cumprod", result_types, run<Product>},
          {"cummin", result_types, run<Extreme<std::less<>>>},
          {"cummax", result_types, run<Extreme<std::greater<>>>}};
}

}  // namespace tempe::catalog
