#pragma once

#include <algorithm>
#include <string_view>

// ASCII tests that, unlike <cctype>, do not depend on the locale of the host process.
namespace tempe::io {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

constexpr bool equals_in_any_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

constexpr bool contains(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

/// Removes `prefix` from `text` if it is there.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace tempe::io
