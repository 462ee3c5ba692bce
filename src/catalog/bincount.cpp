#include <algorithm>

#include "base/error.h"
#include "base/prefetch.h"
#include "catalog/builtin.h"

namespace tempe::catalog {
namespace {

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 3 && operands[0].type == DType::I64 && operands[0].shape.size() == 1 &&
             (operands[1].type == DType::I64 || operands[1].type == DType::F64) &&
             operands[1].shape == operands[0].shape && operands[2].shape.size() == 1,
         "1-D bins, their terms and a 1-D length");
  return {{operands[1].type, operands[2].shape}};
}

/// Parts of the input are added up apart, then merged in order. Their number depends on the sizes alone, and
/// so does the rounding.
template <class T>
void add_up(const Dense& bins, const Dense& terms, const Dense& result) {
  constexpr int64_t kMostParts = 64;
  constexpr int64_t kNearBins = 1 << 17;
  constexpr int64_t kAhead = 128;
  const int64_t length = result.size();
  const int64_t count = bins.size();
  const int64_t parts = std::clamp<int64_t>(count / std::max(4 * length, 4 * kTaskElements), 1, kMostParts);
  const int64_t part_size = ceil_div(count, parts);
  const int64_t pitch = round_up(length, 16);  // No two parts share a cache line.
  const auto others = Buffer::allocate((parts - 1) * pitch * int64_t{sizeof(T)});
  const auto totals_of = [&](int64_t part) {
    return part == 0 ? result.as<T>() : reinterpret_cast<T*>(others->data()) + (part - 1) * pitch;
  };

  parallel_for(parts, [&](int64_t part) {
    const int64_t bin_stride = bins.strides[0];
    const int64_t term_stride = terms.strides[0];
    const auto* bin = bins.as<const uint64_t>();
    const T* term = terms.as<const T>();
    const auto limit = static_cast<uint64_t>(length);
    T* totals = totals_of(part);
    std::fill_n(totals, length, T{});
    const int64_t end = std::min(count, (part + 1) * part_size);
    const int64_t fetching_until = length > kNearBins ? end - kAhead : 0;
    for (int64_t start = part * part_size; start < end; start += kTaskElements) {
      check_interrupt();
      for (int64_t i = start, last = std::min(end, start + kTaskElements); i < last; ++i) {
        if (i < fetching_until) prefetch(totals + std::min(bin[(i + kAhead) * bin_stride], limit));
        if (const uint64_t at = bin[i * bin_stride]; at < limit) totals[at] += term[i * term_stride];
      }
    }
  });
  parallel_runs(length, parts, [&](int64_t begin, int64_t end) {
    T* totals = totals_of(0) + begin;
    for (int64_t part = 1; part < parts; ++part) {
      std::transform(totals, totals + (end - begin), totals_of(part) + begin, totals, std::plus());
    }
  });
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  (is_float(results[0].type) ? add_up<double> : add_up<int64_t>)(operands[0], operands[1], results[0]);
}

}  // namespace

Operation bincount_operation() { return {"bincount", result_types, run}; }

}  // namespace tempe::catalog
