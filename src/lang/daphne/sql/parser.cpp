#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "lang/daphne/sql/query.h"
#include "lang/diagnostic.h"
#include "lang/program.h"

namespace tempe::lang::daphne::sql {
namespace {

using namespace std::string_view_literals;

constexpr std::array kKeywords = {
    "select"sv, "distinct"sv, "from"sv,  "as"sv,    "inner"sv, "cross"sv, "join"sv,    "on"sv,    "where"sv,
    "group"sv,  "having"sv,   "order"sv, "by"sv,    "asc"sv,   "desc"sv,  "limit"sv,   "and"sv,   "or"sv,
    "not"sv,    "between"sv,  "left"sv,  "right"sv, "full"sv,  "outer"sv, "natural"sv, "union"sv, "using"sv};

struct Operator {
  std::string_view token;
  std::string_view function;
  int precedence;
};

constexpr int kComparison = 3;
constexpr auto kOperators = std::to_array<Operator>({
    {"or", "or", 1},
    {"and", "and", 2},
    {"=", "==", 3},
    {"<>", "!=", 3},
    {"!=", "!=", 3},
    {"<", "<", 3},
    {"<=", "<=", 3},
    {">", ">", 3},
    {">=", ">=", 3},
    {"between", "between", 3},
    {"+", "+", 4},
    {"-", "-", 4},
    {"*", "*", 5},
    {"/", "quotient", 5},
});

bool is_word(char c) { return is_in_name(c) || static_cast<unsigned char>(c) >= 0x80; }

/// Where the token that starts at `at` ends; `npos` for a string with no end.
size_t token_end(std::string_view text, size_t at) {
  const char first = text[at];
  const auto skip = [&](auto test) {
    while (at < text.size() && test(text[at])) ++at;
  };
  if (is_digit(first) || (first == '.' && at + 1 < text.size() && is_digit(text[at + 1]))) {
    skip([&](char c) { return is_word(c) || c == '.' || ((c == '-' || c == '+') && text[at - 1] == 'e'); });
    return at;
  }
  skip(is_word);
  if (is_word(first)) return at;
  if (first == '"' || first == '\'') {
    for (++at; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
      if (text[at] == first) return at + 1;
    }
    return std::string_view::npos;
  }
  const std::string_view pair = text.substr(at, 2);
  return at + (pair == "<>" || pair == "!=" || pair == "<=" || pair == ">=" ? 2 : 1);
}

std::string unquoted(std::string_view token) {
  constexpr std::string_view kEscapes = "bfnrt";
  std::string text;
  for (size_t i = 1; i + 1 < token.size(); ++i) {
    const size_t escape = token[i] == '\\' ? kEscapes.find(token[++i]) : std::string_view::npos;
    text += escape == std::string_view::npos ? token[i] : "\b\f\n\r\t"[escape];
  }
  return text;
}

class Parser {
 public:
  explicit Parser(const std::shared_ptr<const tempe::Source>& source) : source_(source) {
    constexpr std::string_view kBlanks = " \t\r\n";
    const std::string_view text = source->text;
    size_t end = 0;
    for (size_t at = 0; (at = text.find_first_not_of(kBlanks, end)) != std::string_view::npos;) {
      end = token_end(text, at);
      tokens_.push_back(text.substr(at, end - at));
      if (end == std::string_view::npos) {
        fail_at(location(tokens_.size() - 1, tokens_.size() - 1), ErrorKind::Syntax,
                "this string has no closing quote");
      }
    }
    tokens_.push_back(text.substr(end, 0));
  }

  Query query() {
    Query result;
    require("select");
    result.distinct = take("distinct");
    do {
      result.selected.push_back(item());
      if (take("as")) result.selected.back().label = name("a label");
    } while (take(","));
    require("from");
    sources(result);
    if (take("where")) result.conditions.push_back(term());
    if (take("group")) {
      require("by");
      do {
        result.keys.push_back(term());
      } while (take(","));
    }
    if (take("having")) result.having = term();
    if (take("order")) order(result);
    if (take("limit")) result.limit = count();
    take(";");
    if (!peek().empty()) expected("the end of the query");
    return result;
  }

 private:
  std::string_view peek() const { return tokens_[at_]; }
  bool is(std::string_view word) const { return equals_in_any_case(peek(), word); }

  bool take(std::string_view word) {
    if (!is(word)) return false;
    ++at_;
    return true;
  }

  void require(std::string_view word) {
    if (!take(word)) expected(fmt::format("`{}`", word));
  }

