// Expressions as SQL, and their types as the query engine sees them.

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>

#include "array/frame/functions.h"
#include "array/frame/step.h"
#include "base/error.h"
#include "base/recent.h"
#include "base/stack.h"
#include "base/text.h"
#include "data/ordered_scan.h"

namespace tempe {
namespace {

constexpr std::string_view kTests =
    "== != < <= > >= and or not is_in is_missing contains starts_with ends_with matches";
/// These take booleans as 0 and 1, which SQL does not.
constexpr std::string_view kArithmetic = "+ - * / // % ** quotient negative mean std var";

std::string literal_sql(const Cell& value) {
  return std::visit(
      []<class T>(const T& x) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>)
          return "NULL";
        else if constexpr (std::is_same_v<T, std::string>)
          return catalog::sql_string(x);
        else if constexpr (std::is_same_v<T, double>)
          return fmt::format("'{}'::DOUBLE", x);
        else
          return fmt::format("({})", x);
      },
      value);
}

std::string cast_sql(const Expression& value, ColumnType type, const Schema& schema, std::string_view table) {
  std::string text = to_sql(value, schema, table);
  // The engine's casts to integers would round.
  if (type.kind == ColumnKind::Number && is_integer(type.element)) {
    const ColumnType from = types_of({&value, 1}, schema, value.aggregates())[0];
    if (is_float(from.element)) text = fmt::format("trunc({})", text);
    if (from.kind == ColumnKind::String) text = fmt::format(R"(regexp_replace({}, '\.[0-9]*$', ''))", text);
  }
  return fmt::format("CAST({} AS {})", text, catalog::sql_type(type));
}

bool is_column(const Expression& value) { return value.kind() == Expression::Kind::Column; }

/// As far as that shows without asking the engine.
std::optional<bool> is_boolean(const Expression& value, const Schema& schema) {
  if (value.kind() == Expression::Kind::Column)
    return schema[find_column(schema, value.name())].type == ColumnType::number(DType::Bool);
  if (value.kind() == Expression::Kind::Literal)
    return value.value().index() == 0 ? std::nullopt
                                      : std::optional(std::holds_alternative<bool>(value.value()));
  if (is_one_of(value.name(), kTests)) return true;
  return is_one_of(value.name(), kArithmetic) ? std::optional(false) : std::nullopt;
}

/// A table with no rows, and with the columns that these names stand for.
std::string stand_in_for(const std::vector<std::string>& names, const Schema& schema) {
  std::set<int> read;
  for (const std::string& name : names) read.insert(find_column(schema, name));
  const std::vector<int> columns(read.begin(), read.end());
  return catalog::sql_stand_in(fields_at(schema, columns),
                               [&](size_t i) { return fmt::format("c{}", columns[i]); });
}

/// `types_of` would write the formula's text again, at each level of a deep one.
ColumnType type_of_text(const std::string& text, const Expression& formula, const Schema& schema) {
  return catalog::query_engine()
      .describe({fmt::format("SELECT {} FROM ({}){}", text, stand_in_for(formula.columns(), schema),
                             formula.aggregates() ? " GROUP BY ALL" : "")})[0]
      .type;
}

/// The engine would round "1.4" to the integer beside it.
void check_no_rounded_text(const std::vector<Expression>& arguments, std::span<const std::string> texts,
                           const Schema& schema, std::string_view table) {
  const auto fraction = std::ranges::find_if(arguments, [](const Expression& argument) {
    const auto* const text = std::get_if<std::string>(&argument.value());
    return text != nullptr && text->find_first_not_of("0123456789+-._eE ") == std::string::npos &&
           (text->find('.') != std::string::npos || lower_case(*text).find("e-") != std::string::npos);
  });
  if (fraction == arguments.end()) return;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Expression& argument = arguments[i];
    // A formula is met without a table's name first, when its type is found.
    if (argument.kind() == Expression::Kind::Literal || !table.empty()) continue;
    const ColumnType type = is_column(argument) ? schema[find_column(schema, argument.name())].type
                                                : type_of_text(texts[i], argument, schema);
    if (type.kind != ColumnKind::Number || !is_integer(type.element)) continue;
    fail(ErrorKind::Type, "{} holds integers, and {:?} is text",
         is_column(argument) ? fmt::format("the column {:?}", argument.name()) : "a formula",
         std::get<std::string>(fraction->value()));
  }
}

