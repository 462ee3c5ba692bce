#include "throughput/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "io/utf8.h"

namespace tempe::throughput {

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::string_view character = text.substr(0, std::max(std::countl_one(first), 1));
    const bool is_valid = io::is_utf8(character);
    // XML has no place for U+FFFE and U+FFFF.
    const bool is_control =
        first < ' ' || first == 0x7F || character == "\xEF\xBF\xBE" || character == "\xEF\xBF\xBF";
    result += is_valid ? (is_control ? " " : character) : "?";
    text.remove_prefix(is_valid ? character.size() : 1);
  }
  return result;
}

size_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string shortened(std::string_view text, size_t most) {
  std::string result = printable(text.substr(0, 4 * (most + 1)));
  if (count_characters(result) <= most) return result;
  size_t characters = 0;
  result.erase(
      std::ranges::find_if(result, [&](char c) { return starts_character(c) && ++characters > most - 3; }),
      result.end());
  return result + "...";
}

std::string to_markup(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      result += c;
    } else {
      result += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return result;
}

std::string to_json(std::string_view text) {
  std::string result = "\"";
  while (true) {
    const size_t plain =
        std::ranges::find_if(text, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }) -
        text.begin();
    result += printable(text.substr(0, plain));
    if (plain == text.size()) return result + '"';
    result += text[plain] < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(text[plain]))
                                : std::string{'\\', text[plain]};
    text.remove_prefix(plain + 1);
  }
}

std::string to_json(double number) { return std::isfinite(number) ? fmt::to_string(number) : "null"; }

std::string json_list(const std::vector<std::string>& items) {
  return items.empty() ? "[]" : fmt::format("[\n    {}\n  ]", fmt::join(items, ",\n    "));
}

std::string format_amount(double amount, std::string_view unit) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1000;
  const bool is_bare = prefix == 0 && unit.empty();
  return fmt::format("{:.3g}{}{}{}", amount, is_bare ? "" : " ", kPrefixes[prefix], unit);
}

std::string format_percent(double share) {
  return share > 0 && share < 0.00995 ? fmt::format("{:.1f}%", 100 * share)
                                      : fmt::format("{:.0f}%", 100 * share);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  constexpr size_t kWidest = 80;  // A longer cell pushes its own row aside, and no other.
  std::vector<size_t> widths(alignment.size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size() && row.size() > 1; ++i)
      widths[i] = std::max(widths[i], std::min(count_characters(row[i]), kWidest));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(row.size() > 1 ? widths[i] - std::min(count_characters(row[i]), kWidest) : 0,
                                ' ');
      line += (alignment[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace tempe::throughput
