#include "ops/relational.h"

#include <algorithm>
#include <numeric>

#include "array/frame/step.h"
#include "base/error.h"
#include "data/ordered_scan.h"
#include "ops/in_memory/steps.h"

namespace tempe::ops {
namespace {

std::vector<Expression> values_of(std::span<const NamedExpression> columns) {
  std::vector<Expression> values;
  values.reserve(columns.size());
  for (const NamedExpression& column : columns) values.push_back(column.value);
  return values;
}

std::vector<in_memory::Formula> formulas_of(std::span<const Expression> values, const Schema& schema,
                                            MemoryQuery& query) {
  const std::vector<ColumnType> types = types_of(values, schema);
  std::vector<in_memory::Formula> formulas;
  formulas.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) formulas.emplace_back(values[i], schema, types[i], query);
  return formulas;
}

/// Some columns of a source, which may repeat.
class PickedSource : public TableSource {
 public:
  PickedSource(std::shared_ptr<const TableSource> source, std::vector<int> picks,
               std::vector<std::string> names)
      : source_(std::move(source)), picks_(std::move(picks)), names_(std::move(names)) {}

  Schema schema() const override {
    Schema fields = fields_at(source_->schema(), picks_);
    for (size_t i = 0; i < fields.size(); ++i) fields[i].name = names_[i];
    return fields;
  }

  int64_t estimated_rows() const override { return source_->estimated_rows(); }

  std::unique_ptr<TableScan> scan(std::span<const int> columns) const override {
    auto scan = std::make_unique<Scan>();
    std::vector<int> read;
    for (const int column : columns) {
      scan->places.push_back(std::ranges::find(read, picks_[column]) - read.begin());
      if (scan->places.back() == read.size()) read.push_back(picks_[column]);
    }
    scan->inner = source_->scan(read);
    return scan;
  }

 private:
  struct Scan : TableScan {
    std::optional<Batch> next() override {
      std::optional<Batch> batch = inner->next();
      if (!batch) return batch;
      Batch picked{batch->rows, {}, batch->index};
      for (const size_t place : places) picked.columns.push_back(batch->columns[place]);
      return picked;
    }

    std::unique_ptr<TableScan> inner;
    std::vector<size_t> places;
  };

  std::shared_ptr<const TableSource> source_;
  std::vector<int> picks_;
  std::vector<std::string> names_;
};

class SelectStep : public Step {
 public:
  SelectStep(const Frame& frame, std::span<const NamedExpression> columns)
      : Step({frame}), values_(values_of(columns)) {
    for (const NamedExpression& column : columns) names_.push_back(column.name);
  }

  Schema schema() const override {
    const std::vector<ColumnType> types = types_of(values_, input().schema());
    Schema fields;
    fields.reserve(types.size());
    for (size_t i = 0; i < types.size(); ++i) fields.push_back({names_[i], types[i]});
    return fields;
  }

  Select select(Planner& planner) const override {
    Select from = planner.select(input());
    const Schema fields = input().schema();
    const std::vector<ColumnType> types = types_of(values_, fields);
    std::string items;
    for (size_t i = 0; i < values_.size(); ++i)
      items += fmt::format("CAST({} AS {}) AS c{}, ", to_sql(values_[i], fields, "t."),
                           catalog::sql_type(types[i]), i);
    from.text = fmt::format("SELECT {}{} FROM ({}) t", items, key_list(from), from.text);
    return from;
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    const auto from = query.rows_of(input());
    return from ? in_memory::selected(from, formulas_of(values_, input().schema(), query), query) : nullptr;
  }

  bool is_row_wise() const override { return true; }

  std::optional<std::vector<int>> picks() const override {
    const Schema fields = input().schema();
    std::vector<int> positions;
    for (const Expression& value : values_) {
      if (value.kind() != Expression::Kind::Column) return std::nullopt;
      positions.push_back(find_column(fields, value.name()));
    }
    return positions;
  }

