#include "io/csv/decimals.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "base/vector_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/csv/decimals.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tempe::io::csv::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kMaxLanes = 8;
using Words = hn::CappedTag<uint64_t, kMaxLanes>;  // One field in each lane.
using Bytes = hn::Repartition<uint8_t, Words>;

constexpr std::array kPowersOfTen = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                     1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/// The last characters of each field's digits, eight to a word. `tail[0]` holds the very last.
template <int Count>
struct Staged {
  alignas(64) std::array<std::array<uint64_t, Decimals::kCapacity>, Count> tail;
  alignas(64) std::array<uint64_t, Decimals::kCapacity> length;
  alignas(64) std::array<uint16_t, Decimals::kCapacity> head;  ///< The first two characters.
};

HWY_INLINE void strip_spaces_and_quotes(const char*& begin, const char*& end) {
  while (begin < end && *begin == ' ') ++begin;
  if (end - begin >= 2 && *begin == '"' && end[-1] == '"') {
    ++begin;
    --end;
  }
}

/// Takes off an exponent as `printf` writes it: e, a sign and two digits.
HWY_INLINE void strip_exponent(const char* begin, const char*& end, int64_t& exponent) {
  if (end - begin < 5 || ((end[-3] != '-') & (end[-3] != '+')) || !is_digit(end[-2]) || !is_digit(end[-1]))
    return;
  exponent =
      int64_t{(end[-2] - '0') * 10 + end[-1] - '0'} * (',' - end[-3]);  // The comma lies between the signs.
  end -= 4;
}

/// Scalar loads are faster here than gathers.
template <int Count>
HWY_INLINE void stage(const char* text, const uint32_t* before, const uint32_t* ends, int64_t count,
                      Staged<Count>& staged, Decimals& decimals) {
  for (int64_t i = 0; i < count; ++i) {
    const char* begin = text + uint32_t{before[i] + 1};
    const char* end = text + ends[i];
    if (HWY_UNLIKELY(*begin <= '"')) strip_spaces_and_quotes(begin, end);
    if (Count > 1 && HWY_UNLIKELY((end[-4] | ' ') == 'e')) strip_exponent(begin, end, decimals.exponent[i]);
    const bool negative = *begin == '-';
    decimals.negative[i] = negative;
    staged.length[i] = end - begin - negative;
    std::memcpy(&staged.head[i], begin + negative, 2);
    HWY_UNROLL(3)
    for (int64_t word = 0; word < Count; ++word) std::memcpy(&staged.tail[word][i], end - 8 * (word + 1), 8);
  }
  for (int64_t i = count; i % kMaxLanes != 0; ++i) {
    staged.length[i] = 0;
    for (auto& words : staged.tail) words[i] = 0;
  }
}

HWY_INLINE hn::Vec<Bytes> bytes_of(uint64_t word) { return hn::BitCast(Bytes(), hn::Set(Words(), word)); }

/// Eight digits to their number, by pairs, fours and eights.
HWY_INLINE hn::Vec<Words> value_of(hn::Vec<Words> digits) {
  const hn::Repartition<int8_t, Words> i8;
  const hn::Repartition<int16_t, Words> i16;
  const hn::Repartition<int32_t, Words> i32;
  const hn::Repartition<uint32_t, Words> u32;
  const auto pairs = hn::SatWidenMulPairwiseAdd(i16, hn::BitCast(Bytes(), digits),
                                                hn::BitCast(i8, hn::Set(i16, 1 << 8 | 10)));
  const auto fours = hn::WidenMulPairwiseAdd(i32, pairs, hn::BitCast(i16, hn::Set(i32, 1 << 16 | 100)));
  return hn::Add(hn::MulEven(hn::BitCast(u32, fours), hn::Set(u32, 10000)),
                 hn::ShiftRight<32>(hn::BitCast(Words(), fours)));
}

