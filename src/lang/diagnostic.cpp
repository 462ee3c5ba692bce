#include "lang/diagnostic.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.h"

namespace tempe::lang {
namespace {

constexpr size_t kContext = 100;  // Bytes of a long line that are shown on each side of the caret.

/// The line around the caret, and under it the marks of the span.
std::string excerpt(const Location& location, size_t line_begin) {
  const std::string& text = location.source->text;
  const size_t caret = location.caret;
  const size_t line_end = std::min(text.find_first_of("\r\n", caret), text.size());
  size_t begin = std::max(line_begin, caret - std::min(caret, kContext));
  size_t end = std::min(line_end, caret + kContext);
  while (begin < caret && !starts_character(text[begin])) ++begin;
  while (end > caret && end < line_end && !starts_character(text[end])) --end;

  std::string shown = begin > line_begin ? "..." : "";
  std::string marks(shown.size(), ' ');
  for (size_t i = begin; i < end; ++i) {
    // A control character could move the cursor, and a tab would part the marks from their text.
    shown += std::iscntrl(static_cast<unsigned char>(text[i])) != 0 ? ' ' : text[i];
    if (i == caret) {
      marks += '^';
    } else if (starts_character(text[i]) && i < std::max(location.end, location.caret)) {
      marks += i >= location.begin ? '~' : ' ';
    }
  }
  if (caret == end) marks += '^';
  if (end < line_end) shown += "...";
  const std::string number = std::to_string(line_of(location));
  return fmt::format("  {} | {}\n  {:{}} | {}\n", number, shown, "", number.size(), marks);
}

}  // namespace

int64_t line_of(const Location& location) {
  return 1 + std::ranges::count(std::string_view(location.source->text).substr(0, location.caret), '\n');
}

std::string format_error(const Error& error) {
  const Location& location = error.location;
  std::string result = fmt::format("error: {}\n", error.what());
  if (location.source) {
    const std::string_view before = std::string_view(location.source->text).substr(0, location.caret);
    const size_t line_begin = before.rfind('\n') + 1;
    const int64_t column = 1 + std::ranges::count_if(before.substr(line_begin), starts_character);
    result = fmt::format("{}:{}:{}: {}{}", location.source->name, line_of(location), column, result,
                         excerpt(location, line_begin));
  }
  if (!error.help.empty()) result += fmt::format("help: {}\n", error.help);
  return result;
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t kLongestName = 64;
  if (name.size() > kLongestName) return {};
  const std::string* best = nullptr;
  size_t least = (name.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongestName) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < least) {
      best = &candidate;
      least = distance;
    }
  }
  return best != nullptr ? fmt::format("did you mean `{}`?", *best) : "";
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tempe::lang