  Location location(size_t first, size_t last) const {
    const auto begin = static_cast<uint32_t>(tokens_[first].data() - source_->text.data());
    return {source_, begin, begin,
            static_cast<uint32_t>(tokens_[last].data() + tokens_[last].size() - source_->text.data())};
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail_at(location(at_, at_), ErrorKind::Syntax, "expected {}, but found {}", what,
            peek().empty() ? "the end of the query" : fmt::format("`{:.40}`", peek()));
  }

  bool is_word_next() const { return !peek().empty() && is_word(peek()[0]) && !is_digit(peek()[0]); }
  bool is_name_next() const {
    return is_word_next() &&
           std::ranges::none_of(kKeywords, [&](std::string_view keyword) { return is(keyword); });
  }

  std::string name(std::string_view what) {
    if (!is_name_next()) expected(what);
    return std::string(tokens_[at_++]);
  }

  void sources(Query& query) {
    for (bool needs_condition = false;;) {
      const size_t first = at_;
      const std::string view = name("the name of a view");
      query.sources.push_back(
          {view, take("as") || is_name_next() ? name("an alias") : view, location(first, first)});
      if (needs_condition) {
        require("on");
        query.conditions.push_back(term());
      }
      needs_condition = take("inner") || is("join");
      if (needs_condition || take("cross")) {
        require("join");
      } else if (!take(",")) {
        return;
      }
    }
  }

  void order(Query& query) {
    require("by");
    do {
      query.order.push_back(item());
      query.order.back().descending = !take("asc") && take("desc");
    } while (take(","));
  }

  int64_t count() {
    int64_t value = 0;
    if (!take_number(value) || value < 0) expected("a number of rows");
    return value;
  }

  template <class T>
  bool take_number(T& value) {
    const auto [end, error] = std::from_chars(peek().begin(), peek().end(), value);
    if (error != std::errc() || end != peek().end()) return false;
    ++at_;
    return true;
  }

  Item item() {
    const size_t first = at_;
    Item result{term()};
    for (size_t i = first; i < at_; ++i) result.label += tokens_[i];
    return result;
  }

  Term term() {
    term_begin_ = at_;
    return binary(1);
  }

  Term binary(int lowest) {
    const size_t first = at_;
    Term result = primary();
    while (true) {
      const auto* op =
          std::ranges::find_if(kOperators, [&](const Operator& known) { return is(known.token); });
      if (op == kOperators.end() || op->precedence < lowest) return result;
      ++at_;
      Term applied{.kind = Term::Kind::Operator, .name = std::string(op->function)};
      applied.operands.push_back(std::move(result));
      applied.operands.push_back(binary(op->precedence + 1));
      if (op->function == "between") {
        require("and");
        applied.operands.push_back(binary(kComparison + 1));
      }
      applied.location = location(first, at_ - 1);
      result = std::move(applied);
    }
  }

  Term primary() {
    const size_t first = at_;
    if (at_ - term_begin_ > kMaxTermTokens || ++depth_ > kMaxNesting) {
      fail_at(location(at_, at_), ErrorKind::Limit,
              "an expression of SQL may have {} words and be nested {} deep", kMaxTermTokens, kMaxNesting);
    }
    Term result;
    if (take("(")) {
      result = binary(1);
      require(")");
    } else if (take("not")) {
      result = {.kind = Term::Kind::Operator, .name = "not", .operands = {binary(kComparison)}};
    } else if (take("-")) {
      result = {.kind = Term::Kind::Operator, .name = "negative", .operands = {primary()}};
    } else {
      result = is_name_next() || is("*") ? column_or_call() : Term{.value = literal()};
    }
    result.location = location(first, at_ - 1);
    --depth_;
    return result;
  }

  Cell literal() {
    if (peek().starts_with('"') || peek().starts_with('\'')) return unquoted(tokens_[at_++]);
    if (int64_t value = 0; take_number(value)) return value;
    if (uint64_t value = 0; take_number(value)) return value;
    if (double value = 0; take_number(value)) return value;
    expected("an expression");
  }

  Term column_or_call() {
    Term result{.kind = Term::Kind::Column, .name = std::string(tokens_[at_++])};
    if (result.is_star()) return result;
    if (take(".")) {
      if (!is_word_next() && !is("*")) expected("the name of a column");
      result.view = std::exchange(result.name, tokens_[at_++]);
    } else if (take("(")) {
      result.kind = Term::Kind::Aggregate;
      result.name = lower_case(result.name);
      result.operands.push_back(binary(1));
      require(")");
    }
    return result;
  }

  std::shared_ptr<const tempe::Source> source_;
  std::vector<std::string_view> tokens_;  ///< Parts of the source. The last is empty.
  size_t at_ = 0;
  size_t term_begin_ = 0;
  int depth_ = 0;
};

}  // namespace

Query parse_query(const std::shared_ptr<const tempe::Source>& text) { return Parser(text).query(); }

}  // namespace tempe::lang::daphne::sql
