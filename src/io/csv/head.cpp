#include "io/csv/head.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "io/csv/number.h"
#include "io/csv/records.h"

namespace tempe::io::csv {
namespace {

constexpr int64_t kFirstRead = 8 << 10;
constexpr size_t kMaxLines = 1000;
constexpr int kSampleLines = 20;
constexpr size_t kSampleBytes = 16 << 10;

/// "#N/A", "#DIV/0!", "#NAME?" or "####", at the start of a text.
bool starts_with_spreadsheet_error(std::string_view text) {
  const std::string_view cell = text.substr(0, text.find_first_of(",;\t|\r\n"));
  if (!cell.starts_with('#') || contains(cell, ' ')) return false;
  const bool overflow = cell.size() > 1 && cell.size() < text.size() && !is_line_end(text[cell.size()]) &&
                        cell.find_first_not_of('#') == std::string_view::npos;
  return overflow || cell.ends_with('!') || cell.ends_with('?') || is_value(cell);
}

bool is_comment(std::string_view line) {
  return line.starts_with('#') && !starts_with_spreadsheet_error(line);
}

/// The end of the line or field that starts the text: the first stop outside quotes. A quote opens only at
/// the start of a field, so that a title may speak of 5" disks.
size_t find_unquoted(std::string_view text, char stop, char other_stop) {
  bool at_start = true;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == stop || c == other_stop) return i;
    if (c == '"' && at_start) {
      i = text.find('"', i + 1);
      if (i == std::string_view::npos) break;
    } else if (c != ' ') {
      at_start = !is_digit(c) && std::ranges::find(kSeparators, c) != kSeparators.end();
    }
  }
  return text.size();
}

class LineReader {
 public:
  explicit LineReader(const InputFile& file)
      : file_(file), buffer_(file.read(0, kFirstRead)), used_(byte_order_mark(file, buffer_)) {}

  int64_t offset() const { return buffer_offset_ + static_cast<int64_t>(used_); }

  std::optional<Line> next() {
    while (true) {
      const int64_t offset = this->offset();
      if (offset == file_.size()) return std::nullopt;
      const std::string_view rest = std::string_view(buffer_).substr(used_);
      const size_t end = is_comment(rest) ? std::min(rest.find_first_of("\r\n"), rest.size())
                                          : find_unquoted(rest, '\r', '\n');
      if (end + 1 < rest.size() || offset + std::ssize(rest) == file_.size()) {
        used_ += std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
        return Line{offset, std::string(rest.substr(0, end))};
      }
      if (std::ssize(rest) > kMaxRecordBytes) fail_long_record(file_, offset);
      check_interrupt();
      buffer_ = file_.read(offset, std::clamp(4 * std::ssize(rest), kFirstRead, kMaxRecordBytes + 1));
      buffer_offset_ = offset;
      used_ = 0;
    }
  }

 private:
  const InputFile& file_;
  std::string buffer_;
  int64_t buffer_offset_ = 0;
  size_t used_ = 0;
};

bool starts_with_full_width_digit(std::string_view text) {
  const std::string_view character = text.substr(0, 3);
  return character >= "\xef\xbc\x90" && character <= "\xef\xbc\x99";
}

/// A rough test, which only decides how far to read.
bool starts_like_data(std::string_view line) {
  const size_t first = line.find_first_not_of(" \"+-.,;\t|");
  return first != std::string_view::npos && is_digit(line[first]);
}

}  // namespace

size_t byte_order_mark(const InputFile& file, std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw Error(ErrorKind::File, fmt::format("{} is UTF-16 text", file.name()), "save it as UTF-8");
  }
  return start.starts_with("\xef\xbb\xbf") ? 3 : 0;
}

/// Excel pads the line with separators when it saves such a file again, and may quote it.
std::optional<char> declared_separator(std::string_view line) {
  consume(line, "\"");
  if (line.size() < 5 || !equals_in_any_case(line.substr(0, 4), "sep=")) return std::nullopt;
  if (line.find_first_not_of("\",;\t ", 5) != std::string_view::npos) return std::nullopt;
  return line[4];
}

void fail_not_text(const InputFile& file, int64_t offset, std::string_view line) {
  fail_at(file, offset, 0, fmt::format("{} holds a NUL byte, so it is not text", excerpt(line)),
          "unpack a compressed file first, and save a workbook as CSV in UTF-8");
}

Head read_head(const InputFile& file) {
  Head head;
  LineReader reader(file);
  int sampled_lines = 0;
  size_t sampled_bytes = 0;
  bool first = true;
  while (std::optional<Line> line = reader.next()) {
    if (contains(line->text, '\0') && sampled_lines == 0) fail_not_text(file, line->offset, line->text);
    if (std::exchange(first, false)) {
      head.separator = declared_separator(line->text);
      if (head.separator) continue;
    }
    if (is_comment(line->text) && sampled_lines == 0) {
      head.last_comment = std::move(line->text);
      continue;
    }
    if (line->text.empty() && (head.lines.empty() || head.lines.back().text.empty())) continue;
    if (starts_like_data(line->text) || line->text.size() > kSampleBytes) {
      ++sampled_lines;
      sampled_bytes += line->text.size();
    }
    head.lines.push_back(std::move(*line));
    const bool enough =
        sampled_lines >= kSampleLines || (sampled_lines >= 3 && sampled_bytes >= kSampleBytes);
    if (enough || head.lines.size() == kMaxLines) break;
  }
  head.end = reader.offset();
  return head;
}

std::vector<std::string_view> split_cells(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  while (true) {
    const size_t end = find_unquoted(line, separator, separator);
    cells.push_back(content_of(line.substr(0, end)));
    if (end == line.size()) return cells;
    line.remove_prefix(end + 1);
  }
}

bool is_name(std::string_view cell) {
  if (is_value(cell) || starts_with_spreadsheet_error(cell)) return false;
  int64_t letters = 0;
  int64_t digits = 0;
  for (size_t i = 0; i < cell.size(); ++i) {
    // A character of another script counts once, by its first byte.
    if (is_digit(cell[i]) || starts_with_full_width_digit(cell.substr(i))) {
      ++digits;
    } else if (is_letter(cell[i]) || (cell[i] & 0xc0) == 0xc0) {
      ++letters;
    }
  }
  return is_letter(cell.front()) || letters > digits;
}

}  // namespace tempe::io::csv
