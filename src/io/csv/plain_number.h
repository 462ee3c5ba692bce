#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <string_view>

// The fast path for fields such as -12.345. The scan has given their length, so the digits are taken eight at a
// time, with no branch on the sign or on the number of digits: mispredictions are most of a general parser's time.
// These functions read up to 24 bytes before and after the field.
namespace tempe::io::csv {
namespace plain {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kEachByte = 0x0101010101010101;
inline constexpr int64_t kMaxDigits = 19;  ///< As many as always fit 64 bits.

inline constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, kMaxDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// 24 bytes of zeros and 24 of ones: a window on it masks all but the last bytes of a text.
inline constexpr std::array<uint64_t, 6> kTailMasks = {0, 0, 0, ~uint64_t{0}, ~uint64_t{0}, ~uint64_t{0}};

inline uint64_t load(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Eight characters, with digits turned into their values.
inline uint64_t load_digits(const char* text) { return load(text) ^ (kEachByte * '0'); }

/// Of the `length` characters before `end`, the eight that lie `word` words from the end, with zeros in front.
inline uint64_t tail_digits(const char* end, int64_t length, int64_t word = 0) {
  const char* masks = reinterpret_cast<const char*>(kTailMasks.data());
  return load_digits(end - 8 * (word + 1)) & load(masks + 16 - 8 * word + length);
}

/// The top bit of each byte above 9. A byte after one that is not ASCII may be marked too.
inline uint64_t non_digits(uint64_t digits) { return ((digits + kEachByte * 0x76) | digits) & (kEachByte * 0x80); }

inline uint64_t value_of(uint64_t digits) {
  digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return (digits * (uint64_t{10000} << 32 | 1)) >> 32;
}

/// The value of up to `kMaxDigits` digits. False if one of them is not a digit.
[[gnu::always_inline]] inline bool parse_digits(const char* end, int64_t length, uint64_t& value) {
  const uint64_t low = tail_digits(end, length, 0);
  const uint64_t middle = tail_digits(end, length, 1);
  const uint64_t high = tail_digits(end, length, 2);
  value = value_of(high) * kPowersOfTen[16] + value_of(middle) * kPowersOfTen[8] + value_of(low);
  return (non_digits(low) | non_digits(middle) | non_digits(high)) == 0;
}

template <class T>
T with_sign(T magnitude, bool negative) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  return std::bit_cast<T>(std::bit_cast<Bits>(magnitude) | static_cast<Bits>(negative) << (8 * sizeof(T) - 1));
}

/// One to eight characters. With a decimal mark both operands of the division are exact, so it rounds correctly.
template <class T>
[[gnu::always_inline]] inline bool parse_short(const char* end, int64_t length, char decimal, T& value) {
  static constexpr std::array<T, 8> kDivisors = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
  const uint64_t digits = tail_digits(end, length);
  const uint64_t mark = non_digits(digits);
  const int position = std::countr_zero(mark | uint64_t{1} << 63) / 8;
  const bool marked = mark != 0;
  const bool wrong_mark = (end[position - 8] != decimal) | (length == 1);
  if (((mark & (mark - 1)) != 0) | (marked & wrong_mark)) return false;
  const uint64_t up_to_mark = (mark << 1) - marked;
  const uint64_t joined = (digits & ~up_to_mark) | (digits << 8 & up_to_mark);
  value = static_cast<T>(static_cast<int64_t>(value_of(joined))) / kDivisors[position];
  return true;
}

/// More than eight characters: digits alone, or with a decimal mark among the first eight.
template <class T>
[[gnu::always_inline]] inline bool parse_long(const char* end, int64_t length, char decimal, T& value) {
  const char* begin = end - length;
  const uint64_t others = non_digits(load_digits(begin));
  const int64_t whole_digits = others == 0 ? 0 : std::countr_zero(others) / 8;
  const int64_t last_digits = others == 0 ? length : length - whole_digits - 1;
  if ((others != 0 && begin[whole_digits] != decimal) || last_digits > kMaxDigits) return false;
  const uint64_t whole = value_of(tail_digits(begin + whole_digits, whole_digits));
  uint64_t mantissa = 0;
  if (!parse_digits(end, last_digits, mantissa) || whole >= kPowersOfTen[kMaxDigits - last_digits]) return false;
  mantissa += whole * kPowersOfTen[last_digits];
  const int64_t exponent = others == 0 ? 0 : -last_digits;
  fast_float::to_float(false, fast_float::compute_float<fast_float::binary_format<T>>(exponent, mantissa), value);
  return true;
}

}  // namespace plain

/// False if the field needs `parse_number`. Otherwise the value is the one that it would give.
template <class T>
[[gnu::always_inline]] inline bool parse_plain_number(std::string_view field, char decimal, T& value) {
  const char* end = field.data() + field.size();
  const bool negative = *field.data() == '-';  // An empty field has its separator there.
  const int64_t length = std::ssize(field) - negative;
  if (length <= 0) return false;
  if constexpr (std::is_floating_point_v<T>) {
    T magnitude = 0;
    if (!(length <= 8 ? plain::parse_short(end, length, decimal, magnitude)
                      : plain::parse_long(end, length, decimal, magnitude))) {
      return false;
    }
    value = plain::with_sign(magnitude, negative);
  } else {
    uint64_t magnitude = 0;
    if (length <= 8) {
      const uint64_t digits = plain::tail_digits(end, length);
      if (plain::non_digits(digits) != 0) return false;
      magnitude = plain::value_of(digits);
    } else if (length > plain::kMaxDigits || !plain::parse_digits(end, length, magnitude)) {
      return false;
    }
    if (magnitude > uint64_t{std::numeric_limits<T>::max()} || (std::is_unsigned_v<T> && negative)) return false;
    const auto sign = -static_cast<uint64_t>(negative);
    value = static_cast<T>((magnitude ^ sign) - sign);
  }
  return true;
}

}  // namespace tempe::io::csv
