#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

// Letters and digits are those of ASCII. Unlike <cctype>, nothing here depends on the host process's locale.
namespace tempe {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// Whether a name in a program may hold it.
constexpr bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// False for the bytes that continue a character of UTF-8.
constexpr bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::string lower_case(std::string_view text);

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

/// Whether it is among the `words`, which spaces separate.
bool is_one_of(std::string_view word, std::string_view words);

/// Insertions, deletions, replacements and swaps of neighbours, in any case.
size_t edit_distance(std::string_view a, std::string_view b);

/// Nothing unless the whole text is a number that fits, as `std::from_chars` reads it.
template <class T>
std::optional<T> parse_all(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace tempe
