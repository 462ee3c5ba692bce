#include "io/lines.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/parallel.h"
#include "io/compression.h"
#include "io/line_number.h"

namespace tempe::io {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kLineEnds = "\r\n";

std::optional<double> parse_real(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string text(word);
  std::ranges::replace_if(text, [](char c) { return to_lower(c) == 'd'; }, 'e');
  double value = 0;
  const auto [last, fault] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (fault == std::errc::invalid_argument || last != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

LineFile::LineFile(const std::filesystem::path& path) : file_(path), size_(file_.size()) {
  if (const std::unique_ptr<Unpacker> unpacker = Unpacker::open(file_)) {
    unpacked_.emplace();
    size_ = 0;
    for (std::string text; !(text = unpacker->read(kLinesBytes)).empty(); size_ += std::ssize(text)) {
      check_interrupt();
      unpacked_->write(size_, std::ssize(text), text.data());
    }
  }
  const std::string start = read(0, 4);
  if (start.starts_with("BZh") || start.starts_with("PK\x03\x04"))
    throw Error(ErrorKind::File, name() + ": the file is packed by bzip2 or zip", "unpack it first");
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || contains(start, '\0'))
    throw Error(ErrorKind::File, name() + ": the file is UTF-16, UTF-32 or not text", "save it as UTF-8");
}

std::string LineFile::read(int64_t offset, int64_t bytes) const {
  if (!unpacked_) return file_.read(offset, bytes);
  std::string text(std::clamp<int64_t>(size_ - offset, 0, bytes), '\0');
  unpacked_->read(offset, std::ssize(text), text.data());
  return text;
}

Lines::Lines(const LineFile& file, int64_t begin, int64_t end)
    : file_(file), offset_(std::max<int64_t>(begin - 1, 0)) {
  text_ = file.read(offset_, end - offset_);
  size_t first = text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (begin > 0) first = std::min(text_.find_first_of(kLineEnds), text_.size() - 1) + 1;
  for (int64_t more = 256; first < text_.size() && !is_line_end(text_.back()); more *= 2) {
    check_interrupt();
    const std::string next = file.read(offset_ + std::ssize(text_), more);
    const size_t line_end = next.find_first_of(kLineEnds);
    text_.append(next, 0, line_end);
    if (line_end != std::string::npos || next.empty()) break;
  }
  first = std::min(first, text_.size());
  text_ += '\n';
  at_ = text_.data() + first;
  end_ = text_.data() + text_.size();
}

bool Lines::find_record(char comment) {
  for (; at_ < end_; ++at_) {
    if (!find_word()) continue;
    if (*at_ != comment) return true;
    skip_line();
  }
  return false;
}

void Lines::skip_line() { at_ = std::find_if(at_, end_, is_line_end); }

std::string_view Lines::word() {
  find_word();
  const char* const first = at_;
  at_ = std::find_if(at_, end_, [](char c) { return is_blank(c) || is_line_end(c); });
  return {first, at_};
}

void Lines::fail(std::string_view cause, std::string help, ErrorKind kind) const {
  file_.file().check_unchanged();  // A writer at work is the real cause of what looks malformed.
  const int64_t line =
      line_number(offset(), [&](int64_t begin, int64_t bytes) { return file_.read(begin, bytes); });
  throw Error(kind, fmt::format("{}:{}: {}", file_.name(), line, cause), std::move(help));
}

void Lines::fail_at_word(std::string_view what, std::string_view word) const {
  if (word.empty()) fail(fmt::format("the line ends before {}", what));
  fail(fmt::format("expected {}, but found {}", what, excerpt(word)),
       contains(word, ',') ? "blanks separate the numbers, and a point starts a fraction" : "");
}

void Lines::reread(std::string_view what, char stop, double& value) {
  const std::string_view whole = word();
  const std::string_view text = whole.substr(0, whole.find(stop));
  at_ = text.data() + text.size();
  const std::optional<double> number = parse_real(text);
  if (!number) fail_at_word(what, whole);
  value = *number;
}

void Lines::reread(std::string_view what, char stop, int64_t& value) {
  constexpr double kExact = 0x1p53;
  const char* const first = at_;
  double number = 0;
  reread(what, stop, number);
  if (number != std::trunc(number) || !(std::abs(number) < kExact)) fail_at_word(what, {first, at_});
  value = static_cast<int64_t>(number);
}

void Lines::reread(std::string_view what, char stop, uint64_t& value) {
  const char* const first = at_;
  int64_t number = 0;
  reread(what, stop, number);
  if (number < 0) fail_at_word(what, {first, at_});
  value = number;
}

}  // namespace tempe::io
