#include "io/csv/records.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/shape.h"
#include "base/text.h"
#include "io/csv/scan.h"
#include "io/line_number.h"

namespace tempe::io::csv {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  while (consume(text, " ") || consume(text, "\t") || consume(text, kNoBreakSpace)) {
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1);
  }
  return text;
}

int64_t Record::filled_size() const {
  int64_t filled = size_;
  while (filled > 0 && content_of((*this)[filled - 1]).empty()) --filled;
  return filled;
}

void Records::load(const InputFile& file, const Chunk& chunk, char separator) {
  if (chunk.bytes > kMaxRecordBytes) fail_long_record(file, chunk.offset);
  char* room = make_room(chunk.bytes);
  file.read(chunk.offset, chunk.bytes, room);
  split(room, chunk.offset, chunk.bytes, separator, true);
}

void Records::load(TextFile& text, int64_t offset, int64_t bytes, char separator) {
  char* room = make_room(bytes);
  const int64_t got = text.read(offset, bytes, room);
  split(room, offset, got, separator, got < bytes);
}

void Records::load_some(TextFile& text, int64_t offset, int64_t bytes, char separator) {
  for (;; bytes = std::min(4 * bytes, kMaxRecordBytes + 1)) {
    check_interrupt();
    load(text, offset, bytes, separator);
    if (size_ > 0 || reaches_end_) return;
    if (bytes > kMaxRecordBytes) fail_long_record(text.file(), offset);
  }
}

char* Records::make_room(int64_t bytes) {
  return text_space_.reserve(bytes + 2 * kFieldPadding) + kFieldPadding;
}

void Records::split(char* text, int64_t offset, int64_t bytes, char separator, bool reaches_end) {
  static_assert(kFieldPadding >= kScanPadding);
  std::fill_n(text - kFieldPadding, kFieldPadding, '\0');
  std::fill_n(text + bytes, kFieldPadding, '\0');
  text_ = {text, text + bytes};
  offset_ = offset;
  reaches_end_ = reaches_end;

  const int64_t entries = bytes + kScanPadding + 2;
  field_ends_ = field_space_.reserve(entries) + 1;
  record_ends_ = record_space_.reserve(entries) + 1;
  field_ends_[-1] = ~uint32_t{0};
  record_ends_[-1] = 0;
  const FieldCounts counts = find_fields(text_, separator, field_ends_, record_ends_);
  size_ = counts.records;
  odd_quotes_ = counts.text_after_quotes || reaches_end;

  const uint32_t closed_fields = record_ends_[size_ - 1];
  const uint32_t closed_bytes = field_ends_[int64_t{closed_fields} - 1] + 1;
  end_ = offset + (reaches_end ? bytes : closed_bytes);
  if (reaches_end && closed_bytes < bytes) {  // The file ends without a line end, or inside quotes.
    field_ends_[counts.fields] = static_cast<uint32_t>(bytes);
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
  TextFile text(file);
  return line_number(offset, [&](int64_t begin, int64_t bytes) {
    text.release(begin);
    return text.read(begin, bytes);
  });
}

void fail_at(const InputFile& file, int64_t offset, int64_t column, std::string_view cause,
             std::string help) {
  const std::string in_line = column > 0 ? fmt::format(", column {}", column) : "";
  throw Error(ErrorKind::File,
              fmt::format("{}: line {}{}: {}", file.name(), line_at(file, offset), in_line, cause),
              std::move(help));
}

void fail_ragged(const InputFile& file, int64_t offset, std::string_view record, int64_t fields,
                 int64_t model_offset, int64_t model_fields) {
  fail_at(file, offset, 0,
          fmt::format("{} has {} field{}, but line {} has {}", excerpt(record), fields,
                      fields == 1 ? "" : "s", line_at(file, model_offset), model_fields));
}

void fail_long_record(const InputFile& file, int64_t offset) {
  fail_at(file, offset, 0,
          fmt::format("the row is longer than the limit of {}", format_bytes(kMaxRecordBytes)),
          "a quote that is never closed makes one row of all that follows");
}

}  // namespace tempe::io::csv
