#include "io/csv/guess.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/text.h"
#include "io/csv/number.h"
#include "io/csv/records.h"

namespace tempe::io::csv {
namespace {

struct NumberReading {
  bool parses = false;
  bool whole = false;
  bool real = false;
};

NumberReading read_number(std::string_view content, char decimal) {
  if (content.ends_with(')')) return {};  // C's "nan(...)" would lose its text.
  std::string storage;
  const std::string_view number = without_grouping(content, decimal, storage);
  Scalar value;
  if (!is_spelt_whole(number)) {
    const bool parses = parse_numeral(number, decimal, DType::F64, value) == Fault::None;
    return {parses, false, parses && !has_leading_zero(number)};
  }
  if (has_leading_zero(number)) return {true, false, false};
  if (is_exact_in_float(number)) return {true, true, true};
  return {true, parse_numeral(number, decimal, DType::I64, value) == Fault::None, false};
}

enum class Plain : uint8_t { No, Whole, Fraction };

/// Most numbers are short, and can be read in only one way.
Plain plain_number(std::string_view text) {
  constexpr size_t kLongest = 15;
  consume(text, "-");
  const size_t whole = std::ranges::find_if_not(text, is_digit) - text.begin();
  if (whole == 0 || (whole > 1 && text.front() == '0')) return Plain::No;
  if (whole == text.size()) return whole <= kLongest ? Plain::Whole : Plain::No;
  const std::string_view fraction = text.substr(whole + 1);
  const bool plain = text[whole] == '.' && whole <= kLongest && fraction.size() != 3 &&
                     std::ranges::all_of(fraction, is_digit);
  return plain ? Plain::Fraction : Plain::No;
}

/// A quick test that passes all numbers, dates, truth values and missing values, and few other strings.
bool may_be_value(std::string_view text) {
  constexpr size_t kLongestWord = sizeof "-infinity" + 2;
  const char first = to_lower(text.front());
  const char last = to_lower(text.back());
  const auto is_among = [](char c, std::string_view set) { return std::ranges::find(set, c) != set.end(); };
  if (!is_digit(first) && text.size() <= kLongestWord && is_among(last, "aeflnty>"))
    return is_among(first, "fint<\\+-\xe2");
  if (is_letter(first) && !is_among(first, "jfmasond")) return false;
  return is_digit(last) || last == '.' || (is_among(last, "zctm") && contains(text, ':'));
}

bool is_code(std::string_view content) {
  return content.size() == 2 && std::ranges::all_of(content, [](char c) { return c >= 'A' && c <= 'Z'; });
}

}  // namespace

void Evidence::add(const CellText& cell, const CellStyle& style) {
  if (!cell.quoted && style.date_format.empty() && !style.has_missing_numerals() && add_plain(cell.text))
    return;
  const std::string_view content = trim(cell.text);
  const bool marked = cell.quoted && style.quotes_mark_text && !contains(content, style.separator);
  if (style.is_missing_value(content) && !marked) return;
  if (is_code(content)) signs_ |= kCode;
  if (is_total(content)) {
    signs_ |= kTotal;
    return;
  }
  signs_ |= marked ? kQuoted : kBare;
  if (readings_ == 0 || style.is_missing_value(content)) return;
  unsigned readings = 0;
  if ((readings_ & kTruth) != 0 && parse_truth(content)) readings |= kTruth;
  if ((readings_ & kNumeric) != 0) readings |= number_readings(content, style);
  if ((readings_ & (kDayFirst | kMonthFirst)) != 0) readings |= date_readings(content, style);
  readings_ &= readings;
}

bool Evidence::add_plain(std::string_view content) {
  switch (plain_number(content)) {
    case Plain::Whole: readings_ &= kNumeric; break;
    case Plain::Fraction:
      signs_ |= (readings_ & kNumeric) != 0 ? kPoint : 0;
      readings_ &= kRealWithPoint;
      break;
    case Plain::No: return false;
  }
  signs_ |= kBare;
  return true;
}

unsigned Evidence::number_readings(std::string_view content, const CellStyle& style) {
  const bool has_comma = contains(content, ',');
  const NumberReading point = read_number(content, '.');
  const NumberReading comma = has_comma || contains(content, '.') ? read_number(content, ',') : point;
  if (point.parses && !comma.parses) signs_ |= kPoint;
  // Outside the locales of the semicolon, 192.168.100.200 is an address.
  if (comma.parses && !point.parses && (has_comma || style.separator == ';')) signs_ |= kComma;
  return (point.whole ? kWholeWithPoint : 0) | (point.real ? kRealWithPoint : 0) |
         (comma.whole ? kWholeWithComma : 0) | (comma.real ? kRealWithComma : 0);
}

unsigned Evidence::date_readings(std::string_view content, const CellStyle& style) {
  unsigned readings = 0;
  for (const DateOrder order : {DateOrder::DayFirst, DateOrder::MonthFirst}) {
    if ((readings & kMonthFirst) != 0) break;
    const std::optional<Moment> moment = style.moment(content, order);
    if (!moment) continue;
    readings |= order == DateOrder::DayFirst ? kDayFirst : kMonthFirst;
    if (is_year_first(content) && style.date_format.empty()) readings |= kMonthFirst;
    signs_ |= (moment->has_time ? kTime : 0) | (moment->has_zone ? kZone : kNoZone) |
              (moment->nanos % 1000 != 0 ? kNanos : 0) | (fits_nanos(*moment) ? 0 : kDistant);
  }
  return readings;
}

void Evidence::merge(const Evidence& other) {
  readings_ &= other.readings_;
  signs_ |= other.signs_;
}

bool Evidence::is_typed() const { return readings_ != 0 && (signs_ & kBare) != 0; }

Planner::Planner(std::span<const Evidence> columns, char separator, std::optional<char> decimal)
    : given_decimal_(decimal) {
  Evidence all;
  for (const Evidence& column : columns) {
    if (column.is_typed()) all.signs_ |= column.signs_;
    if (column.is_dated()) all.readings_ &= column.readings_;
  }
  decimal_ = decimal_of(all.signs_);
  // Between commas, "1,2" may be a list: it neither misleads other columns nor outweighs their points.
  if (decimal_ == separator) decimal_.reset();
  if (!decimal && separator == ',' && (all.signs_ & Evidence::kPoint) != 0) given_decimal_ = '.';
  order_ = order_of(all.readings_);
}

ColumnPlan Planner::plan(const Evidence& column, std::optional<ColumnType> given) const {
  ColumnPlan plan{.guessed = !given,
                  .empty = !given && column.is_empty(),
                  .among_codes = (column.signs_ & Evidence::kCode) != 0,
                  .decimal = given_decimal_ ? given_decimal_ : decimal_of(column.signs_),
                  .order = order_of(column.readings_)};
  if (!plan.decimal) plan.decimal = decimal_;
  if (!plan.order) plan.order = order_;
  plan.type = given ? *given : guess(column, plan.decimal);
  return plan;
}

std::optional<char> Planner::decimal_of(unsigned signs) {
  signs &= Evidence::kPoint | Evidence::kComma;
  if (signs == Evidence::kPoint) return '.';
  return signs == Evidence::kComma ? std::optional(',') : std::nullopt;
}

std::optional<DateOrder> Planner::order_of(unsigned readings) {
  readings &= Evidence::kDayFirst | Evidence::kMonthFirst;
  if (readings == Evidence::kDayFirst) return DateOrder::DayFirst;
  return readings == Evidence::kMonthFirst ? std::optional(DateOrder::MonthFirst) : std::nullopt;
}

ColumnType Planner::guess(const Evidence& column, std::optional<char> decimal) {
  using enum Evidence::Reading;
  using enum Evidence::Sign;
  const auto reads = [&](unsigned reading) { return (column.readings_ & reading) != 0; };
  const auto shows = [&](unsigned sign) { return (column.signs_ & sign) != 0; };
  if (column.is_empty()) return ColumnType::number(DType::F64);
  if (!column.is_typed()) return ColumnType::string();
  if (column.is_dated()) {
    if (shows(kZone)) return shows(kNoZone | kNanos) ? ColumnType::string() : ColumnType::timestamp_utc();
    if (shows(kNanos)) return shows(kDistant) ? ColumnType::string() : ColumnType::timestamp_nanos();
    return shows(kTime) ? ColumnType::timestamp() : ColumnType::date();
  }
  if (reads(kTruth)) return ColumnType::number(DType::Bool);
  if (reads(decimal == ',' ? kWholeWithComma : kWholeWithPoint)) return ColumnType::number(DType::I64);
  if (reads(decimal == ',' ? kRealWithComma : kRealWithPoint)) return ColumnType::number(DType::F64);
  return ColumnType::string();
}

bool is_total(std::string_view content) {
  if (content.ends_with(':')) content.remove_suffix(1);
  return equals_in_any_case(content, "total") || equals_in_any_case(content, "totals") ||
         equals_in_any_case(content, "grand total");
}

bool fits_nanos(const Moment& moment) {
  return std::abs(moment.seconds) < std::numeric_limits<int64_t>::max() / 1'000'000'000;
}

Quoting::Quoting(std::string_view separators) {
  for (const char c : std::string("\"\r\n") + '\0' + std::string(separators))
    special_[static_cast<uint8_t>(c)] = true;
}

bool Quoting::is_needed(std::string_view text) const {
  if (text.empty() || text.front() == '#') return true;
  for (const char c : text) {
    if (special_[static_cast<uint8_t>(c)]) return true;
  }
  if (static_cast<int8_t>(text.front()) <= ' ' || static_cast<int8_t>(text.back()) <= ' ') {
    if (trim(text).size() != text.size() || text.starts_with("\xef\xbb\xbf")) return true;
  }
  if (!may_be_value(text)) return false;
  Evidence evidence;
  evidence.add(CellText(text), style_);
  return evidence.is_empty() || evidence.is_typed();
}

}  // namespace tempe::io::csv
