#include <algorithm>
#include <bit>
#include <cstring>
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

/// A bit for each of up to 64 bytes that is not 0. Taking positions from bits has no branch for each element.
uint64_t true_bits(const uint8_t* mask, int64_t stride, int64_t count) {
  uint64_t bits = 0;
  if (stride != 1 || count < 64) {
    for (int64_t i = 0; i < count; ++i) bits |= uint64_t{mask[i * stride] != 0 ? 1U : 0U} << i;
    return bits;
  }
  constexpr uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
  constexpr uint64_t kGathersTopBits = 0x0002040810204081;
  for (int i = 0; i < 64; i += 8) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, mask + i, 8);
    bits |= (((((bytes & kLow) + kLow) | bytes) & ~kLow) * kGathersTopBits) >> 56 << i;
  }
  return bits;
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  const auto* mask = operands[0].as<const uint8_t>();
  const int64_t size = operands[0].size();
  const int64_t stride = operands[0].strides[0];
  const int64_t blocks = ceil_div(size, kTaskElements);
  const auto for_words = [&](int64_t block, const auto& take) {
    const int64_t end = std::min(size, (block + 1) * kTaskElements);
    for (int64_t i = block * kTaskElements; i < end; i += 64)
      take(i, true_bits(mask + (i * stride), stride, std::min<int64_t>(64, end - i)));
  };

  // The last block has the rest.
  std::vector<int64_t> starts(blocks + 1);
  parallel_for(std::max<int64_t>(blocks - 1, 0), [&](int64_t block) {
    int64_t count = 0;
    for_words(block, [&](int64_t, uint64_t bits) { count += std::popcount(bits); });
    starts[block + 1] = count;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  expect(starts.back() <= results[0].size(), "as many positions as the mask has trues");
  starts.back() = results[0].size();

  parallel_for(blocks, [&](int64_t block) {
    int64_t* out = results[0].as<int64_t>() + starts[block];
    const int64_t* const end = results[0].as<int64_t>() + starts[block + 1];
    for_words(block, [&](int64_t first, uint64_t bits) {
      for (; bits != 0 && out < end; bits &= bits - 1) *out++ = first + std::countr_zero(bits);
    });
    expect(out == end, "as many positions as the mask has trues");
  });
}

}  // namespace

Operation nonzero_operation() { return {"nonzero_positions", result_types, run}; }

}  // namespace tempe::catalog