template <int Count>
HWY_INLINE void parse_vector(const Staged<Count>& staged, int64_t i, char decimal, Decimals& decimals) {
  const Words words;
  const Bytes bytes;
  const auto zero = hn::Zero(words);
  const auto one = hn::Set(words, 1);
  const auto length = hn::Load(words, &staged.length[i]);
  const auto length_in_bytes =
      hn::TableLookupBytes(hn::BitCast(bytes, length),
                           hn::Dup128VecFromValues(bytes, 0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 8, 8, 8));

  auto mantissa = zero;
  auto marks = zero;
  auto fraction_digits = zero;
  auto rejected = hn::Gt(length, hn::Set(words, 8 * Count));
  HWY_UNROLL(3)
  for (int word = Count - 1; word >= 0; --word) {
    const auto following =
        bytes_of(0x0001020304050607 + word * 0x0808080808080808);  // Characters after each.
    const auto text = hn::BitCast(bytes, hn::Load(words, &staged.tail[word][i]));
    const auto digits =
        hn::IfThenElseZero(hn::Lt(following, length_in_bytes), hn::Sub(text, hn::Set(bytes, '0')));
    const auto is_mark = hn::Eq(digits, hn::Set(bytes, static_cast<uint8_t>(decimal - '0')));
    const auto strange = hn::IfThenZeroElse(is_mark, hn::SaturatedSub(digits, hn::Set(bytes, 9)));
    rejected = hn::Or(rejected, hn::Ne(hn::BitCast(words, strange), zero));
    const auto mark = hn::IfThenElseZero(is_mark, hn::Set(bytes, 1));
    marks = hn::Add(marks, hn::SumsOf8(mark));
    fraction_digits = hn::Add(fraction_digits, hn::SumsOf8(hn::IfThenElseZero(is_mark, following)));

    // The digits before the mark move up over it, which leaves seven in this word.
    const auto marked = hn::Ne(hn::BitCast(words, mark), zero);
    const auto moved = hn::IfThenElseZero(marked, hn::Sub(hn::ShiftLeft<8>(hn::BitCast(words, mark)), one));
    const auto all = hn::BitCast(words, digits);
    const auto value = value_of(hn::BitwiseIfThenElse(moved, hn::ShiftLeft<8>(all), all));
    if (Count == 3 && word == 0) {  // Only 19 digits are sure to fit 64 bits.
      const auto limit =
          hn::IfThenElse(marked, hn::Set(words, 999'999'999'999), hn::Set(words, 99'999'999'999));
      rejected = hn::Or(rejected, hn::Gt(mantissa, limit));
    }
    const auto scale = hn::IfThenElse(marked, hn::Set(words, 10'000'000), hn::Set(words, 100'000'000));
    mantissa = word == Count - 1 ? value : hn::Add(hn::Mul(mantissa, scale), value);
  }
  rejected = hn::Or(rejected, hn::Or(hn::Gt(marks, one), hn::Eq(marks, length)));

  auto* exponents = reinterpret_cast<uint64_t*>(&decimals.exponent[i]);
  const auto exponent = hn::Sub(hn::Load(words, exponents), fraction_digits);
  hn::Store(hn::IfThenElse(rejected, hn::Set(words, Decimals::kNotPlain), exponent), words, exponents);
  hn::Store(mantissa, words, &decimals.mantissa[i]);
}

HWY_INLINE bool any_leading_zero(const uint16_t* heads, int64_t count) {
  const hn::ScalableTag<uint16_t> tag;
  auto found = hn::MaskFalse(tag);
  for (size_t i = 0, size = count; i < size; i += hn::Lanes(tag)) {
    // With its bytes swapped, a zero before a digit lies in a range of ten.
    const auto swapped = hn::RotateRight<8>(hn::LoadN(tag, heads + i, size - i));
    found = hn::Or(found, hn::Lt(hn::Sub(swapped, hn::Set(tag, '0' << 8 | '0')), hn::Set(tag, 10)));
  }
  return !hn::AllFalse(tag, found);
}

template <int Count>
void parse_words(const char* text, const uint32_t* before, const uint32_t* ends, int64_t count, char decimal,
                 Decimals& decimals) {
  Staged<Count> staged;
  decimals.exponent.fill(0);
  stage(text, before, ends, count, staged, decimals);
  decimals.has_leading_zeros = any_leading_zero(staged.head.data(), count);
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(Words()))) {
    parse_vector(staged, i, decimal, decimals);
  }
}

