#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "catalog/builtin.h"

namespace tempe::catalog {
namespace {

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 2 && operands[0].type == DType::Bool && operands[0].shape.size() == 1 &&
             operands[1].shape.size() == 1,
         "a 1-D mask and a 1-D length");
  return {{DType::I64, operands[1].shape}};
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const auto* mask = operands[0].as<const uint8_t>();
  const int64_t size = operands[0].size();
  const int64_t stride = operands[0].strides[0];
  const int64_t blocks = ceil_div(size, kTaskElements);

  std::vector<int64_t> starts(blocks + 1);
  parallel_for(blocks, [&](int64_t block) {
    const int64_t end = std::min(size, (block + 1) * kTaskElements);
    int64_t count = 0;
    for (int64_t i = block * kTaskElements; i < end; ++i) count += mask[i * stride] != 0 ? 1 : 0;
    starts[block + 1] = count;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  expect(starts.back() == results[0].size(), "as many positions as the mask has trues");

  parallel_for(blocks, [&, mask, stride](int64_t block) {
    int64_t* out = results[0].as<int64_t>() + starts[block];
    const int64_t* end = results[0].as<int64_t>() + starts[block + 1];
    // Every position is written, and kept if it is true: there is no branch to mispredict.
    for (int64_t i = block * kTaskElements; out < end; ++i) {
      *out = i;
      out += mask[i * stride] != 0 ? 1 : 0;
    }
  });
}

}  // namespace

Operation nonzero_operation() { return {"nonzero_positions", result_types, run}; }

}  // namespace tempe::catalog
