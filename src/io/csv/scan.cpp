#include "io/csv/scan.h"

#include <algorithm>
#include <bit>

#include "io/csv/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/csv/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tempe::io::csv::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The loops take 64 bytes a step, and describe them by masks with a bit for each.
constexpr size_t kStep = 64;

HWY_INLINE uint64_t positions_of(char wanted, std::string_view text, size_t offset) {
  const hn::CappedTag<uint8_t, kStep> tag;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data()) + offset;
  uint64_t mask = 0;
  for (size_t lane = 0; lane < kStep; lane += hn::Lanes(tag)) {
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, hn::Eq(hn::LoadU(tag, bytes + lane), hn::Set(tag, static_cast<uint8_t>(wanted))),
                      reinterpret_cast<uint8_t*>(&bits));
    mask |= bits << lane;
  }
  const size_t left = text.size() - offset;
  return HWY_LIKELY(left >= kStep) ? mask : mask & ((uint64_t{1} << left) - 1);
}

HWY_INLINE uint64_t line_ends(std::string_view text, size_t offset) {
  return positions_of('\n', text, offset) | positions_of('\r', text, offset);
}

/// The bytes inside quotes. `carry` is all ones if the last step ended inside, and else zero.
HWY_INLINE uint64_t quoted(std::string_view text, size_t offset, uint64_t& carry) {
  uint64_t mask = positions_of('"', text, offset);
  if (mask == 0) return carry;
  for (size_t shift = 1; shift < kStep; shift *= 2) mask ^= mask << shift;
  mask ^= carry;
  carry = -(mask >> (kStep - 1));
  return mask;
}

/// For each set bit, appends `entry` of the mask from that bit up. It goes in groups, even past the last bit,
/// to spare mispredicted branches.
template <int Group, class Entry>
HWY_INLINE uint32_t append_for_bits(uint64_t mask, uint32_t* out, const Entry& entry) {
  const auto count = static_cast<uint32_t>(std::popcount(mask));
  for (; mask != 0; out += Group) {
    HWY_UNROLL(8)
    for (int i = 0; i < Group; ++i) {
      out[i] = entry(mask);
      mask &= mask - 1;
    }
  }
  return count;
}

BlockSummary summarise(std::string_view text, bool after_line_end) {
  BlockSummary summary;
  uint64_t in_quotes = 0;
  uint64_t previous = after_line_end ? 1 : 0;
  for (size_t offset = 0; offset < text.size(); offset += kStep) {
    const uint64_t ends = line_ends(text, offset);
    const uint64_t not_empty = ~(ends << 1 | previous);
    previous = ends >> (kStep - 1);
    const uint64_t inside = quoted(text, offset, in_quotes);
    HWY_UNROLL(2)
    for (int start = 0; start < 2; ++start) {
      const uint64_t real = ends & (start == 0 ? ~inside : inside);
      const auto end = static_cast<int64_t>(offset + std::bit_width(real));
      summary.records[start] += std::popcount(real & not_empty);
      summary.last_end[start] = std::max(summary.last_end[start], end & -static_cast<int64_t>(real != 0));
    }
  }
  summary.odd_quotes = in_quotes != 0;
  return summary;
}

FieldCounts find(std::string_view text, char separator, uint32_t* field_ends, uint32_t* record_ends) {
  FieldCounts counts;
  uint64_t in_quotes = 0;
  for (size_t offset = 0; offset < text.size(); offset += kStep) {
    const uint64_t outside = ~quoted(text, offset, in_quotes);
    const uint64_t records = line_ends(text, offset) & outside;
    const uint64_t fields = records | (positions_of(separator, text, offset) & outside);
    counts.records += append_for_bits<2>(records, record_ends + counts.records, [&](uint64_t rest) HWY_ATTR {
      return counts.fields + std::popcount(fields & (rest ^ (rest - 1)));
    });
    counts.fields += append_for_bits<4>(fields, field_ends + counts.fields, [&](uint64_t rest) HWY_ATTR {
      return static_cast<uint32_t>(offset + std::countr_zero(rest));
    });
  }
  return counts;
}

}  // namespace
}  // namespace tempe::io::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tempe::io::csv {

HWY_EXPORT(summarise);
HWY_EXPORT(find);

BlockSummary summarise_block(std::string_view text, bool after_line_end) {
  return HWY_DYNAMIC_DISPATCH(summarise)(text, after_line_end);
}

FieldCounts find_fields(std::string_view text, char separator, uint32_t* field_ends, uint32_t* record_ends) {
  return HWY_DYNAMIC_DISPATCH(find)(text, separator, field_ends, record_ends);
}

}  // namespace tempe::io::csv
#endif
