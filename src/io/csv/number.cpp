#include "io/csv/number.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/text.h"
#include "io/file.h"

namespace tempe::io::csv {
namespace {

template <class T>
Fault parse_float(std::string_view text, char decimal, T& value) {
  const char* first = text.data();
  const char* last = first + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto [end, error] = fast_float::from_chars_advanced(first, last, value, options);
  if (error == std::errc::invalid_argument || end != last) return Fault::NotNumber;
  // An underflow is rounded to zero like any other digit that does not fit.
  return error == std::errc::result_out_of_range && std::isinf(value) ? Fault::OutOfRange : Fault::None;
}

/// Works on the digits, since a double would hide a small fraction and lose the end of a long integer.
/// `text` is a finite number without a sign.
Fault parse_whole(std::string_view text, char decimal, uint64_t& value) {
  int exponent = 0;
  if (const size_t at = text.find_first_of("eE"); at != std::string_view::npos) {
    std::string_view digits = text.substr(at + 1);
    consume(digits, "+");
    if (fast_float::from_chars(digits.data(), digits.data() + digits.size(), exponent).ec != std::errc()) {
      return Fault::OutOfRange;
    }
    text = text.substr(0, at);
  }
  int64_t whole_digits = static_cast<int64_t>(std::min(text.find(decimal), text.size())) + exponent;
  const auto append = [&](int digit) {
    return !__builtin_mul_overflow(value, 10, &value) && !__builtin_add_overflow(value, digit, &value);
  };
  value = 0;
  for (const char c : text) {
    if (c == decimal) continue;
    if (whole_digits-- > 0) {
      if (!append(c - '0')) return Fault::OutOfRange;
    } else if (c != '0') {
      return Fault::NotWhole;
    }
  }
  for (; whole_digits > 0 && value != 0; --whole_digits) {
    if (!append(0)) return Fault::OutOfRange;
  }
  return Fault::None;
}

Fault parse_integer(std::string_view text, bool negative, char decimal, DType type, Scalar& value) {
  double rounded = 0;
  if (const Fault fault = parse_float(text, decimal, rounded); fault != Fault::None) return fault;
  if (!std::isfinite(rounded)) return std::isnan(rounded) ? Fault::Missing : Fault::OutOfRange;
  uint64_t magnitude = 0;
  if (const Fault fault = parse_whole(text, decimal, magnitude); fault != Fault::None) return fault;
  const uint64_t most =
      visit(type, []<class T>(T) { return static_cast<uint64_t>(std::numeric_limits<T>::max()); });
  const uint64_t most_negative = is_signed(type) ? most + 1 : 0;
  if (magnitude > (negative ? most_negative : most)) return Fault::OutOfRange;
  value = Scalar(negative ? -magnitude : magnitude).to(type);
  return Fault::None;
}

template <class T>
Fault parse_signed_float(std::string_view text, bool negative, char decimal, Scalar& value) {
  T magnitude = 0;
  const Fault fault = parse_float(text, decimal, magnitude);
  value = Scalar(negative ? -magnitude : magnitude);
  return fault;
}

Fault parse_word(std::string_view cell, DType type, Scalar& value) {
  if (is_missing(cell)) {
    if (!is_float(type)) return Fault::Missing;
    value = Scalar(std::numeric_limits<double>::quiet_NaN()).to(type);
    return Fault::None;
  }
  const bool truth = equals_in_any_case(cell, "true");
  if (!truth && !equals_in_any_case(cell, "false")) return Fault::NotNumber;
  value = Scalar(truth).to(type);
  return Fault::None;
}

bool is_number(std::string_view cell, char decimal) {
  Scalar ignored;
  return parse_number(cell, decimal, DType::F64, ignored) != Fault::NotNumber;
}

/// As NumPy's savetxt writes by default.
bool is_row_with_spaces(std::string_view cell) {
  return std::ranges::all_of(std::views::split(cell, ' '), [](const auto& word) {
    return is_value(std::string_view(word.begin(), word.end()));
  });
}

std::string help_for_text(std::string_view cell, char decimal) {
  if (cell.starts_with('"') || std::ranges::count(cell, '"') % 2 == 1)
    return "a quote is misplaced or never closed";
  if (!std::ranges::any_of(cell, is_digit)) return "";
  const char other = decimal == '.' ? ',' : '.';
  if (is_number(cell, other)) {
    return fmt::format(
        "the decimal mark here is {:?}; write one mark throughout, and no thousands separators", decimal);
  }
  const auto in_groups = [](char c) { return is_digit(c) || contains("+-.,' \xc2\xa0\xe2\x80\xaf", c); };
  const std::string spaced = "if spaces part the columns, add a first line \"sep= \"";
  if (!std::ranges::all_of(cell, in_groups)) return is_row_with_spaces(cell) ? spaced : "";
  if (contains(cell, ' ')) return "remove thousands separators; " + spaced;
  const bool grouped = contains(cell, other) || cell.find_first_of("'\xa0\xaf") != std::string_view::npos;
  return grouped ? "save the numbers without thousands separators" : "";
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 9> kSpellings = {"",     "na",   "n/a", "#n/a", "<na>",
                                                          "null", "none", "nat", "\\n"};
  return std::ranges::any_of(kSpellings, [&](auto spelling) { return equals_in_any_case(cell, spelling); });
}

Fault parse_numeral(std::string_view cell, char decimal, DType type, Scalar& value) {
  constexpr std::string_view kMinusSign = "\xe2\x88\x92";
  const bool negative = consume(cell, "-") || consume(cell, kMinusSign);
  if (!negative) consume(cell, "+");
  if (cell.empty() || cell.starts_with('-')) return Fault::NotNumber;
  switch (type) {
    case DType::F64: return parse_signed_float<double>(cell, negative, decimal, value);
    case DType::F32: return parse_signed_float<float>(cell, negative, decimal, value);
    default: return parse_integer(cell, negative, decimal, type, value);
  }
}

Fault parse_number(std::string_view cell, char decimal, DType type, Scalar& value) {
  const Fault fault = parse_numeral(cell, decimal, type, value);
  return fault == Fault::NotNumber ? parse_word(cell, type, value) : fault;
}

bool is_value(std::string_view cell) { return is_number(cell, '.') || is_number(cell, ','); }

Explanation explain(Fault fault, std::string_view cell, char decimal, DType type) {
  const std::string shown = excerpt(cell);
  const std::string as_float = "read the file as float64";
  switch (fault) {
    case Fault::Missing:
      return {fmt::format("{} is a missing value, which {} cannot hold", shown, name_of(type)), as_float};
    case Fault::NotWhole:
      return {fmt::format("{} is not a whole number, as {} needs", shown, name_of(type)), as_float};
    case Fault::OutOfRange: return {fmt::format("{} is out of the range of {}", shown, name_of(type))};
    default: return {fmt::format("{} is not a number", shown), help_for_text(cell, decimal)};
  }
}

}  // namespace tempe::io::csv
