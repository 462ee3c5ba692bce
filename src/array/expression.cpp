#include "array/expression.h"

#include <algorithm>

#include "array/frame/functions.h"
#include "base/error.h"

namespace tempe {
namespace {

constexpr int kMostDepth = 200;
/// In the SQL, where a function may repeat its arguments.
constexpr int64_t kMostTerms = 1'000'000;

int64_t uses_of(const ColumnFunction& function, size_t argument) {
  const std::string place =
      fmt::format("{{{}}}", function.arguments == kAnyCount ? std::min<size_t>(argument, 1) : argument);
  int64_t uses = 0;
  for (size_t at = 0; (at = function.sql.find(place, at)) != std::string_view::npos; ++at) ++uses;
  return uses;
}

void add_columns(const Expression& expression, std::vector<std::string>& names) {
  if (expression.kind() == Expression::Kind::Column) names.push_back(expression.name());
  for (const Expression& argument : expression.arguments()) add_columns(argument, names);
}

}  // namespace

struct Expression::Parts {
  Kind kind;
  std::string name;
  Cell value;
  std::vector<Expression> arguments;
  bool aggregates = false;
  int depth = 1;
  int64_t terms = 1;
};

Expression Expression::column(std::string name) {
  return Expression(std::make_shared<Parts>(Kind::Column, std::move(name)));
}

Expression Expression::literal(Cell value) {
  return Expression(std::make_shared<Parts>(Kind::Literal, "", std::move(value)));
}

Expression Expression::call(std::string function, std::vector<Expression> arguments) {
  const ColumnFunction& row = find_column_function(function);
  if (row.arguments == kAnyCount && arguments.size() == 1)
    return function == "is_in" ? literal(false) : arguments[0];
  if (row.arguments == kAnyCount ? arguments.empty() : row.arguments != std::ssize(arguments))
    fail(ErrorKind::Type, "{} cannot take {} arguments", function, arguments.size());

  auto parts =
      std::make_shared<Parts>(Kind::Call, std::move(function), Cell(), std::move(arguments), row.aggregates);
  for (size_t i = 0; i < parts->arguments.size(); ++i) {
    const Parts& argument = *parts->arguments[i].parts_;
    if (row.aggregates && argument.aggregates)
      fail(ErrorKind::Value, "{} cannot take another aggregate", row.name);
    parts->aggregates |= argument.aggregates;
    parts->depth = std::max(parts->depth, argument.depth + 1);
    parts->terms += argument.terms * uses_of(row, i);
  }
  if (parts->depth > kMostDepth || parts->terms > kMostTerms) {
    throw Error(ErrorKind::Limit,
                fmt::format("a formula of columns may be {} deep and have {} terms", kMostDepth, kMostTerms),
                "make a part of it a column of its own");
  }
  return Expression(std::move(parts));
}

Expression Expression::cast(ColumnType type) const { return call("cast", {*this, literal(name_of(type))}); }

Expression::Kind Expression::kind() const { return parts_->kind; }

const std::string& Expression::name() const { return parts_->name; }

const Cell& Expression::value() const { return parts_->value; }

const std::vector<Expression>& Expression::arguments() const { return parts_->arguments; }

bool Expression::aggregates() const { return parts_->aggregates; }

std::vector<std::string> Expression::columns() const {
  std::vector<std::string> names;
  add_columns(*this, names);
  return names;
}

}  // namespace tempe