HWY_INLINE int64_t max_length(const uint32_t* before, const uint32_t* ends, int64_t count) {
  const hn::ScalableTag<uint32_t> tag;
  auto longest = hn::Zero(tag);
  for (size_t i = 0, size = count; i < size; i += hn::Lanes(tag)) {
    longest =
        hn::Max(longest, hn::Sub(hn::LoadN(tag, ends + i, size - i), hn::LoadN(tag, before + i, size - i)));
  }
  return int64_t{hn::ReduceMax(tag, longest)} - 1;
}

void parse(const char* text, const uint32_t* before, const uint32_t* ends, int64_t count, char decimal,
           Decimals& decimals) {
  const int64_t longest = decimals.max_length = max_length(before, ends, count);
  const auto parse_batch = longest <= 8 ? parse_words<1> : (longest <= 16 ? parse_words<2> : parse_words<3>);
  parse_batch(text, before, ends, count, decimal, decimals);
}

template <class T>
HWY_INLINE bool short_values(const Decimals& decimals, int64_t count, T* values) {
  using Format = fast_float::binary_format<double>;
  const hn::Rebind<int64_t, Words> tag;
  const hn::Rebind<uint8_t, Words> flags;
  const auto most_places = hn::Set(Words(), std::is_integral_v<T> ? 0 : Format::max_exponent_fast_path());
  for (size_t i = 0, size = count; i < size; i += hn::Lanes(tag)) {
    const auto wanted = hn::FirstN(Words(), size - i);
    const auto mantissa = hn::Load(Words(), &decimals.mantissa[i]);
    const auto places =
        hn::IfThenElseZero(wanted, hn::BitCast(Words(), hn::Neg(hn::Load(tag, &decimals.exponent[i]))));
    const auto is_long =
        hn::And(wanted, hn::Gt(mantissa, hn::Set(Words(), Format::max_mantissa_fast_path())));
    if (!hn::AllFalse(Words(), hn::Or(is_long, hn::Gt(places, most_places)))) return false;
    const auto signs = hn::LoadN(flags, reinterpret_cast<const uint8_t*>(&decimals.negative[i]), size - i);
    const auto negative = hn::PromoteTo(tag, signs);
    const auto magnitude = hn::BitCast(tag, mantissa);
    if constexpr (std::is_integral_v<T>) {
      hn::StoreN(hn::Add(hn::Xor(magnitude, hn::Neg(negative)), negative), tag, values + i, size - i);
    } else {
      // A division of exact operands rounds correctly.
      const hn::Rebind<double, Words> reals;
      const auto power = hn::GatherIndex(reals, kPowersOfTen.data(), hn::BitCast(tag, places));
      const auto value = hn::Div(hn::ConvertTo(reals, magnitude), power);
      hn::StoreN(hn::Or(value, hn::BitCast(reals, hn::ShiftLeft<63>(negative))), reals, values + i, size - i);
    }
  }
  return true;
}

bool short_integers(const Decimals& decimals, int64_t count, int64_t* values) {
  return short_values(decimals, count, values);
}
bool short_reals(const Decimals& decimals, int64_t count, double* values) {
  return short_values(decimals, count, values);
}

}  // namespace
}  // namespace tempe::io::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tempe::io::csv {

HWY_EXPORT(parse);
HWY_EXPORT(short_integers);
HWY_EXPORT(short_reals);

bool to_short_values(const Decimals& decimals, int64_t count, int64_t* values) {
  return HWY_DYNAMIC_DISPATCH(short_integers)(decimals, count, values);
}

bool to_short_values(const Decimals& decimals, int64_t count, double* values) {
  return HWY_DYNAMIC_DISPATCH(short_reals)(decimals, count, values);
}

void parse_decimals(const char* text, const uint32_t* before, const uint32_t* ends, int64_t count,
                    char decimal, Decimals& decimals) {
  HWY_DYNAMIC_DISPATCH(parse)(text, before, ends, count, decimal, decimals);
}

}  // namespace tempe::io::csv
#endif
