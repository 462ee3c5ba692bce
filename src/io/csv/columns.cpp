#include "io/csv/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "io/csv/decimals.h"
#include "io/csv/number.h"
#include "io/utf8.h"

namespace tempe::io::csv {
namespace {

/// Short strings are copied this many bytes at once, whatever their length.
constexpr int64_t kCopyBytes = 32;

/// Each kind of column has a loop for its usual cells, and a function for any other.
class ColumnConverter {
 public:
  /// `column` has room for the rows.
  ColumnConverter(const Rows& rows, int64_t field, const ColumnPlan& plan, const CellStyle& style,
                  Column column)
      : rows_(rows), field_(field), plan_(plan), style_(style), column_(std::move(column)) {}

  /// Returns the rows that are missing.
  std::vector<int64_t> convert() {
    if (plan_.type.kind == ColumnKind::String) {
      convert_strings();
    } else if (plan_.type.kind != ColumnKind::Number) {
      convert_moments();
    } else if (plan_.type.element == DType::Bool) {
      convert_truths();
    } else if (plan_.empty || style_.has_missing_numerals()) {
      for (int64_t row = 0; row < rows_.size(); ++row) convert_number(row);
    } else {
      visit(plan_.type.element, [&]<class T>(T) { convert_numbers<T>(); });
    }
    return std::move(missing_);
  }

 private:
  std::string_view cell(int64_t row) const { return rows_.field(row, field_); }

  template <class T>
  void convert_numbers() {
    std::array<uint32_t, Decimals::kCapacity> before;
    std::array<uint32_t, Decimals::kCapacity> ends;
    Decimals decimals;
    const bool guessed = plan_.guessed;
    const bool only_whole = is_in_doubt('.');
    for (int64_t first = 0; first < rows_.size(); first += Decimals::kCapacity) {
      const int64_t count = std::min(Decimals::kCapacity, rows_.size() - first);
      for (int64_t i = 0; i < count; ++i) {
        const uint32_t* const bounds = rows_.ends(first + i) + field_;
        before[i] = bounds[-1];
        ends[i] = bounds[0];
      }
      parse_decimals(rows_.records().text(), before.data(), ends.data(), count, plan_.decimal.value_or('.'),
                     decimals);
      const bool may_round = std::is_floating_point_v<T> && guessed && decimals.max_length > 15;
      const bool may_be_padded = guessed && decimals.has_leading_zeros;
      T* const values = column_.values.as<T>() + first;
      if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, double>) {
        const bool needs_care = may_be_padded || (only_whole && std::is_floating_point_v<T>);
        if (!needs_care && to_short_values(decimals, count, values)) continue;
      }
      for (int64_t i = 0; i < count; ++i) {
        if (!to_value(decimals, i, values[i]) || may_be_padded || (only_whole && decimals.exponent[i] != 0) ||
            (may_round && decimals.exponent[i] == 0 && decimals.mantissa[i] > kExactInFloat)) [[unlikely]] {
          convert_number(first + i);
        }
      }
    }
  }

  /// Semicolons are the sign of a locale in which points set off thousands.
  bool is_in_doubt(char mark) const { return !plan_.decimal && (mark == ',' || style_.separator == ';'); }

  [[gnu::noinline]] void convert_number(int64_t row) {
    const std::optional<std::string_view> content = present(row);
    if (!content) return;
    const DType type = plan_.type.element;
    const char decimal = plan_.decimal.value_or('.');
    std::string storage;
    const std::string_view number = without_grouping(*content, decimal, storage);
    Scalar value;
    const Fault fault = parse_numeral(number, decimal, type, value);
    if (std::ranges::any_of(*content, [&](char c) { return (c == '.' || c == ',') && is_in_doubt(c); }) &&
        is_value(*content)) {
      misfit(row, "is ambiguous: its mark may set off decimals or thousands", "give the decimal mark");
    }
    if (fault == Fault::Missing && !plan_.guessed) {
      set_missing(row);
      return;
    }
    if (fault != Fault::None) {
      const std::string name = name_of(plan_.type);
      if (fault == Fault::OutOfRange) refuse(row, "is out of the range of " + name);
      refuse(row,
             fault == Fault::NotNumber ? "is not a number" : "is not a whole number, as " + name + " needs");
    }
    if (plan_.guessed && has_leading_zero(number)) refuse(row, "starts with a zero");
    if (plan_.guessed && is_float(type) && is_spelt_whole(number) && !is_exact_in_float(number))
      refuse(row, "has more digits than float64 keeps");
    value.store(column_.values.data + row * size_of(type));
  }

