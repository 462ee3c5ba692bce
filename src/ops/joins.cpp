#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "array/frame/step.h"
#include "base/error.h"
#include "data/ordered_scan.h"
#include "ops/in_memory/steps.h"
#include "ops/operand.h"
#include "ops/relational.h"

namespace tempe::ops {
namespace {

bool keeps_right(JoinKind kind) { return kind != JoinKind::Semi && kind != JoinKind::Anti; }

class JoinStep : public Step {
 public:
  JoinStep(const Frame& left, const Frame& right, Expression condition, JoinKind kind)
      : Step({left, right}), condition_(std::move(condition)), kind_(kind) {}

  Schema schema() const override {
    const Schema fields = both();
    check_condition(condition_, fields);
    return keeps_right(kind_) ? fields : input().schema();
  }

  bool is_costly() const override { return true; }

  Select select(Planner& planner) const override {
    constexpr std::array kNames = {"INNER", "LEFT", "FULL", "SEMI", "ANTI"};
    const Select left = planner.select(inputs()[0]);
    const Select right = planner.select(inputs()[1]);
    const Schema fields = both();
    const size_t left_count = input().names().size();

    Select joined{"", Select::Flow::Shuffled, left.keys};
    std::vector<std::string> renamed;
    for (size_t i = left_count; i < fields.size(); ++i)
      renamed.push_back(fmt::format("c{} AS c{}", i - left_count, i));
    for (Select::Key key : right.keys) {
      const std::string name =
          fmt::format("o{}", left.keys.size() + renamed.size() + left_count - fields.size());
      renamed.push_back(fmt::format("{} AS {}", std::exchange(key.column, name), name));
      if (keeps_right(kind_)) joined.keys.push_back(key);
    }
    joined.text = fmt::format("SELECT * FROM ({}) {} JOIN (SELECT {} FROM ({})) ON {}", left.text,
                              kNames[static_cast<size_t>(kind_)], fmt::join(renamed, ", "), right.text,
                              to_sql(condition_, fields));
    return joined;
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    return in_memory::joined(inputs()[0], inputs()[1], condition_, kind_, query);
  }

 private:
  Schema both() const {
    Schema fields = inputs()[0].schema();
    std::ranges::move(inputs()[1].schema(), std::back_inserter(fields));
    return fields;
  }

  Expression condition_;
  JoinKind kind_;
};

ColumnType common_type(const Field& field, ColumnType other) {
  const ColumnType type = field.type;
  if (type == other) return type;
  if (type.kind == other.kind) return {type.kind, promote(type.element, other.element)};
  const auto is_local_time = [](ColumnType t) {
    return t.kind == ColumnKind::Date || t.kind == ColumnKind::Timestamp ||
           t.kind == ColumnKind::TimestampNanos;
  };
  if (is_local_time(type) && is_local_time(other)) return type.kind > other.kind ? type : other;
  throw Error(ErrorKind::Type,
              fmt::format("the column {:?} is {} in one frame and {} in another", field.name, name_of(type),
                          name_of(other)),
              "cast one of them");
}

Schema stacked_schema(std::span<const Frame> frames) {
  Schema fields = frames[0].schema();
  for (const Frame& frame : frames.subspan(1)) {
    const Schema other = frame.schema();
    if (other.size() != fields.size())
      fail(ErrorKind::Shape, "cannot stack frames with {} and {} columns", fields.size(), other.size());
    for (Field& field : fields) field.type = common_type(field, other[find_column(other, field.name)].type);
  }
  return fields;
}

class StackStep : public Step {
 public:
  /// Each input's number goes in the top bits of `o0`.
  static constexpr size_t kMostInputs = 32;

  explicit StackStep(std::span<const Frame> frames) : Step({frames.begin(), frames.end()}) {}

  Schema schema() const override { return stacked_schema(inputs()); }

