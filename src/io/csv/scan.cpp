#include "io/csv/scan.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "base/vector_targets.h"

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
  return mask;
}

HWY_INLINE uint64_t line_ends(std::string_view text, size_t offset) {
  return positions_of('\n', text, offset) | positions_of('\r', text, offset);
}

/// The bytes from each opening quote up to its closing one. `carry` is all ones if the step starts inside
/// quotes, and else zero.
HWY_INLINE uint64_t between(uint64_t quotes, uint64_t carry) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const hn::Full128<uint64_t> tag;
  quotes = hn::GetLane(hn::CLMulLower(hn::Set(tag, quotes), hn::Set(tag, ~uint64_t{0})));
#else
  for (size_t shift = 1; shift < kStep; shift *= 2) quotes ^= quotes << shift;
#endif
  return quotes ^ carry;
}

HWY_INLINE uint64_t carry_of(uint64_t inside) { return -(inside >> (kStep - 1)); }

/// Whether only spaces lie between the start of its field and the byte at `at`.
bool starts_field(std::string_view text, size_t at, char separator) {
  while (at > 0 && text[at - 1] == ' ' && separator != ' ') --at;
  return at == 0 || text[at - 1] == separator || is_line_end(text[at - 1]);
}

/// The quotes that are not text. `may_open` has the bytes that follow a separator or a line end.
HWY_NOINLINE uint64_t without_strays(uint64_t quotes, uint64_t may_open, uint64_t carry,
                                     std::string_view text, size_t offset, char separator) {
  while (const uint64_t strays = quotes & between(quotes, carry) & ~(may_open | quotes << 1)) {
    const int first = std::countr_zero(strays);
    if (starts_field(text, offset + first, separator)) {
      may_open |= uint64_t{1} << first;
    } else {
      quotes ^= uint64_t{1} << first;
    }
  }
  return quotes;
}

/// For each set bit, appends `entry` of the mask from that bit up. It goes in groups, even past the last bit,
/// to spare mispredicted branches.
template <int Group, class Entry>
HWY_INLINE uint32_t append_for_bits(uint64_t mask, uint32_t* out, const Entry& entry) {
  const auto count = static_cast<uint32_t>(std::popcount(mask));
  do {
    HWY_UNROLL(8)
    for (int i = 0; i < Group; ++i) {
      out[i] = entry(mask);
      mask &= mask - 1;
    }
    out += Group;
  } while (mask != 0);
  return count;
}

HWY_INLINE uint32_t append_positions(uint64_t mask, size_t offset, uint32_t* out) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  const hn::Full512<uint8_t> bytes;
  const hn::Full512<uint32_t> words;
  const hn::Full128<uint8_t> quarter;
  const auto count = static_cast<uint32_t>(std::popcount(mask));
  const auto first = hn::Set(words, static_cast<uint32_t>(offset));
  const auto positions =
      hn::Compress(hn::Iota(bytes, 0), hn::LoadMaskBits(bytes, reinterpret_cast<const uint8_t*>(&mask)));
  const auto store = [&](int at, hn::Vec<decltype(quarter)> part) HWY_ATTR {
    hn::StoreU(hn::Add(first, hn::PromoteTo(words, part)), words, out + at);
  };
  store(0, hn::ExtractBlock<0>(positions));
  if (count > 16) {
    store(16, hn::ExtractBlock<1>(positions));
    store(32, hn::ExtractBlock<2>(positions));
    store(48, hn::ExtractBlock<3>(positions));
  }
  return count;
#else
  return append_for_bits<8>(mask, out, [&](uint64_t rest) HWY_ATTR {
    return static_cast<uint32_t>(offset + std::countr_zero(rest));
  });
#endif
}

BlockSummary summarise(std::string_view text, bool after_line_end) {
  BlockSummary summary;
  uint64_t in_quotes = 0;
  uint64_t previous = after_line_end ? 1 : 0;
  for (size_t offset = 0; offset < text.size(); offset += kStep) {
    const uint64_t ends = line_ends(text, offset);
    const uint64_t not_empty = ~(ends << 1 | previous);
    previous = ends >> (kStep - 1);
    const uint64_t inside = between(positions_of('"', text, offset), in_quotes);
    in_quotes = carry_of(inside);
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
  uint32_t field_count = 0;
  uint32_t record_count = 0;
  uint64_t in_quotes = 0;
  uint64_t after_stop = 1;
  uint64_t after_closing = 0;
  uint64_t misplaced = 0;
  for (size_t offset = 0; offset < text.size(); offset += kStep) {
    const uint64_t ends = line_ends(text, offset);
    const uint64_t stops = ends | positions_of(separator, text, offset);
    uint64_t quotes = positions_of('"', text, offset);
    uint64_t inside = between(quotes, in_quotes);
    if (HWY_UNLIKELY((quotes & inside & ~((stops | quotes) << 1 | after_stop)) != 0)) {
      quotes = without_strays(quotes, stops << 1 | after_stop, in_quotes, text, offset, separator);
      inside = between(quotes, in_quotes);
    }
    const uint64_t closing = quotes & ~inside;
    misplaced |= (closing << 1 | after_closing) & ~(stops | quotes);
    after_closing = closing >> (kStep - 1);
    after_stop = (stops | quotes) >> (kStep - 1);
    in_quotes = carry_of(inside);

    const uint64_t fields = stops & ~inside;
    record_count += append_for_bits<2>(
        ends & ~inside, record_ends + record_count,
        [&](uint64_t rest) HWY_ATTR { return field_count + std::popcount(fields & (rest ^ (rest - 1))); });
    field_count += append_positions(fields, offset, field_ends + field_count);
  }
  return {field_count, record_count, misplaced != 0};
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
