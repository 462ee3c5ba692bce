#include "syntax.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "tempe/base/error.h"
#include "tempe/base/text.h"

namespace tempe::sql {

Tree parse(Session& session, const std::string& text) {
  if (text.find('\0') != std::string::npos) fail(ErrorKind::Syntax, "the query holds a zero byte");
  Tree parsed =
      Tree::parse(session.string_of(fmt::format("SELECT json_serialize_sql({})", catalog::sql_string(text))),
                  nullptr, false);
  // DuckDB writes such a number as Infinity, which is not JSON.
  if (parsed.is_discarded())
    throw Error(ErrorKind::Value, "a number in the query is too large for float64",
                "an infinity is 'inf'::DOUBLE");
  if (parsed["error"] == true && parsed["error_type"] == "parser") {
    session.describe("\n" + text, 1);
    fail(ErrorKind::Syntax, "{}", text_at(parsed, "error_message"));
  }
  if (parsed["error"] == true || parsed["statements"].size() != 1) {
    throw Error(ErrorKind::Syntax, "a query must be one SELECT",
                "it cannot change a database or write a file, and a PIVOT must list its values with IN");
  }
  return std::move(parsed["statements"][0]["node"]);
}

std::vector<Tree> parse_expressions(Session& session, const std::vector<std::string>& texts) {
  if (texts.empty()) return {};
  return parse(session, fmt::format("SELECT {}", fmt::join(texts, ", ")))["select_list"];
}

std::string to_text(Session& session, const Tree& node) {
  Tree whole;
  whole["error"] = false;
  whole["statements"][0]["node"] = node;
  return session.string_of(
      fmt::format("SELECT json_deserialize_sql({}::JSON)", catalog::sql_string(whole.dump())));
}

void walk(Tree& tree, const std::function<bool(Tree&)>& visit) {
  if (!tree.is_structured() || (tree.is_object() && !visit(tree))) return;
  for (Tree& child : tree) walk(child, visit);
}

std::string_view text_at(const Tree& node, const char* member) {
  const auto found = node.find(member);
  return found != node.end() && found->is_string() ? std::string_view(found->get_ref<const std::string&>())
                                                   : "";
}

void replace(Tree& expression, Tree by) {
  by["alias"] = expression["alias"];
  expression = std::move(by);
}

std::string folded(std::string_view name) { return lower_case(name); }

}  // namespace tempe::sql