  void convert_truths() {
    for (int64_t row = 0; row < rows_.size(); ++row) {
      std::optional<bool> truth = parse_truth(cell(row));
      if (!truth) {
        const std::optional<std::string_view> content = present(row);
        if (!content) continue;
        truth = plan_.guessed ? parse_truth(*content) : parse_any_truth(*content);
        if (!truth) refuse(row, "is neither true nor false");
      }
      column_.values.as<bool>()[row] = truth == true;
    }
  }

  static std::optional<bool> parse_any_truth(std::string_view content) {
    const auto is = [&](std::string_view word) { return equals_in_any_case(content, word); };
    if (std::ranges::any_of(std::array{"1", "t", "y", "yes"}, is)) return true;
    return std::ranges::any_of(std::array{"0", "f", "n", "no"}, is) ? false : parse_truth(content);
  }

  void convert_moments() {
    const bool usual =
        plan_.type.kind == ColumnKind::Date && style_.date_format.empty() && !style_.has_missing_numerals();
    for (int64_t row = 0; row < rows_.size(); ++row) {
      if (const std::optional<int32_t> days = usual ? parse_iso_date(cell(row)) : std::nullopt) {
        column_.values.as<int32_t>()[row] = *days;
      } else if (const std::optional<std::string_view> content = present(row)) {
        store(row, read_moment(row, *content));
      }
    }
  }

  Moment read_moment(int64_t row, std::string_view content) const {
    const std::optional<Moment> moment = style_.moment(content, plan_.order.value_or(DateOrder::DayFirst));
    if (!plan_.order && !is_year_first(content)) {
      const std::optional<Moment> other = style_.moment(content, DateOrder::MonthFirst);
      if (moment.has_value() != other.has_value() || (moment && other && moment->seconds != other->seconds)) {
        misfit(row, "is ambiguous: no date shows whether the day or the month comes first",
               "give the date format, such as \"%d/%m/%Y\" or \"%m/%d/%Y\"");
      }
    }
    if (moment) return *moment;
    refuse(row, "is not a date", style_.date_format.empty() ? "give the date format" : "");
  }

  void store(int64_t row, const Moment& moment) {
    const ColumnKind kind = plan_.type.kind;
    const bool wants_zone = kind == ColumnKind::TimestampUtc;
    if (moment.has_zone && !wants_zone) refuse(row, "has a time zone", "read the column as timestamp_utc");
    if (!moment.has_zone && wants_zone && plan_.guessed) refuse(row, "has no time zone");
    if (kind == ColumnKind::Date) {
      if (moment.seconds % kSecondsPerDay != 0 || moment.nanos != 0)
        refuse(row, "has a time of day", "read the column as timestamp");
      column_.values.as<int32_t>()[row] = static_cast<int32_t>(moment.seconds / kSecondsPerDay);
    } else if (kind == ColumnKind::TimestampNanos) {
      if (!fits_nanos(moment)) refuse(row, "is out of the range of timestamp_ns");
      column_.values.as<int64_t>()[row] = moment.seconds * 1'000'000'000 + moment.nanos;
    } else {
      if (moment.nanos % 1000 != 0)
        refuse(row, "has nanoseconds", "read the column as timestamp_ns or as string");
      column_.values.as<int64_t>()[row] = moment.seconds * 1'000'000 + moment.nanos / 1000;
    }
  }

  void convert_strings() {
    static_assert(kCopyBytes <= kFieldPadding);
    char* const base = column_.values.as<char>();
    auto* const ends = column_.offsets.as<int64_t>() + 1;
    char* const start = base + ends[-1];
    char* out = start;
    for (int64_t row = 0; row < rows_.size(); ++row) {
      std::string_view text = cell(row);
      if (text.size() > 2 && text.front() == '"' && text.find('"', 1) == text.size() - 1)
        text = text.substr(1, text.size() - 2);
      if (text.empty() || static_cast<int8_t>(text.front()) <= '\'' ||
          static_cast<int8_t>(text.back()) <= ' ' || style_.may_be_missing_text(text)) {
        out = copy_string(row, out);
      } else {
        std::memcpy(out, text.data(), kCopyBytes);
        if (text.size() > kCopyBytes) std::memcpy(out, text.data(), text.size());
        out += text.size();
      }
      ends[row] = out - base;
    }
    if (is_ascii({start, out})) return;
    for (int64_t row = 0; row < rows_.size(); ++row) {
      if (!is_utf8(column_.string(row)))
        throw flaw(Flaw::Kind::Cell, row, "is not UTF-8", "save the file as UTF-8");
    }
  }