  std::shared_ptr<const TableSource> source() const override {
    const std::optional<std::vector<int>> positions = picks();
    const std::shared_ptr<const TableSource> from = positions ? direct_source(input()) : nullptr;
    return from ? std::make_shared<PickedSource>(from, *positions, names_) : nullptr;
  }

 private:
  std::vector<Expression> values_;
  std::vector<std::string> names_;
};

class FilterStep : public Step {
 public:
  FilterStep(const Frame& frame, Expression condition) : Step({frame}), condition_(std::move(condition)) {}

  Schema schema() const override {
    Schema fields = input().schema();
    check_condition(condition_, fields);
    return fields;
  }

  Select select(Planner& planner) const override {
    Select from = planner.select(input());
    from.text = fmt::format("SELECT * FROM ({}) WHERE {}", from.text, to_sql(condition_, input().schema()));
    return from;
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    std::vector conditions = {condition_};
    Frame below = input();
    while (const auto filter = std::dynamic_pointer_cast<const FilterStep>(pending_step(below))) {
      conditions.push_back(filter->condition_);
      below = filter->input();
    }
    const auto from = query.rows_of(below);
    return from ? in_memory::filtered(from, std::move(conditions), below.schema(), query) : nullptr;
  }

  bool is_row_wise() const override { return true; }

 private:
  Expression condition_;
};

class SortStep : public Step {
 public:
  SortStep(const Frame& frame, std::vector<Expression> values, std::vector<bool> descending)
      : Step({frame}), values_(std::move(values)), descending_(std::move(descending)) {}

  Schema schema() const override {
    Schema fields = input().schema();
    types_of(values_, fields);
    return fields;
  }

  bool is_costly() const override { return true; }

  /// It only puts its keys before the input's.
  Select select(Planner& planner) const override {
    const Select from = planner.select(input());
    const Schema fields = input().schema();
    const std::vector<ColumnType> types = types_of(values_, fields);
    Select sorted{"", Select::Flow::Shuffled, {}};
    std::string items;
    for (size_t i = 0; i < values_.size(); ++i) {
      sorted.keys.push_back({fmt::format("o{}", from.keys.size() + i), types[i], descending_[i]});
      items += fmt::format(", CAST({} AS {}) AS {}", to_sql(values_[i], fields), catalog::sql_type(types[i]),
                           sorted.keys.back().column);
    }
    sorted.keys.insert(sorted.keys.end(), from.keys.begin(), from.keys.end());
    sorted.text = fmt::format("SELECT *{} FROM ({})", items, from.text);
    return sorted;
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    const auto from = query.rows_of(input());
    return from ? in_memory::sorted(from, formulas_of(values_, input().schema(), query), descending_, query)
                : nullptr;
  }

  bool only_reorders() const override { return true; }

  /// Fewer rows are quicker to sort.
  Frame after_filter(const Expression& condition) const {
    return record(std::make_shared<SortStep>(filter(input(), condition), values_, descending_));
  }

 private:
  std::vector<Expression> values_;
  std::vector<bool> descending_;
};

class LimitStep : public Step {
 public:
  LimitStep(const Frame& frame, int64_t count, int64_t first) : Step({frame}), count_(count), first_(first) {}

  Schema schema() const override { return input().schema(); }
  bool runs_once() const override { return true; }

  Select select(Planner& planner) const override {
    const Select from = planner.select(input());
    std::string order;
    for (const Select::Key& key : from.keys)
      order += fmt::format("{} {}{}", order.empty() ? " ORDER BY" : ",", key.column,
                           key.descending ? " DESC" : "");
    if (from.follows_scan()) {
      order.clear();
      for (catalog::ScannedTable& table : planner.statement.tables) table.in_order = true;
    }
    return {fmt::format("SELECT * FROM ({}){} LIMIT {} OFFSET {}", from.text, order, count_, first_),
            Select::Flow::Sorted};
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    constexpr int64_t kQuickRows = 1 << 16;
    const auto from = query.rows_of(input());
    std::shared_ptr<const Step> below = pending_step(input());
    while (below && below->is_row_wise()) below = pending_step(below->inputs()[0]);
    // The engine stops a filter once it has enough rows.
    return from && (below || query.most_rows <= kQuickRows) ? in_memory::limited(from, count_, first_)
                                                            : nullptr;
  }

