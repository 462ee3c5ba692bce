#pragma once

#include <fast_float/fast_float.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "io/file.h"

/// Text files with one record of blank-separated words on each line, read in pieces by many threads.
namespace tempe::io {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// Text that any number of threads read anywhere. A file packed by gzip or zstd is unpacked to a scratch
/// file.
class LineFile {
 public:
  explicit LineFile(const std::filesystem::path& path);

  const InputFile& file() const { return file_; }
  const std::string& name() const { return file_.name(); }
  int64_t size() const { return size_; }

  /// As much of the range as lies within `size()`.
  std::string read(int64_t offset, int64_t bytes) const;

 private:
  InputFile file_;
  std::optional<ScratchFile> unpacked_;
  int64_t size_;
};

/// Some whole lines, and a place among them. A line ends with a line feed, a carriage return or both.
class Lines {
 public:
  /// The lines that start at or after `begin` and before `end`.
  Lines(const LineFile& file, int64_t begin, int64_t end);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;

  /// Moves to the next word, past empty lines and those that start with `comment`. False if there is none.
  bool find_record(char comment);

  /// Moves to the next word of this line. False if there is none.
  bool find_word() {
    while (is_blank(*at_)) ++at_;
    return !is_line_end(*at_);
  }

  char peek() const { return *at_; }
  void skip_line();
  bool consume(char c) {
    if (*at_ != c) return false;
    ++at_;
    return true;
  }

  /// Up to the next blank, which it moves to.
  std::string_view word();

  /// Reads the next word as a number, up to a blank or `stop`. The error calls it `what`.
  template <class T>
  T number(std::string_view what, char stop = ' ') {
    T value{};
    if (!find_word()) fail_at_word(what, {});
    const char* const first = at_ + static_cast<int>(*at_ == '+' && at_[1] != '-');
    const auto [last, fault] = fast_float::from_chars(first, end_, value);
    if (fault != std::errc() || !(is_blank(*last) || is_line_end(*last) || *last == stop)) {
      reread(what, stop, value);
    } else {
      at_ = last;
    }
    return value;
  }

  /// Where in the file the place is.
  int64_t offset() const { return offset_ + (at_ - text_.data()); }

  /// Raises an error that names the file and this line.
  [[noreturn]] void fail(std::string_view cause, std::string help = {},
                         ErrorKind kind = ErrorKind::File) const;

 private:
  [[noreturn]] void fail_at_word(std::string_view what, std::string_view word) const;

  // The rarer spellings: 1.5D3, 1e999, and whole numbers with a point.
  void reread(std::string_view what, char stop, double& value);
  void reread(std::string_view what, char stop, int64_t& value);
  void reread(std::string_view what, char stop, uint64_t& value);

  const LineFile& file_;
  std::string text_;  ///< It ends with a line feed.
  int64_t offset_ = 0;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

/// About as much text as is worth a task.
inline constexpr int64_t kLinesBytes = int64_t{1} << 20;

}  // namespace tempe::io