  Select select(Planner& planner) const override {
    std::vector<std::string> parts;
    for (const Frame& frame : inputs()) {
      Select from = planner.numbered(frame);
      if (from.uses_top_bits) from = planner.scan(frame.computed());
      const Schema own = frame.schema();
      std::string items;
      for (int i = 0; const Field& field : schema()) {
        const int column = find_column(own, field.name);
        items += fmt::format("{} AS c{}, ",
                             widened_sql(fmt::format("t.c{}", column), own[column].type, field.type), i++);
      }
      parts.push_back(
          fmt::format("SELECT {}t.o0 + {} AS o0 FROM ({}) t", items, parts.size() << 56, from.text));
    }
    return {.text = fmt::to_string(fmt::join(parts, " UNION ALL ")), .uses_top_bits = true};
  }
};

/// Of computed frames with the same fields.
Frame copy_rows(std::span<const Frame> frames, const Schema& schema) {
  TableBuilder builder(schema);
  for (const Frame& frame : frames) {
    const std::shared_ptr<const TableSource> source = frame.computed();
    const std::unique_ptr<TableScan> scan = source->scan(all_columns(schema));
    while (std::optional<Batch> batch = scan->next()) builder.add({batch->rows, std::move(batch->columns)});
  }
  return stored_frame(frames[0].names(), builder.finish());
}

}  // namespace

Frame join(const Frame& left, const Frame& right, const std::optional<Expression>& condition, JoinKind kind) {
  const std::vector<std::string> taken = left.names();
  for (const std::string& name : right.names()) {
    if (std::ranges::find(taken, name) != taken.end())
      throw Error(ErrorKind::Value, fmt::format("both frames have a column {:?}", name),
                  "rename one of them");
  }
  return record(std::make_shared<JoinStep>(left, right, condition.value_or(Expression::literal(true)), kind));
}

Frame join(const Frame& left, const Frame& right, const JoinKeys& keys, JoinKind kind) {
  if (keys.left.size() != keys.right.size())
    fail(ErrorKind::Value, "a join has {} keys on the left and {} on the right", keys.left.size(),
         keys.right.size());
  const Schema left_fields = left.schema();
  const Schema right_fields = right.schema();
  Schema taken = left_fields;
  taken.insert(taken.end(), right_fields.begin(), right_fields.end());

  std::vector<NamedExpression> shown;
  shown.reserve(left_fields.size());
  for (const Field& field : left_fields) shown.push_back({field.name, Expression::column(field.name)});
  std::vector<std::string> names;
  for (const Field& field : right_fields) {
    const bool clashes = std::ranges::find(left_fields, field.name, &Field::name) != left_fields.end();
    const std::string& name =
        names.emplace_back(clashes ? unused_name(taken, field.name + keys.suffix) : field.name);
    taken.push_back({name});
    if (keeps_right(kind) && std::ranges::find(keys.right, field.name) == keys.right.end())
      shown.push_back({name, Expression::column(name)});
  }

  std::vector<Expression> tests;
  for (size_t i = 0; i < keys.left.size(); ++i) {
    const int l = find_column(left_fields, keys.left[i]);
    const int r = find_column(right_fields, keys.right[i]);
    if (left_fields[l].type.has_offsets() != right_fields[r].type.has_offsets()) {
      throw Error(ErrorKind::Type,
                  fmt::format("cannot join {:?}, which is {}, to {:?}, which is {}", keys.left[i],
                              name_of(left_fields[l].type), keys.right[i], name_of(right_fields[r].type)),
                  "cast one of them");
    }
    const std::vector pair = {Expression::column(keys.left[i]), Expression::column(names[r])};
    tests.push_back(Expression::call("==", pair));
    if (kind == JoinKind::Full) shown[l].value = Expression::call("coalesce", pair);
  }
  const auto condition = tests.empty() ? std::nullopt : std::optional(Expression::call("and", tests));
  return select(join(left, rename(right, names), condition, kind), shown);
}

Frame concat_rows(std::span<const Frame> frames) {
  if (frames.empty()) fail(ErrorKind::Value, "there are no frames to stack");
  if (frames.size() == 1) return frames[0];
  const Schema schema = stacked_schema(frames);
  if (std::ranges::all_of(
          frames, [&](const Frame& frame) { return !pending_step(frame) && frame.schema() == schema; }))
    return copy_rows(frames, schema);
  if (frames.size() <= StackStep::kMostInputs) return record(std::make_shared<StackStep>(frames));
  std::vector<Frame> groups;
  for (size_t first = 0; first < frames.size(); first += StackStep::kMostInputs)
    groups
        .emplace_back(
            concat_rows(frames.subspan(first, std::min(StackStep::kMostInputs, frames.size() - first))))
        .compute();
  return concat_rows(groups);
}

Frame concat_columns(std::span<const Frame> frames) {
  std::vector<std::string> names;
  StoredTable all;
  for (const Frame& frame : frames) {
    StoredTable table = stored_columns(frame, all_columns(frame.schema()));
    if (names.empty()) all.rows = table.rows;
    std::ranges::move(frame.names(), std::back_inserter(names));
    std::ranges::move(table.columns, std::back_inserter(all.columns));
  }
  return stored_frame(std::move(names), std::move(all));
}

}  // namespace tempe::ops
