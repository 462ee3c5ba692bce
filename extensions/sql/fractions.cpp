#include "fractions.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "tempe/base/error.h"

namespace tempe::sql {
namespace {

/// How many decimal places a number needs. 0 for other text.
int64_t places_of(std::string_view text) {
  if (text.find_first_not_of("0123456789+-._eE \t") != std::string_view::npos) return 0;
  const size_t exponent = std::min(text.find_first_of("eE"), text.size());
  const std::string_view digits = text.substr(0, text.substr(0, exponent).find_last_not_of(" \t") + 1);
  const size_t last = digits.find_last_of("123456789");
  if (last == std::string_view::npos) return 0;
  const size_t point = std::min(digits.find('.'), digits.size());
  const int64_t places = static_cast<int64_t>(last) - static_cast<int64_t>(point) + (last < point ? 1 : 0);
  const std::string power(text.substr(std::min(exponent + 1, text.size())));
  constexpr int64_t kBeyondAnyType = 1000;
  return places -
         std::clamp<int64_t>(std::strtoll(power.c_str(), nullptr, 10), -kBeyondAnyType, kBeyondAnyType);
}

/// Empty unless the node is a quoted constant, in a syntax tree or in a plan.
std::string_view quoted_text(const Tree& node) {
  if (text_at(node, "type") != "VALUE_CONSTANT" || node["value"]["type"]["id"] != "VARCHAR") return {};
  return text_at(node["value"], "value");
}

}  // namespace

void check_quoted_fractions(Session& session, Tree& tree, const std::string& text) {
  std::map<std::string, int64_t, std::less<>> fractions;
  walk(tree, [&](Tree& node) {
    // A cast asks for the rounding.
    if (text_at(node, "class") == "CAST" && !quoted_text(node["child"]).empty()) return false;
    if (const int64_t places = places_of(quoted_text(node)); places > 0)
      fractions.emplace(quoted_text(node), places);
    return true;
  });
  if (fractions.empty()) return;

  // DuckDB writes Infinity and NaN, which are not JSON.
  Tree plan = Tree::parse(session.string_of(fmt::format(
      R"sql(SELECT regexp_replace(json_serialize_plan({}, optimize := false), '(\w":)(-?Infinity|NaN)', '\10', 'g'))sql",
      catalog::sql_string(text))));
  walk(plan, [&](Tree& node) {
    if (text_at(node, "expression_class") != "BOUND_CAST") return true;
    const auto found = fractions.find(quoted_text(node["child"]));
    if (found == fractions.end()) return true;
    Tree& type = node["return_type"];
    const std::string_view name = text_at(type, "id");
    const bool rounds = name == "DECIMAL" ? type["type_info"].value("scale", 0) < found->second
                                          : name.ends_with("INT") || name.ends_with("INTEGER");
    if (!rounds) return true;
    throw Error(
        ErrorKind::Type,
        fmt::format("the text '{}' meets a value of type {}, and would be rounded", found->first, name),
        "write it without quotes, or pass it as a number");
  });
}

}  // namespace tempe::sql
