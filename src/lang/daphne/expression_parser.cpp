#include "lang/daphne/expression_parser.h"

#include <fmt/ranges.h>

#include <array>
#include <ranges>

namespace tempe::lang::daphne {
namespace {

struct Operator {
  std::string_view symbol;
  int precedence;
};

constexpr auto kOperators = std::to_array<Operator>({
    {"||", 1},
    {"|", 1},
    {"&&", 2},
    {"&", 2},
    {"==", 3},
    {"!=", 3},
    {"<", 3},
    {"<=", 3},
    {">", 3},
    {">=", 3},
    {"+", 4},
    {"-", 4},
    {"*", 5},
    {"/", 5},
    {"%", 6},
    {"^", 7},
    {"@", 8},
});

/// 0 for a token that is no binary operator.
int precedence(const Token& token) {
  const auto* found =
      std::ranges::find_if(kOperators, [&](const Operator& op) { return token.is(op.symbol); });
  return found != kOperators.end() ? found->precedence : 0;
}

/// A braced list would copy the trees.
template <class... Exprs>
std::vector<Expr> list(Exprs... expressions) {
  std::vector<Expr> result;
  (result.push_back(std::move(expressions)), ...);
  return result;
}

}  // namespace

Expr ExpressionParser::expression() {
  return tokens_.nested([&] {
    const Token& first = tokens_.peek();
    Expr result = binary(1);
    while (tokens_.peek().is("?")) {
      const Token& mark = tokens_.next();
      std::vector<Expr> operands = list(std::move(result), expression());
      tokens_.require(":");
      operands.push_back(binary(1));
      result = make_call("?:", std::move(operands), tokens_.span(first, mark));
    }
    return result;
  });
}

Expr ExpressionParser::binary(int lowest) {
  const Token& first = tokens_.peek();
  Expr result = unary();
  while (precedence(tokens_.peek()) >= lowest) {
    const Token& op = tokens_.next();
    std::string hint = kernel_hint();
    std::vector<Expr> operands = list(std::move(result), binary(precedence(op) + 1));
    result = make_call(std::string(op.text), std::move(operands), tokens_.span(first, op));
    result.hint = std::move(hint);
  }
  return result;
}

Expr ExpressionParser::unary() {
  std::vector<const Token*> minuses;
  while (tokens_.peek().is("-") || tokens_.peek().is("+")) {
    if (const Token& sign = tokens_.next(); sign.is("-")) minuses.push_back(&sign);
  }
  Expr result = indexed();
  for (const Token* minus : std::views::reverse(minuses)) {
    result = make_call("unary -", list(std::move(result)), tokens_.span(*minus));
  }
  return result;
}

Expr ExpressionParser::indexed() {
  const Token& first = tokens_.peek();
  Expr result = primary();
  while (tokens_.peek().is("[")) {
    const Token& bracket = tokens_.peek();
    std::vector<Expr> operands = list(std::move(result));
    // In `X[[1, 2], ]` the inner bracket opens a literal, and closes early.
    const bool is_filter = tokens_.closer(1) != 0 && tokens_.closer(1) + 1 == tokens_.closer(0);
    if (is_filter) {
      tokens_.require("[");
      tokens_.require("[");
      operands.push_back(optional_index());
      tokens_.require(",");
      operands.push_back(optional_index());
      tokens_.require("]");
      tokens_.require("]");
    } else {
      indices(operands);
    }
    result = make_call(is_filter ? "[[]]" : "[]", std::move(operands), tokens_.span(first, bracket));
  }
  return result;
}

void ExpressionParser::indices(std::vector<Expr>& operands) {
  const Token& bracket = tokens_.next();
  const size_t before = operands.size();
  do {
    const size_t position = operands.size();
    operands.resize(position + 3);
    if (!tokens_.peek().is(":")) operands[position] = optional_index();
    if (tokens_.take(":")) {
      std::swap(operands[position], operands[position + 1]);
      operands[position + 2] = optional_index();
    }
  } while (tokens_.take(","));
  tokens_.require("]");
  if (operands.size() == before + 3) {
    throw Error(ErrorKind::Syntax, "an index needs a comma between rows and columns",
                "X[i, ] is a row, and X[, j] a column", tokens_.span(bracket));
  }
}

Expr ExpressionParser::optional_index() {
  const Token& next = tokens_.peek();
  return next.is(",") || next.is("]") || next.is(")") ? Expr() : expression();
}

Expr ExpressionParser::primary() {
  const Token& first = tokens_.peek();
  if (first.kind == Token::Kind::Literal) {
    return {.location = tokens_.location(tokens_.next()), .constant = first.literal};
  }
  if (first.kind == Token::Kind::Name) return name_or_call();
  if (first.is("$")) return script_argument();
  if (first.is("as")) return cast();
  if (first.is("[")) return matrix_literal();
  if (first.is("{")) return frame_literal();
  if (!tokens_.take("(")) tokens_.expected("an expression");
  Expr result = expression();
  tokens_.require(")");
  return result;
}

Expr ExpressionParser::script_argument() {
  const Token& first = tokens_.next();
  const std::string name(tokens_.require_name("the name of a script argument").text);
  const Location location = tokens_.span(first);
  const std::optional<Value> value = arguments_.use(name);
  if (tokens_.take("??")) {
    Expr fallback = tokens_.nested([&] { return unary(); });
    if (!value) return fallback;
  }
  if (!value) {
    throw Error(ErrorKind::Name, fmt::format("the script argument `{}` was not given", name),
                fmt::format("add {0}=VALUE to the command, or give it a default: ${0} ?? VALUE", name),
                location);
  }
  return {.location = location, .constant = *value};
}

std::string ExpressionParser::name(std::string_view what) {
  std::string result(tokens_.require_name(what).text);
  while (tokens_.take(".")) (result += '.') += tokens_.require_name("a name after `.`").text;
  return result;
}

Expr ExpressionParser::name_or_call() {
  const Token& first = tokens_.peek();
  std::string named = name("a name");
  std::string hint = kernel_hint();
  if (!tokens_.take("(")) {
    if (!hint.empty()) tokens_.require("(");
    return {.kind = Expr::Kind::Variable, .location = tokens_.span(first), .name = std::move(named)};
  }
  std::vector<Expr> operands;
  std::vector<std::string> keywords;
  while (!tokens_.peek().is(")")) {
    if (tokens_.peek().kind == Token::Kind::Name && tokens_.peek(1).is("=")) {
      keywords.emplace_back(tokens_.next().text);
      tokens_.next();
    } else if (!keywords.empty()) {
      tokens_.expected("`name=`, since an earlier argument has one");
    }
    operands.push_back(expression());
    if (!tokens_.take(",")) break;
  }
  tokens_.require(")");
  Expr call = make_call(std::move(named), std::move(operands), tokens_.span(first));
  call.keywords = std::move(keywords);
  call.hint = std::move(hint);
  return call;
}

std::string ExpressionParser::kernel_hint() {
  return tokens_.take("::") ? std::string(tokens_.require_name("the name of a kernel").text) : "";
}

TypeName ExpressionParser::type() {
  const auto word = [&](std::span<const std::string> allowed) {
    const Token& token = tokens_.require_name("a type");
    if (std::ranges::count(allowed, token.text) == 0) {
      throw Error(ErrorKind::Syntax, fmt::format("unknown type `{:.40}`", token.text),
                  fmt::format("the types are {}", fmt::join(allowed, ", ")), tokens_.location(token));
    }
    return std::string(token.text);
  };
  std::vector<std::string> words = value_type_names();
  const std::vector<std::string> data = data_type_names();
  words.insert(words.end(), data.begin(), data.end());
  const std::string first = word(words);
  if (std::ranges::count(data, first) == 0) return {.value = first};
  if (!tokens_.take("<")) return {.data = first};
  const TypeName result{first, word(value_type_names())};
  tokens_.require(">");
  return result;
}

Expr ExpressionParser::cast() {
  const Token& first = tokens_.next();
  tokens_.require(".");
  const TypeName target = type();
  if (target.data == "list") fail_at(tokens_.span(first), ErrorKind::Syntax, "nothing can be cast to a list");
  tokens_.require("(");
  std::vector<Expr> operands = list(expression());
  tokens_.require(")");
  return make_call("as." + target.text(), std::move(operands), tokens_.span(first));
}

Expr ExpressionParser::matrix_literal() {
  const Token& first = tokens_.next();
  if (tokens_.take("]")) {
    throw Error(ErrorKind::Syntax, "a matrix literal cannot be empty", "fill(0.0, 0, 1) is an empty column",
                tokens_.span(first));
  }
  std::vector<Expr> operands(2);
  do {
    operands.push_back(expression());
  } while (tokens_.take(","));
  tokens_.require("]");
  if (tokens_.take("(")) {
    operands[0] = optional_index();
    tokens_.require(",");
    operands[1] = optional_index();
    tokens_.require(")");
  }
  return make_call("[...]", std::move(operands), tokens_.span(first));
}

Expr ExpressionParser::frame_literal() {
  const Token& first = tokens_.next();
  if (const size_t closer = tokens_.closer(0); closer != 0 && !tokens_.peek(closer + 1).is(":")) {
    return frame_by_rows(first);
  }
  std::vector<Expr> operands;
  for (bool more = !tokens_.peek().is("}"); more; more = tokens_.take(",")) {
    operands.push_back(expression());
    tokens_.require(":");
    operands.push_back(expression());
  }
  tokens_.require("}");
  return make_call("{:}", std::move(operands), tokens_.span(first));
}

Expr ExpressionParser::frame_by_rows(const Token& first) {
  std::vector<std::vector<Expr>> columns;  // Each starts with its label.
  size_t rows = 0;
  do {
    const Token& bracket = tokens_.peek();
    tokens_.require("[");
    std::vector<Expr> row;
    for (bool more = !tokens_.peek().is("]"); more; more = tokens_.take(",")) row.push_back(expression());
    tokens_.require("]");
    if (rows++ == 0) columns.resize(row.size());
    if (row.size() != columns.size()) {
      fail_at(tokens_.span(bracket), ErrorKind::Shape, "this row has {}, but the frame has {}",
              count_of(std::ssize(row), "value"), count_of(std::ssize(columns), "label"));
    }
    for (size_t j = 0; j < row.size(); ++j) columns[j].push_back(std::move(row[j]));
  } while (tokens_.take(","));
  tokens_.require("}");

  const Location location = tokens_.span(first);
  if (rows == 1 && !columns.empty())
    fail_at(location, ErrorKind::Syntax, "this frame has labels, but no rows");
  std::vector<Expr> operands;
  for (std::vector<Expr>& column : columns) {
    operands.push_back(std::exchange(column[0], Expr()));
    column.emplace(column.begin());  // A matrix literal starts with its two extents.
    operands.push_back(make_call("[...]", std::move(column), location));
  }
  return make_call("{:}", std::move(operands), location);
}

}  // namespace tempe::lang::daphne
