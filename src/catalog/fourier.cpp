#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <numbers>
#include <utility>

#include "base/error.h"
#include "catalog/builtin.h"
#include "catalog/complex_arithmetic.h"

namespace pocketfft::detail {

/// Hides C's, which may refuse a size that is no multiple of the alignment, as the library's are.
static void* aligned_alloc(size_t alignment, size_t bytes) {
  return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

}  // namespace pocketfft::detail

// Work is spread over Tempe's own pool, and its cache of plans would keep much memory that nobody counts.
#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_CACHE_SIZE 0
#include <pocketfft.hpp>

namespace pocketfft::detail {
namespace {

/// Making a plan takes as long as a transform or two, so each thread keeps its last few short ones.
template <class Plan>
std::shared_ptr<Plan> recent_plan(size_t length) {
  constexpr size_t kLongestKept = 1 << 14;
  if (length > kLongestKept) return std::make_shared<Plan>(length);
  thread_local std::array<std::shared_ptr<Plan>, 4> plans;
  auto found =
      std::ranges::find_if(plans, [&](const auto& plan) { return plan && plan->length() == length; });
  if (found == plans.end()) *--found = std::make_shared<Plan>(length);
  std::rotate(plans.begin(), found, found + 1);
  return plans[0];
}

}  // namespace

#define TEMPE_KEEP_PLANS(Plan)                          \
  template <>                                           \
  std::shared_ptr<Plan> get_plan<Plan>(size_t length) { \
    return recent_plan<Plan>(length);                   \
  }

TEMPE_KEEP_PLANS(pocketfft_c<float>)
TEMPE_KEEP_PLANS(pocketfft_c<double>)
TEMPE_KEEP_PLANS(pocketfft_r<float>)
TEMPE_KEEP_PLANS(pocketfft_r<double>)

}  // namespace pocketfft::detail

namespace tempe::catalog {
namespace {

/// How many neighbouring columns are transformed together: enough to use whole cache lines.
constexpr int64_t kStripWidth = 16;

/// From this length on, a complex transform is split into many short ones.
constexpr int64_t kLongLine = 1 << 16;

/// Lines of elements, which may be the rows or the columns of a matrix.
template <class T>
struct Lines {
  T* data;
  int64_t length;
  int64_t step;     ///< From one element of a line to the next.
  int64_t spacing;  ///< From one line to the next.

  T& at(int64_t line, int64_t i) const { return data[(line * spacing) + (i * step)]; }
  Lines from(int64_t line) const { return {&at(line, 0), length, step, spacing}; }
  pocketfft::stride_t byte_strides() const {
    return {spacing * int64_t{sizeof(T)}, step * int64_t{sizeof(T)}};
  }
};

struct Settings {
  bool forward;
  double scale;
};

template <class T>
void copy_lines(Lines<T> from, Lines<T> to, int64_t count) {
  for (int64_t i = 0; i < from.length; ++i) {
    for (int64_t line = 0; line < count; ++line) to.at(line, i) = from.at(line, i);
  }
}

/// The lines themselves, or for columns of a wide matrix a compact stand-in: pocketfft takes only a few lines
/// at once, and would fetch each distant row again and again.
template <class T>
Lines<T> compact(Lines<T> lines, int64_t count, std::shared_ptr<Buffer>& scratch) {
  if (count == 1 || std::abs(lines.step) <= count * std::abs(lines.spacing)) return lines;
  scratch = Buffer::allocate(lines.length * count * int64_t{sizeof(T)});
  return {reinterpret_cast<T*>(scratch->data()), lines.length, count, 1};
}

/// On the calling thread.
template <class In, class Out>
void transform_lines(Lines<In> input, Lines<Out> output, int64_t count, Settings settings) {
  std::shared_ptr<Buffer> input_scratch;
  std::shared_ptr<Buffer> output_scratch;
  const Lines<In> in = compact(input, count, input_scratch);
  const Lines<Out> out = compact(output, count, output_scratch);
  if (input_scratch) copy_lines(input, in, count);

  const pocketfft::shape_t shape = {static_cast<size_t>(count),
                                    static_cast<size_t>(std::max(in.length, out.length))};
  const auto scale = static_cast<decltype(std::real(In()))>(settings.scale);
  if constexpr (std::is_floating_point_v<In>) {
    pocketfft::r2c(shape, in.byte_strides(), out.byte_strides(), 1, settings.forward, in.data, out.data,
                   scale);
  } else if constexpr (std::is_floating_point_v<Out>) {
    pocketfft::c2r(shape, in.byte_strides(), out.byte_strides(), 1, settings.forward, in.data, out.data,
                   scale);
  } else {
    pocketfft::c2c(shape, in.byte_strides(), out.byte_strides(), {1}, settings.forward, in.data, out.data,
                   scale);
  }
  if (output_scratch) copy_lines(out, output, count);
}

/// Calls `task(group, first, count)` in parallel on strips of the `lines` in each of `groups`.
void for_strips(int64_t groups, int64_t lines, int64_t length,
                const std::function<void(int64_t, int64_t, int64_t)>& task) {
  const int64_t width = std::max(kStripWidth, kTaskElements / 16 / length / kStripWidth * kStripWidth);
  // A few long lines are still worth a thread each.
  const int64_t chosen = length >= kLongLine && lines < 4 * kStripWidth ? 1 : width;
  const int64_t strips = ceil_div(lines, chosen);
  parallel_runs(groups * strips, 16 * std::min(chosen, lines) * length, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t first = item % strips * chosen;
      task(item / strips, first, std::min(chosen, lines - first));
    }
  });
}

/// The powers of an nth root of unity, each the product of two entries from short tables.
class Roots {
 public:
  Roots(int64_t n, bool forward) {
    const double angle = (forward ? -2 : 2) * std::numbers::pi / static_cast<double>(n);
    const auto root = [&](int64_t power) {
      return std::polar(1.0, angle * static_cast<double>(2 * power > n ? power - n : power));
    };
    for (int64_t power = 0; power < kFine; ++power) fine_.push_back(root(power));
    for (int64_t power = 0; power < n; power += kFine) coarse_.push_back(root(power));
  }

