#include <fmt/ranges.h>

#include <algorithm>

#include "array/frame/step.h"
#include "base/error.h"
#include "data/partial_groups.h"
#include "ops/in_memory/steps.h"
#include "ops/relational.h"

namespace tempe::ops {
namespace {

using Kind = Partial::Kind;

Expression call(std::string function, const Expression& argument) {
  return Expression::call(std::move(function), {argument});
}

bool is_aggregate_call(const Expression& value) {
  return value.aggregates() && std::ranges::none_of(value.arguments(), &Expression::aggregates);
}

void check_aggregate(const Expression& value) {
  if (is_aggregate_call(value)) return;
  if (value.kind() == Expression::Kind::Column) {
    throw Error(ErrorKind::Value, fmt::format("a group has many values of {:?}", value.name()),
                "take their sum, mean, min or another aggregate");
  }
  for (const Expression& argument : value.arguments()) check_aggregate(argument);
}

/// The same value from the columns of `partial_groups`, which are added to the grouping; or nothing.
std::optional<Expression> from_partials(const Expression& value, const Schema& schema, Grouping& grouping) {
  if (!value.aggregates()) return value;
  if (!is_aggregate_call(value)) {
    std::vector<Expression> arguments;
    for (const Expression& argument : value.arguments()) {
      const std::optional<Expression> rewritten = from_partials(argument, schema, grouping);
      if (!rewritten) return std::nullopt;
      arguments.push_back(*rewritten);
    }
    return Expression::call(value.name(), std::move(arguments));
  }

  const std::string& function = value.name();
  if (function != "rows" && value.arguments()[0].kind() != Expression::Kind::Column) return std::nullopt;
  const int column = function == "rows" ? 0 : find_column(schema, value.arguments()[0].name());
  const auto partial = [&](Kind kind) { return Expression::column(add_partial(grouping, kind, column)); };
  if (function == "rows") return call("sum", partial(Kind::Rows));
  if (function == "count") return call("sum", partial(Kind::Count));
  if (function == "sum") return call("sum", partial(Kind::Sum));
  if (function == "min") return call("min", partial(Kind::Min));
  if (function == "max") return call("max", partial(Kind::Max));
  if (function != "mean") return std::nullopt;
  const Expression count = call("sum", partial(Kind::Count));
  return Expression::call(
      "where", {Expression::call(">", {count, Expression::literal(int64_t{0})}),
                Expression::call("/", {call("sum", partial(Kind::Sum)), count}), Expression::literal({})});
}

class GroupStep : public Step {
 public:
  GroupStep(const Frame& frame, std::span<const NamedExpression> keys,
            std::span<const NamedExpression> aggregates)
      : Step({frame}), key_count_(keys.size()) {
    for (const auto& columns : {keys, aggregates}) {
      for (const NamedExpression& column : columns) {
        names_.push_back(column.name);
        values_.push_back(column.value);
      }
    }
  }

  Schema schema() const override {
    const std::vector<ColumnType> types = types_of(values_, input().schema(), true);
    Schema fields;
    fields.reserve(types.size());
    for (size_t i = 0; i < types.size(); ++i) fields.push_back({names_[i], types[i]});
    return fields;
  }

  bool runs_once() const override { return true; }

  Select select(Planner& planner) const override {
    std::vector<Expression> values = values_;
    const std::shared_ptr<const TableSource> partly = group_partly(values);
    const Select from = partly ? planner.scan(partly) : planner.select(input());
    const Schema read = partly ? partly->schema() : input().schema();

    Select grouped{"", Select::Flow::Shuffled, {}};
    std::vector<std::string> items;
    std::vector<size_t> positions;
    for (size_t i = 0; const Field& field : schema()) {
      // Both zeros are one key, whose sign must not depend on which thread comes first.
      const bool has_zeros =
          i < key_count_ && field.type.kind == ColumnKind::Number && is_float(field.type.element);
      items.push_back(fmt::format("CAST({} AS {}){} AS c{}", to_sql(values[i], read, "t."),
                                  catalog::sql_type(field.type), has_zeros ? " + 0" : "", i));
      if (i < key_count_) {
        grouped.keys.push_back({fmt::format("c{}", i), field.type});
        positions.push_back(i + 1);
      }
      ++i;
    }
    grouped.text = fmt::format("SELECT {} FROM ({}) t GROUP BY {}{}", fmt::join(items, ", "), from.text,
                               fmt::join(positions, ", "), positions.empty() ? "()" : "");
    return grouped;
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    return in_memory::grouped(input(), values_, key_count_, schema(), query);
  }

