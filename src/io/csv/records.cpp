#include "io/csv/records.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/shape.h"
#include "io/csv/scan.h"
#include "io/text.h"

namespace tempe::io::csv {
namespace {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  while (consume(text, " ") || consume(text, "\t") || consume(text, kNoBreakSpace)) {
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1);
  }
  return text;
}

}  // namespace

int64_t Record::filled_size() const {
  int64_t filled = size_;
  while (filled > 0 && content_of((*this)[filled - 1]).empty()) --filled;
  return filled;
}

void Records::load(const InputFile& file, const Chunk& chunk, char separator) {
  static_assert(kFieldPadding >= kScanPadding);
  if (chunk.bytes > kMaxRecordBytes) fail_long_record(file, chunk.offset);
  char* text = text_space_.reserve(chunk.bytes + 2 * kFieldPadding) + kFieldPadding;
  file.read(chunk.offset, chunk.bytes, text);
  std::fill_n(text - kFieldPadding, kFieldPadding, '\0');
  std::fill_n(text + chunk.bytes, kFieldPadding, '\0');
  text_ = {text, text + chunk.bytes};
  offset_ = chunk.offset;

  const int64_t entries = chunk.bytes + kScanPadding + 2;
  field_ends_ = field_space_.reserve(entries) + 1;
  record_ends_ = record_space_.reserve(entries) + 1;
  field_ends_[-1] = ~uint32_t{0};
  record_ends_[-1] = 0;
  const FieldCounts counts = find_fields(text_, separator, field_ends_, record_ends_);
  size_ = counts.records;

  const uint32_t closed_fields = record_ends_[size_ - 1];
  const uint32_t closed_bytes = field_ends_[int64_t{closed_fields} - 1] + 1;
  if (closed_bytes < chunk.bytes) {  // The file ends without a line end, or inside quotes.
    field_ends_[counts.fields] = static_cast<uint32_t>(chunk.bytes);
    record_ends_[size_++] = counts.fields + 1;
  }
}

std::string_view content_of(std::string_view field) {
  field = trim(field);
  const bool quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return quoted ? trim(field.substr(1, field.size() - 2)) : field;
}

bool is_blank(std::string_view field) { return trim(field).empty(); }

int64_t line_at(const InputFile& file, int64_t offset) {
  constexpr int64_t kStep = 1 << 20;
  int64_t line = 1;
  char previous = '\0';
  for (int64_t begin = 0; begin < offset; begin += kStep) {
    check_interrupt();
    for (const char c : file.read(begin, std::min(kStep, offset - begin))) {
      line += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
      previous = c;
    }
  }
  return line;
}

void fail_at(const InputFile& file, int64_t offset, int64_t column, std::string_view cause,
             std::string help) {
  const std::string in_line = column > 0 ? fmt::format(", column {}", column) : "";
  throw Error(ErrorKind::File,
              fmt::format("{}: line {}{}: {}", file.name(), line_at(file, offset), in_line, cause),
              std::move(help));
}

void fail_long_record(const InputFile& file, int64_t offset) {
  fail_at(file, offset, 0,
          fmt::format("the row is longer than the limit of {}", format_bytes(kMaxRecordBytes)),
          "a quote that is never closed makes one row of all that follows");
}

}  // namespace tempe::io::csv