  StoredTable run(const Schema& schema, std::span<const int> columns) const override {
    const std::shared_ptr<const TableSource> from = direct_source(input());
    if (!from) return Step::run(schema, columns);
    if (!pending_step(input())) {
      StoredTable table = stored_columns(input(), columns);
      const int64_t first = std::min(first_, table.rows);
      table.rows = std::min(count_, table.rows - first);
      if (std::ranges::all_of(table.columns, &StoredColumn::in_memory)) {
        for (StoredColumn& column : table.columns)
          column = StoredColumn(without_idle_mask(column.read(first, table.rows)));
        return table;
      }
    }
    TableBuilder builder(fields_at(schema, columns));
    OrderedScan scan(*from, columns);
    int64_t skipped = first_;
    int64_t wanted = count_;
    for (std::vector<Batch> batches; wanted > 0 && !(batches = scan.next()).empty();) {
      for (const Batch& batch : batches) {
        const int64_t begin = std::min(skipped, batch.rows);
        const int64_t count = std::min(wanted, batch.rows - begin);
        Batch part = batch.slice(begin, count);
        std::ranges::transform(part.columns, part.columns.begin(), without_idle_mask);
        builder.add(std::move(part));
        skipped -= begin;
        wanted -= count;
      }
    }
    return builder.finish();
  }

 private:
  int64_t count_;
  int64_t first_;
};

class DistinctStep : public Step {
 public:
  DistinctStep(const Frame& frame, std::vector<int> keys) : Step({frame}), keys_(std::move(keys)) {}

  Schema schema() const override { return input().schema(); }
  bool is_costly() const override { return true; }

  Select select(Planner& planner) const override {
    const Select from = planner.numbered(input());
    std::string items;
    const Schema fields = schema();
    for (const int i : all_columns(fields)) {
      // Equal floats may still differ, in the sign of a zero.
      const bool is_same = std::ranges::find(keys_, i) != keys_.end() && !is_float(fields[i].type.element);
      items += is_same ? fmt::format("c{}, ", i) : fmt::format("{} AS c{}, ", first_of(i, fields[i].type), i);
    }
    std::string groups;
    for (const int key : keys_) groups += fmt::format("{} t.c{}", groups.empty() ? "" : ",", key);
    return {fmt::format("SELECT {}min(t.o0) AS o0 FROM ({}) t GROUP BY{}", items, from.text, groups),
            Select::Flow::Shuffled};
  }

  std::shared_ptr<Rows> rows(MemoryQuery& query) const override {
    const auto from = query.rows_of(input());
    return from ? in_memory::distinct(from, keys_, query) : nullptr;
  }

 private:
  /// DuckDB would hold a FLOAT as a sort key, in which a zero has no sign.
  static std::string first_of(int column, ColumnType type) {
    if (type == ColumnType::number(DType::F32))
      return fmt::format("arg_min_null(t.c{}::DOUBLE, t.o0)::FLOAT", column);
    return fmt::format("arg_min_null(t.c{}, t.o0)", column);
  }

  std::vector<int> keys_;
};

/// The frame with a column for each aggregate in the expressions, which are changed to read those.
Frame with_aggregates(const Frame& frame, std::span<NamedExpression> columns) {
  const Schema taken = frame.schema();
  std::vector<NamedExpression> found;
  for (NamedExpression& column : columns) column.value = without_aggregates(column.value, taken, found);
  return found.empty() ? frame : join(frame, aggregate(frame, {}, found), std::nullopt);
}

std::vector<NamedExpression> plain_columns(std::span<const std::string> names) {
  std::vector<NamedExpression> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({name, Expression::column(name)});
  return columns;
}

}  // namespace

Frame select(const Frame& frame, std::span<const std::string> names) {
  return select(frame, plain_columns(names));
}

