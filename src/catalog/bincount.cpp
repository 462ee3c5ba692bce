#include <algorithm>

#include "base/error.h"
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

template <class T>
void add_up(const Dense& bins, const Dense& terms, const Dense& result) {
  const auto length = static_cast<uint64_t>(result.size());
  const int64_t count = bins.size();
  const int64_t bin_stride = bins.strides[0];
  const int64_t term_stride = terms.strides[0];
  const auto* bin = bins.as<const uint64_t>();
  const T* term = terms.as<const T>();
  T* totals = result.as<T>();
  std::fill_n(totals, length, T{});
  for (int64_t start = 0; start < count; start += kTaskElements) {
    check_interrupt();
    for (int64_t i = start; i < std::min(count, start + kTaskElements); ++i) {
      if (const uint64_t at = bin[i * bin_stride]; at < length) totals[at] += term[i * term_stride];
    }
  }
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  (is_float(results[0].type) ? add_up<double> : add_up<int64_t>)(operands[0], operands[1], results[0]);
}

}  // namespace

Operation bincount_operation() { return {"bincount", result_types, run}; }

}  // namespace tempe::catalog