/// The columns of a SELECT that reads no table. A step asks when it is recorded and again when it runs, and
/// the engine takes as long to answer as to run a small query.
Schema columns_of(const std::string& select) {
  constexpr size_t kLongestKept = 1 << 13;
  static auto* const known = new SharedRecent<Schema>(256);
  const auto ask = [&] { return std::make_shared<const Schema>(catalog::query_engine().describe({select})); };
  return *(select.size() <= kLongestKept ? known->find(select, ask) : ask());
}

}  // namespace

std::string to_sql(const Expression& expression, const Schema& schema, std::string_view table) {
  if (expression.kind() == Expression::Kind::Column)
    return fmt::format("{}c{}", table, find_column(schema, expression.name()));
  if (expression.kind() == Expression::Kind::Literal) return literal_sql(expression.value());
  const std::vector<Expression>& arguments = expression.arguments();
  if (expression.name() == "cast")
    return cast_sql(arguments[0], parse_column_type(std::get<std::string>(arguments[1].value())), schema,
                    table);

  if (expression.name() == "as_finite_number" && types_of(arguments, schema)[0].kind != ColumnKind::Number)
    return "NULL::DOUBLE";

  // The engine would round integers as floats.
  if (is_one_of(expression.name(), "floor ceil round") &&
      is_integer(types_of({arguments.data(), 1}, schema, expression.aggregates())[0].element)) {
    const std::string whole = to_sql(arguments[0], schema, table);
    return arguments.size() == 1 ? whole
                                 : fmt::format("round({}, {})", whole, to_sql(arguments[1], schema, table));
  }

  const ColumnFunction& function = find_column_function(expression.name());
  std::vector<std::string> texts;
  for (const Expression& argument : arguments) {
    std::string& text = texts.emplace_back(with_ample_stack([&] { return to_sql(argument, schema, table); }));
    if (is_one_of(function.name, kArithmetic) && is_boolean(argument, schema) == true) text += "::BIGINT";
    if (is_one_of(function.name, "and or not") && is_boolean(argument, schema) == false)
      throw Error(ErrorKind::Type, "and, or and not take conditions, and no numbers or text",
                  "put each comparison in parentheses");
  }
  if (is_one_of(function.name, kTests) || is_one_of(function.name, kArithmetic) ||
      is_one_of(function.name, "coalesce minimum maximum where"))
    check_no_rounded_text(arguments, texts, schema, table);
  if (function.name == "coalesce" && arguments[0].kind() == Expression::Kind::Column) {
    const ColumnType own = schema[find_column(schema, arguments[0].name())].type;
    if (is_integer(own.element) && std::holds_alternative<double>(arguments[1].value()))
      texts[0] = widened_sql(texts[0], own, ColumnType::number(DType::F64));
  }
  if (is_one_of(function.name, "== !=") && std::ranges::all_of(arguments, is_column)) {
    // The engine would round the integers, and so match keys that differ.
    for (const int i : {0, 1}) {
      const ColumnType own = schema[find_column(schema, arguments[i].name())].type;
      const ColumnType other = schema[find_column(schema, arguments[1 - i].name())].type;
      if (own.kind == ColumnKind::Number && is_integer(own.element) && is_float(other.element))
        texts[i] = widened_sql(texts[i], own, ColumnType::number(DType::F64));
    }
  }
  if (function.arguments == kAnyCount) {
    const size_t first = function.sql.find("{0}") + 3;
    const std::string_view between =
        function.name == "is_in" ? ", " : function.sql.substr(first, function.sql.find("{1}") - first);
    texts[1] = fmt::to_string(fmt::join(texts.begin() + 1, texts.end(), between));
  }
  texts.resize(3);
  return fmt::format(fmt::runtime(function.sql), texts[0], texts[1], texts[2]);
}