Frame select(const Frame& frame, std::span<const NamedExpression> columns) {
  std::vector<NamedExpression> simple(columns.begin(), columns.end());
  const Frame from = with_aggregates(frame, simple);
  const auto step = std::make_shared<SelectStep>(from, simple);
  const Frame selected = record(step);
  // Then it holds only the columns that it shows.
  if (!pending_step(from) && step->picks()) selected.compute();
  return selected;
}

Frame with_columns(const Frame& frame, std::span<const NamedExpression> columns) {
  std::vector<NamedExpression> all = plain_columns(frame.names());
  const auto old_count = std::ssize(all);
  for (const NamedExpression& column : columns) {
    const auto old =
        std::ranges::find(all.begin(), all.begin() + old_count, column.name, &NamedExpression::name);
    if (old == all.begin() + old_count)
      all.push_back(column);
    else
      *old = column;
  }
  return select(frame, all);
}

Frame rename(const Frame& frame, std::span<const std::string> names) {
  std::vector<NamedExpression> columns = plain_columns(frame.names());
  if (names.size() != columns.size())
    fail(ErrorKind::Shape, "there are {} names for {} columns", names.size(), columns.size());
  for (size_t i = 0; i < names.size(); ++i) columns[i].name = names[i];
  return select(frame, columns);
}

Frame filter(const Frame& frame, const Expression& condition) {
  if (condition.aggregates()) {
    NamedExpression simple{"", condition};
    const Frame wider = with_aggregates(frame, {&simple, 1});
    return select(filter(wider, simple.value), frame.names());
  }
  const std::shared_ptr<const Step> step = pending_step(frame);
  if (const auto* sorting = dynamic_cast<const SortStep*>(step.get()))
    return sorting->after_filter(condition);
  const std::shared_ptr<const Step> narrowed = step ? step->narrowed(condition) : nullptr;
  return record(std::make_shared<FilterStep>(narrowed ? record(narrowed) : frame, condition));
}

Frame drop_missing(const Frame& frame, std::span<const std::string> names) {
  std::vector<Expression> tests;
  tests.reserve(names.size());
  for (const std::string& name : names)
    tests.push_back(Expression::call("not", {Expression::call("is_missing", {Expression::column(name)})}));
  return tests.empty() ? frame : filter(frame, Expression::call("and", std::move(tests)));
}

Frame limit(const Frame& frame, int64_t count, int64_t first) {
  if (count < 0 || first < 0) fail(ErrorKind::Value, "a number of rows cannot be {}", std::min(count, first));
  constexpr int64_t kMostRows = int64_t{1} << 60;
  const Frame limited =
      record(std::make_shared<LimitStep>(frame, std::min(count, kMostRows), std::min(first, kMostRows)));
  if (!pending_step(frame)) limited.compute();
  return limited;
}

Frame sort(const Frame& frame, std::span<const SortKey> keys) {
  if (std::ranges::any_of(keys, &Expression::aggregates, &SortKey::value))
    fail(ErrorKind::Value, "rows cannot be sorted by an aggregate");
  std::vector<Expression> values;
  std::vector<bool> descending;
  for (const SortKey& key : keys) {
    values.push_back(key.value);
    descending.push_back(key.descending);
  }
  return keys.empty() ? frame
                      : record(std::make_shared<SortStep>(frame, std::move(values), std::move(descending)));
}

Frame distinct(const Frame& frame, std::span<const std::string> names) {
  const Schema schema = frame.schema();
  std::vector<int> keys = names.empty() ? all_columns(schema) : std::vector<int>();
  for (const std::string& name : names) keys.push_back(find_column(schema, name));
  return keys.empty() ? limit(frame, 1) : record(std::make_shared<DistinctStep>(frame, std::move(keys)));
}

Frame with_row_numbers(const Frame& frame, const std::string& name) {
  frame.compute();
  const Column numbers = Column::allocate(ColumnType::number(DType::I64), frame.rows());
  std::iota(numbers.values.as<int64_t>(), numbers.values.as<int64_t>() + numbers.rows, int64_t{0});
  return concat_columns(std::vector{frame, Frame({name}, {numbers})});
}

}  // namespace tempe::ops