  std::complex<double> turn(std::complex<double> z, uint64_t power) const {
    return times(z, times(fine_[power % kFine], coarse_[power / kFine]));
  }

 private:
  static constexpr int64_t kFine = 1024;

  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

/// The largest factor of `n` up to its square root.
int64_t middle_factor(int64_t n) {
  auto factor = static_cast<int64_t>(std::sqrt(n));
  while (n % factor != 0) --factor;
  return factor;
}

/// One line as a matrix of `height` rows, by Cooley and Tukey's identity. The short transforms fit the cache,
/// run in parallel and can be interrupted.
template <class Z>
void transform_long(Lines<Z> in, Lines<Z> out, int64_t height, const Roots& roots, Settings settings) {
  const int64_t width = in.length / height;
  const Lines<Z> columns = {in.data, height, in.step * width, in.step};
  const Lines<Z> rows = {out.data, height, out.step, out.step * height};
  for_strips(1, width, height, [&](int64_t, int64_t first, int64_t count) {
    transform_lines(columns.from(first), rows.from(first), count, {settings.forward, 1});
    for (int64_t row = first; row < first + count; ++row) {
      for (int64_t i = 0; i < height; ++i) rows.at(row, i) = Z(roots.turn(rows.at(row, i), row * i));
    }
  });
  const Lines<Z> across = {out.data, width, rows.spacing, rows.step};
  for_strips(1, height, width, [&](int64_t, int64_t first, int64_t count) {
    transform_lines(across.from(first), across.from(first), count, settings);
  });
}

template <class In, class Out>
void transform_all(const Dense& x, const Dense& result, Settings settings) {
  // Lines lie side by side along the inner axis, unless there is none to speak of.
  const int line_axis = x.shape[2] == 1 ? 0 : 2;
  const int group_axis = 2 - line_axis;
  const auto lines_of = [&]<class T>(const Dense& array, int64_t group, T) {
    return Lines<T>{array.as<T>() + (group * array.strides[group_axis]), array.shape[1], array.strides[1],
                    array.strides[line_axis]};
  };
  const int64_t n = std::max(x.shape[1], result.shape[1]);
  if constexpr (std::is_same_v<In, Out>) {
    const int64_t height = n >= kLongLine && line_axis == 0 ? middle_factor(n) : 1;
    if (height >= kStripWidth) {
      const Roots roots(n, settings.forward);
      for (int64_t line = 0; line < x.shape[0]; ++line) {
        transform_long(lines_of(x, 0, In()).from(line), lines_of(result, 0, Out()).from(line), height, roots,
                       settings);
      }
      return;
    }
  }
  for_strips(x.shape[group_axis], x.shape[line_axis], n, [&](int64_t group, int64_t first, int64_t count) {
    transform_lines(lines_of(x, group, In()).from(first), lines_of(result, group, Out()).from(first), count,
                    settings);
  });
}

template <class T>
void run_in(const Dense& x, const Dense& result, Settings settings) {
  using Z = std::complex<T>;
  if (!is_complex(x.type)) return transform_all<T, Z>(x, result, settings);
  if (!is_complex(result.type)) return transform_all<Z, T>(x, result, settings);
  transform_all<Z, Z>(x, result, settings);
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  if (results[0].size() == 0) return;
  const Settings settings = {.forward = *operands[2].as<bool>(), .scale = *operands[3].as<double>()};
  (real_type(results[0].type) == DType::F32 ? run_in<float> : run_in<double>)(operands[0], results[0],
                                                                              settings);
}

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 4 && operands[0].shape.size() == 3 && is_inexact(operands[0].type),
         "floats or complex numbers of [outer, n, inner]");
  return {operands[1]};
}

}  // namespace

Operation fourier_operation() { return {"fourier", result_types, run}; }

}  // namespace tempe::catalog
