#include "io/csv/cell.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/csv/number.h"
#include "io/csv/records.h"

namespace tempe::io::csv {
namespace {

bool has_only_doubled_quotes(std::string_view text) {
  for (size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 2)) {
    if (text.substr(at, 2) != "\"\"") return false;
  }
  return true;
}

std::string_view without_sign(std::string_view number) {
  if (!consume(number, "-") && !consume(number, "+")) consume(number, "\xe2\x88\x92");
  return number;
}

size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

}  // namespace

CellText::CellText(std::string_view field) : text(trim(field)) {
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return;
  const std::string_view inside = text.substr(1, text.size() - 2);
  quoted = has_only_doubled_quotes(inside);
  if (quoted) text = inside;
}

char* CellText::copy_to(char* out) const {
  std::string_view rest = text;
  if (rest.starts_with('\'') && is_formula(rest)) rest.remove_prefix(1);
  for (size_t at = 0; quoted && (at = rest.find('"')) != std::string_view::npos; rest.remove_prefix(at + 2))
    out = std::copy_n(rest.begin(), at + 1, out);
  return std::copy_n(rest.begin(), rest.size(), out);
}

std::string CellText::to_string() const {
  std::string result(text.size(), '\0');
  result.resize(copy_to(result.data()) - result.data());
  return result;
}

CellStyle::CellStyle(char separator, std::string date_format, std::optional<std::vector<std::string>> missing)
    : separator(separator),
      date_format(std::move(date_format)),
      missing_(missing ? std::move(*missing)
                       : std::vector<std::string>{"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N"}),
      missing_given_(missing.has_value()) {
  std::erase(missing_, "");
  for (const std::string& spelling : missing_) {
    has_missing_numerals_ = has_missing_numerals_ || std::ranges::any_of(spelling, is_digit);
    longest_missing_ = std::max(longest_missing_, spelling.size());
    missing_starts_.set(static_cast<uint8_t>(spelling.front()));
    if (const std::optional<double> value = number(spelling)) missing_numbers_.push_back(*value);
  }
}

bool CellStyle::is_missing_value(std::string_view content) const {
  if (content.empty()) return true;
  if (!missing_given_) return !is_digit(content.front()) && is_missing(content);
  if (std::ranges::find(missing_, content) != missing_.end()) return true;
  const std::optional<double> value = missing_numbers_.empty() ? std::nullopt : number(content);
  return value && std::ranges::find(missing_numbers_, *value) != missing_numbers_.end();
}

/// Nothing for an identifier, or where the mark may set off thousands.
std::optional<double> CellStyle::number(std::string_view content) const {
  if (has_leading_zero(content) || (is_spelt_whole(content) && !is_exact_in_float(content)))
    return std::nullopt;
  std::string plain;
  if (without_grouping(content, separator == ';' ? ',' : '.', plain) != content) return std::nullopt;
  Scalar value;
  const char decimal = content.find(',') == std::string_view::npos ? '.' : ',';
  if (parse_numeral(content, decimal, DType::F64, value) != Fault::None) return std::nullopt;
  return value.as<double>();
}

bool CellStyle::is_missing_text(const CellText& cell, bool among_codes) const {
  if (cell.quoted && quotes_mark_text) return false;
  if (cell.text.empty()) return true;
  if (!may_be_missing_text(cell.text) || (among_codes && !missing_given_ && cell.text == "NA")) return false;
  return std::ranges::find(missing_, cell.text) != missing_.end();
}

std::optional<Moment> CellStyle::moment(std::string_view content, DateOrder order) const {
  if (date_format.empty()) return parse_moment(content, order);
  const std::optional<Moment> formatted = parse_moment(content, date_format);
  return formatted ? formatted : parse_moment(content, order);
}

std::optional<bool> parse_truth(std::string_view content) {
  if (equals_in_any_case(content, "true")) return true;
  return equals_in_any_case(content, "false") ? std::optional(false) : std::nullopt;
}

std::string_view without_grouping(std::string_view content, char decimal, std::string& storage) {
  const std::array<std::string_view, 5> marks = {decimal == '.' ? "," : ".", "'", "\xe2\x80\x99", "\xc2\xa0",
                                                 "\xe2\x80\xaf"};
  std::string_view rest = without_sign(content);
  const size_t first = leading_digits(rest);
  if (first == 0 || first > 3 || rest.front() == '0') return content;
  rest.remove_prefix(first);
  const auto* const mark = std::ranges::find_if(marks, [&](auto one) { return rest.starts_with(one); });
  if (mark == marks.end()) return content;
  storage = content.substr(0, content.size() - rest.size());
  while (consume(rest, *mark)) {
    if (leading_digits(rest) != 3) return content;
    storage += rest.substr(0, 3);
    rest.remove_prefix(3);
  }
  storage += rest;
  return storage;
}

bool has_leading_zero(std::string_view number) {
  number = without_sign(number);
  return number.size() > 1 && number[0] == '0' && is_digit(number[1]);
}

bool is_spelt_whole(std::string_view number) {
  number = without_sign(number);
  return !number.empty() && leading_digits(number) == number.size();
}

bool is_exact_in_float(std::string_view number) {
  constexpr std::string_view kLimit = "9007199254740992";
  number = without_sign(number);
  return number.size() < kLimit.size() || (number.size() == kLimit.size() && number <= kLimit);
}

bool is_formula(std::string_view text) {
  if (text.empty() || text.front() > '@') return false;
  while (consume(text, "'") || consume(text, "\t") || consume(text, "\r")) continue;
  if (text.size() < 2) return false;
  if (text.front() == '=') return true;
  if (text.front() != '+' && text.front() != '-' && text.front() != '@') return false;
  // A number computes nothing, and nor does a rule such as "---".
  const bool is_number = text.front() != '@' && text.find_first_not_of("0123456789., ", 1) == text.npos;
  return !is_number && text.find_first_not_of(text.front()) != text.npos;
}

}  // namespace tempe::io::csv