std::string widened_sql(const std::string& value, ColumnType from, ColumnType to) {
  std::string cast = fmt::format("CAST({} AS {})", value, catalog::sql_type(to));
  if (from.kind != ColumnKind::Number || !is_integer(from.element) || !is_float(to.element)) return cast;
  return fmt::format(
      "(CASE WHEN {1}::HUGEINT <> {0} THEN error({0} || ' would lose digits among floats; cast the columns "
      "to "
      "one type first') ELSE {1} END)",
      value, cast);
}

void check_condition(const Expression& condition, const Schema& schema) {
  if (condition.aggregates()) fail(ErrorKind::Value, "the condition of a join cannot hold an aggregate");
  const ColumnType type = types_of({&condition, 1}, schema)[0];
  if (type != ColumnType::number(DType::Bool))
    fail(ErrorKind::Type, "a condition must be true or false, and this one gives {}", name_of(type));
}

std::string unused_name(const Schema& schema, std::string name) {
  while (std::ranges::find(schema, name, &Field::name) != schema.end()) name += '_';
  return name;
}

Expression without_aggregates(const Expression& value, const Schema& taken,
                              std::vector<NamedExpression>& found) {
  if (!value.aggregates()) return value;
  if (std::ranges::none_of(value.arguments(), &Expression::aggregates)) {
    found.push_back({unused_name(taken, fmt::format("aggregate {}", found.size())), value});
    return Expression::column(found.back().name);
  }
  std::vector<Expression> arguments;
  for (const Expression& argument : value.arguments())
    arguments.push_back(without_aggregates(argument, taken, found));
  return Expression::call(value.name(), std::move(arguments));
}

std::vector<ColumnType> types_of(std::span<const Expression> expressions, const Schema& schema,
                                 bool grouped) {
  std::vector<ColumnType> types(expressions.size());
  std::vector<size_t> places;
  std::vector<std::string> items;
  for (size_t i = 0; i < expressions.size(); ++i) {
    const Expression& expression = expressions[i];
    if (expression.kind() == Expression::Kind::Column) {
      types[i] = schema[find_column(schema, expression.name())].type;
    } else if (std::holds_alternative<int64_t>(expression.value())) {
      types[i] = ColumnType::number(DType::I64);
    } else {
      places.push_back(i);
      items.push_back(to_sql(expression, schema));
    }
  }
  if (items.empty()) return types;

  std::vector<std::string> read;
  for (const size_t place : places) std::ranges::move(expressions[place].columns(), std::back_inserter(read));
  const std::string table = stand_in_for(read, schema);
  try {
    const Schema fields = columns_of(
        fmt::format("SELECT {} FROM ({}){}", fmt::join(items, ", "), table, grouped ? " GROUP BY ALL" : ""));
    for (size_t i = 0; i < places.size(); ++i) types[places[i]] = fields[i].type;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Type) throw;
    if (places.size() > 1) {
      for (const size_t place : places) types_of(expressions.subspan(place, 1), schema, grouped);
    }
    std::vector<std::string> described;
    for (const std::string& name : expressions[places[0]].columns()) {
      const std::string text =
          fmt::format("{:?} is {}", name, name_of(schema[find_column(schema, name)].type));
      if (std::ranges::find(described, text) == described.end()) described.push_back(text);
    }
    const std::string_view message = error.what();
    fail(ErrorKind::Type, "{}{}{}",
         message.substr(0, std::min(message.find(". You might"), message.find('\n'))),
         described.empty() ? "" : ", where ", fmt::join(described, " and "));
  }
  return types;
}

}  // namespace tempe