 private:
  /// If the reader can do most of the work, its result. The values are then changed to read that.
  std::shared_ptr<const TableSource> group_partly(std::vector<Expression>& values) const {
    if (key_count_ != 1 || values[0].kind() != Expression::Kind::Column) return nullptr;
    const std::shared_ptr<const TableSource> source = direct_source(input());
    if (!source) return nullptr;
    const Schema fields = source->schema();
    Grouping grouping{find_column(fields, values[0].name())};
    std::vector<Expression> rewritten;
    for (const Expression& value : values) {
      const std::optional<Expression> one = from_partials(value, fields, grouping);
      if (!one) return nullptr;
      rewritten.push_back(*one);
    }
    if (!can_group_partly(fields, grouping)) return nullptr;
    values = std::move(rewritten);
    return partial_groups(source, std::move(grouping));
  }

  size_t key_count_;
  std::vector<std::string> names_;
  std::vector<Expression> values_;
};

/// One row, with those of `describe` for one column after another.
Batch statistics_of(const Frame& frame) {
  std::vector<NamedExpression> wanted;
  for (const std::string& name : frame.names()) {
    const Expression column = Expression::column(name);
    // These formulas suit every type, since a guessed one may yet widen.
    const Expression number = call("as_finite_number", column);
    for (const Expression& value :
         {call("count", column), Expression::call("-", {Expression::call("rows", {}), call("count", column)}),
          call("count_distinct", column), call("min", column).cast(ColumnType::string()),
          call("max", column).cast(ColumnType::string()), call("mean", number), call("std", number)})
      wanted.push_back({std::to_string(wanted.size()), value});
  }
  return aggregate(frame, {}, wanted).collect();
}

}  // namespace

Frame aggregate(const Frame& frame, std::span<const NamedExpression> keys,
                std::span<const NamedExpression> aggregates) {
  if (keys.empty() && aggregates.empty()) fail(ErrorKind::Value, "there are no keys and no aggregates");
  for (const NamedExpression& key : keys) {
    if (key.value.aggregates()) fail(ErrorKind::Value, "the key {:?} cannot be an aggregate", key.name);
  }
  for (const NamedExpression& column : aggregates) check_aggregate(column.value);
  if (const auto step = pending_step(frame); step && step->only_reorders())
    return aggregate(step->inputs()[0], keys, aggregates);
  return record(std::make_shared<GroupStep>(frame, keys, aggregates));
}

Frame describe(const Frame& frame) {
  const std::vector<std::string> statistics = {"count", "missing", "distinct", "min", "max", "mean", "std"};
  const std::vector<ColumnType> statistic_types = {
      ColumnType::number(DType::I64), ColumnType::number(DType::I64), ColumnType::number(DType::I64),
      ColumnType::string(),           ColumnType::string(),           ColumnType::number(DType::F64),
      ColumnType::number(DType::F64)};
  // Each column's count of distinct values takes megabytes, so a wide frame is read once and then taken in
  // parts.
  constexpr size_t kMostColumns = 24;
  const std::vector<std::string> all = frame.names();
  if (all.size() > kMostColumns) frame.compute();
  std::vector<Column> found;
  for (size_t first = 0; first < all.size(); first += kMostColumns) {
    const auto some = std::span(all).subspan(first, std::min(kMostColumns, all.size() - first));
    std::ranges::move(statistics_of(select(frame, some)).columns, std::back_inserter(found));
  }

  std::vector<std::string> types;
  for (const Field& field : frame.schema()) types.push_back(name_of(field.type));
  std::vector<std::string> names = {"column", "type"};
  std::vector<Column> columns = {Column::of_strings(frame.names()), Column::of_strings(types)};
  for (size_t s = 0; s < statistics.size(); ++s) {
    std::vector<Column> cells;
    for (size_t i = s; i < found.size(); i += statistics.size()) cells.push_back(found[i]);
    names.push_back(statistics[s]);
    columns.push_back(concatenate(statistic_types[s], cells));
  }
  return {std::move(names), std::move(columns)};
}

}  // namespace tempe::ops
