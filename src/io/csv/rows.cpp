#include "io/csv/rows.h"

#include <fmt/format.h>

#include <algorithm>

namespace tempe::io::csv {

void Flaw::raise(const InputFile& file, const TableLayout& layout) const {
  if (kind == Kind::Ragged)
    fail_ragged(file, offset, cause, field, layout.shape_offset, std::ssize(layout.names));
  fail_at(
      file, offset, 0,
      fmt::format("in column {}, {}",
                  field < std::ssize(layout.names) ? excerpt(layout.names[field]) : std::to_string(field + 1),
                  cause),
      help);
}

int64_t Rows::select(TextFile& file, const TableLayout& layout, int64_t limit) {
  const auto columns = std::ssize(layout.names);
  const char separator = layout.style.separator;
  const char* const text = records_.text();
  const int64_t base = records_.offset();
  const bool odd_quotes = records_.may_have_odd_quotes();
  const uint32_t** next = rows_ = space_.reserve(records_.size());
  int64_t end = records_.end();
  for (const Record record : records_.all()) {
    const uint32_t start = record.ends()[-1] + 1;
    if (base + start >= limit) {
      end = base + start;
      break;
    }
    if (odd_quotes) [[unlikely]]
      check_quotes(record);
    const bool usual =
        record.size() == columns && static_cast<int8_t>(text[start]) > '"' && text[start] != separator;
    if (usual || (record.ends()[record.size() - 1] != start && is_row(record, file, layout)))
      *next++ = record.ends();
  }
  size_ = next - rows_;
  return end;
}

bool Rows::is_row(Record record, TextFile& file, const TableLayout& layout) {
  const auto columns = std::ssize(layout.names);
  // A pair of quotes is how a row of missing values is told from a blank one.
  const bool quotes_count = layout.style.quotes_mark_text || columns == 1;
  const auto is_empty = [&](int64_t i) {
    return quotes_count ? is_blank(record[i]) : content_of(record[i]).empty();
  };
  if (std::ranges::all_of(std::views::iota(int64_t{0}, record.size()), is_empty)) {
    return record.size() >= std::max<int64_t>(columns, 2) &&
           has_value_after(records_.offset_of(record[0]), file, layout.style.separator);
  }
  if (record.size() == columns || (record.size() > columns && record.filled_size() <= columns)) return true;
  throw Flaw(Flaw::Kind::Ragged, records_.offset_of(record[0]), record.size(),
             std::string(record.whole().substr(0, 100)));
}

/// A pair of quotes counts as a value.
bool Rows::has_value_after(int64_t offset, TextFile& file, char separator) {
  if (offset >= padding_.begin && offset < padding_.end) return !padding_.ends_text;
  const std::string padding = {' ', '\t', '\r', '\n', separator};
  const std::string_view loaded(records_.text() + (offset - records_.offset()), records_.end() - offset);
  size_t value = loaded.find_first_not_of(padding);
  int64_t end = offset + static_cast<int64_t>(std::min(value, loaded.size()));
  for (std::string more; value == std::string::npos && !(more = file.read(end, 16 << 10)).empty();) {
    value = more.find_first_not_of(padding);
    end += static_cast<int64_t>(std::min(value, more.size()));
    if (end - offset <= kMaxRecordBytes) continue;
    throw Flaw(Flaw::Kind::Cell, offset, 0,
               fmt::format("over {} MiB of empty rows start here", kMaxRecordBytes >> 20), "delete them");
  }
  padding_ = {offset, end, value == std::string::npos};
  return !padding_.ends_text;
}

/// A quote that is never closed swallows rows up to the next quote, which opens a field of its own.
void Rows::check_quotes(Record record) const {
  for (int64_t field = 0; field < record.size(); ++field) {
    const CellText cell(record[field]);
    if (cell.quoted || !cell.text.starts_with('"')) continue;
    if (cell.text.find_first_of("\r\n") == std::string_view::npos && std::ranges::count(cell.text, '"') > 1)
      continue;
    throw Flaw(Flaw::Kind::Cell, records_.offset_of(cell.text), field,
               fmt::format("the quote that opens {} is never closed", excerpt(cell.text)),
               "a quote inside a quoted field must be doubled");
  }
}

}  // namespace tempe::io::csv
