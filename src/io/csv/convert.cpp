#include "io/csv/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "io/csv/decimals.h"

namespace tempe::io::csv {
namespace {

/// Enough to fill several batches, and few enough to stay in the first cache.
constexpr int64_t kNotedFields = 4 * Decimals::kCapacity;
constexpr int64_t kCopyStep = 4;

/// Signs, marks, digits and letters all lie between the quote and the bytes of other scripts.
bool starts_visibly(std::string_view field) {
  return !field.empty() && static_cast<int8_t>(field.front()) > '"';
}

}  // namespace

int64_t Converter::convert(const Chunk& chunk, std::byte* out, int64_t capacity) {
  records_.load(file_, chunk, layout_.separator);
  const int64_t first = layout_.first_field;
  const int64_t end = layout_.end_field;
  const int64_t columns = end - first;
  before_.resize(kNotedFields + columns + kCopyStep);
  ends_.resize(before_.size());
  uint32_t* before = before_.data();
  uint32_t* ends = ends_.data();

  int64_t rows = 0;
  int64_t noted = 0;
  for (const Record record : records_.all()) {
    if (record.size() != end || !starts_visibly(record[0])) [[unlikely]] {
      if ((record.size() == 1 && record[0].empty()) || is_blank_row(record)) continue;
      if (!has_all_columns(record)) {
        convert_noted(noted, out);  // An earlier row may hold an error too.
        fail_ragged(record);
      }
    }
    if (rows++ == capacity) [[unlikely]] {
      convert_noted(noted, out);  // A stray quote misleads the count of rows.
      file_.fail_changed();
    }
    const uint32_t* row_ends = record.ends() + first;
    for (int64_t column = 0; column < columns; column += kCopyStep) {
      std::memcpy(before + noted + column, row_ends + column - 1, kCopyStep * sizeof(uint32_t));
      std::memcpy(ends + noted + column, row_ends + column, kCopyStep * sizeof(uint32_t));
    }
    noted += columns;
    if (noted >= kNotedFields) out = convert_noted(std::exchange(noted, 0), out);
  }
  convert_noted(noted, out);
  return rows;
}

std::byte* Converter::convert_noted(int64_t count, std::byte* out) const {
  Decimals decimals;
  for (int64_t first = 0; first < count; first += Decimals::kCapacity) {
    const int64_t size = std::min(Decimals::kCapacity, count - first);
    parse_decimals(records_.text(), &before_[first], &ends_[first], size, decimal_, decimals);
    visit(type_, [&]<class T>(T) {
      T* values = reinterpret_cast<T*>(out) + first;
      if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, double>) {
        if (to_short_values(decimals, size, values)) return;
      }
      for (int64_t i = 0; i < size; ++i) {
        if (!to_value(decimals, i, values[i])) [[unlikely]] {
          convert_unusual(first + i, values + i);
        }
      }
    });
  }
  return out + count * size_of(type_);
}

[[gnu::noinline]] void Converter::convert_unusual(int64_t noted, void* out) const {
  const std::string_view field(records_.text() + uint32_t{before_[noted] + 1},
                               records_.text() + ends_[noted]);
  Scalar value;
  const Fault fault = parse_number(content_of(field), decimal_, type_, value);
  if (fault != Fault::None) {
    fail_field(field, layout_.first_field + noted % (layout_.end_field - layout_.first_field), fault);
  }
  value.store(out);
}

/// In a file of one column, a pair of quotes is how a missing value is told from an empty line.
bool Converter::is_blank_row(Record record) const {
  if (record.filled_size() > 0) return false;
  if (record.size() == 1) return layout_.end_field > 1 || is_blank(record[0]);
  return record.size() < layout_.end_field || records_.offset_of(record[0]) >= layout_.values_end;
}

bool Converter::has_all_columns(Record record) const {
  const int64_t end = layout_.end_field;
  return record.size() == end || (record.size() > end && record.filled_size() <= end);
}

void Converter::fail_ragged(Record record) const {
  if (record.size() > layout_.end_field && record.filled_size() <= layout_.fields) throw LateColumn();
  // A stray quote swallows separators, and is the better thing to name.
  for (int64_t field = 0; field < record.size(); ++field) {
    if (contains(content_of(record[field]), '"')) fail_field(record[field], field, Fault::NotNumber);
  }
  csv::fail_ragged(file_, records_.offset_of(record[0]), record.whole(), record.size(), layout_.shape_offset,
                   layout_.fields);
}

void Converter::fail_field(std::string_view field, int64_t index, Fault fault) const {
  Explanation explanation = explain(fault, content_of(field), decimal_, type_);
  const int64_t offset = records_.offset_of(field);
  if (fault == Fault::NotNumber && explanation.help.empty() && offset < layout_.shape_end) {
    explanation.help =
        "if this row names the columns, start each name with a letter or say that there is a header";
  }
  fail_at(file_, offset, index + 1, explanation.cause, std::move(explanation.help));
}

}  // namespace tempe::io::csv