  [[gnu::noinline]] char* copy_string(int64_t row, char* out) {
    const CellText text(cell(row));
    if (!style_.is_missing_text(text, plan_.among_codes)) return text.copy_to(out);
    missing_.push_back(row);
    return out;
  }

  /// The content of a cell, unless it is a missing value, which is then stored.
  std::optional<std::string_view> present(int64_t row) {
    const std::string_view content = content_of(cell(row));
    const bool missing = style_.is_missing_value(content);
    if (plan_.empty && (!missing || is_marked_as_text(row))) refuse(row, "is the first value");
    if (!missing) return content;
    set_missing(row);
    return std::nullopt;
  }

  bool is_marked_as_text(int64_t row) const {
    Evidence evidence;
    evidence.add(CellText(cell(row)), style_);
    return !evidence.is_empty();
  }

  void set_missing(int64_t row) {
    missing_.push_back(row);
    const int64_t size = size_of(plan_.type.element);
    std::memset(column_.values.data + row * size, 0, size);
  }

  Flaw flaw(Flaw::Kind kind, int64_t row, std::string_view cause, std::string help) const {
    return {kind, rows_.records().offset_of(cell(row)), field_,
            fmt::format("{} {}", excerpt(content_of(cell(row))), cause), std::move(help)};
  }

  [[noreturn]] void misfit(int64_t row, std::string_view cause, std::string help) const {
    throw flaw(Flaw::Kind::Misfit, row, cause, std::move(help));
  }

  [[noreturn]] void refuse(int64_t row, std::string_view cause, std::string help = {}) const {
    if (is_total(content_of(cell(row)))) {
      cause = "seems to label a row of totals";
      help = "delete the row, or give the column the type string";
    }
    throw flaw(plan_.guessed ? Flaw::Kind::Misfit : Flaw::Kind::Cell, row, cause, std::move(help));
  }

  const Rows& rows_;
  int64_t field_;
  const ColumnPlan& plan_;
  const CellStyle& style_;
  Column column_;
  std::vector<int64_t> missing_;
};

}  // namespace

void ColumnBuilder::append(const Rows& rows, double pieces_left) {
  int64_t bytes = 0;
  if (plan_.type.has_offsets()) {
    for (int64_t row = 0; row < rows.size(); ++row) bytes += std::ssize(rows.field(row, field_));
  }
  make_room(rows.size(), bytes, pieces_left);
  ColumnConverter converter(rows, field_, plan_, style_, room_.slice(rows_, rows.size()));
  for (const int64_t row : converter.convert()) missing_.push_back(rows_ + row);
  rows_ += rows.size();
}

void ColumnBuilder::make_room(int64_t rows, int64_t bytes, double pieces_left) {
  const bool strings = plan_.type.has_offsets();
  const int64_t used = strings && rows_ > 0 ? room_.offsets.as<int64_t>()[rows_] : 0;
  if (rows_ + rows <= room_.rows && (!strings || used + bytes + kCopyBytes <= room_.values.size())) return;
  const auto expected = [&](int64_t now) {
    return now + static_cast<int64_t>(1.05 * pieces_left * static_cast<double>(now));
  };
  const Column old = std::exchange(
      room_, Column::allocate(plan_.type, rows_ + expected(rows), used + expected(bytes) + kCopyBytes));
  if (rows_ == 0) return;
  std::memcpy(room_.values.data, old.values.data, strings ? used : rows_ * size_of(plan_.type.element));
  if (strings) std::copy_n(old.offsets.as<int64_t>(), rows_ + 1, room_.offsets.as<int64_t>());
}

void ColumnBuilder::clear() {
  rows_ = 0;
  missing_.clear();
}

Column ColumnBuilder::finish() const {
  Column column = rows_ == 0 ? Column::allocate(plan_.type, 0) : room_.slice(0, rows_);
  // Room that went unused counts against the memory budget for as long as the column lives.
  if (rows_ > 0 && 3 * column.bytes() < 2 * (room_.values.size() * size_of(room_.values.type) +
                                             (plan_.type.has_offsets() ? 8 * room_.rows : 0)))
    column = concatenate(plan_.type, std::array{column, column.slice(0, 0)});
  for (const int64_t row : missing_) column.set_missing(row);
  return column;
}

}  // namespace tempe::io::csv
