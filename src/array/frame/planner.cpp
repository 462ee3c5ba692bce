#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "array/frame/step.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/spans.h"
#include "data/ordered_scan.h"
#include "data/row_order.h"

namespace tempe {
namespace {

/// The engine moves rows in vectors of 2048, and those of one stay together and in order.
constexpr int kVectorBits = 11;

/// Some of a SELECT's columns, under new numbers.
struct Outputs {
  std::vector<std::string> columns;
  Schema schema;

  Outputs(const Schema& fields, std::span<const int> positions) : schema(fields_at(fields, positions)) {
    for (const int position : positions) columns.push_back(fmt::format("c{}", position));
  }

  int add(const Select::Key& key) {
    const auto place = std::ranges::find(columns, key.column) - columns.begin();
    if (place == std::ssize(columns)) {
      columns.push_back(key.column);
      schema.push_back({key.column, key.type});
    }
    return static_cast<int>(place);
  }

  std::string of(const std::string& select) const {
    std::vector<std::string> items;
    items.reserve(columns.size());
    for (const std::string& column : columns) items.push_back(fmt::format("{} AS c{}", column, items.size()));
    if (items.empty()) items.emplace_back("true");
    return fmt::format("SELECT {} FROM ({})", fmt::join(items, ", "), select);
  }
};

/// Notes where batches that come from a scan in any order belong. Their last column is the key `o0`.
class Runs {
 public:
  explicit Runs(TableBuilder& builder) : builder_(builder) {}

  void add(Batch batch) {
    const Column numbers = std::move(batch.columns.back());
    batch.columns.pop_back();
    const int64_t* const number = numbers.values.as<int64_t>();
    const int64_t rows = batch.rows;
    for (int64_t begin = 0, end = 1; begin < rows; begin = end++) {
      while (end < rows && number[end] >= number[end - 1] &&
             number[end] >> kVectorBits == number[begin] >> kVectorBits)
        ++end;
      Batch run = end - begin == rows ? std::exchange(batch, {}) : batch.slice(begin, end - begin);
      run.index = number[begin];
      builder_.add(std::move(run));
      const std::scoped_lock lock(mutex_);
      ranges_.emplace_back(number[begin], number[end - 1]);
    }
  }

  /// Whether the runs, one after another, are in order.
  bool are_apart() {
    std::ranges::sort(ranges_);
    return std::ranges::adjacent_find(ranges_, [](auto a, auto b) { return a.second >= b.first; }) ==
           ranges_.end();
  }

 private:
  TableBuilder& builder_;
  std::mutex mutex_;
  std::vector<std::pair<int64_t, int64_t>> ranges_;
};

bool sorts_in_memory(const StoredTable& table, std::span<const int> keys) {
  int64_t largest = 0;
  for (const StoredColumn& column : table.columns) {
    if (!column.in_memory()) return false;
    largest = std::max(largest, column.bytes());
  }
  const auto is_list = [&](int key) { return table.columns[key].type().kind == ColumnKind::List; };
  const int64_t needed = std::max(kSortBytesPerRow * table.rows, (8 * table.rows) + (2 * largest));
  return std::ranges::none_of(keys, is_list) && memory_use().current + needed < settings().memory / 4 * 3;
}

}  // namespace

std::string key_list(const Select& select) {
  std::string list;
  for (const Select::Key& key : select.keys) list += (list.empty() ? "" : ", ") + key.column;
  return list;
}

Select Planner::scan(std::shared_ptr<const TableSource> source) {
  Schema schema = source->schema();
  statement.tables.push_back({std::move(source), std::move(schema)});
  return {fmt::format("SELECT * FROM tempe_scan({})", statement.tables.size() - 1)};
}

Select Planner::select(const Frame& frame) {
  if (const auto source = part ? nullptr : direct_source(frame)) {
    if (source->schema() != frame.schema()) throw SchemaWidened("");
    return scan(source);
  }
  const std::shared_ptr<const Step> step = pending_step(frame);
  return step ? step->select(*this) : scan(frame.computed());
}

Select Planner::numbered(const Frame& frame) {
  const Planner before = *this;
  Select planned = select(frame);
  if (planned.follows_scan()) return planned;
  *this = before;
  return scan(frame.computed());
}

Select Planner::in_order(const Frame& frame) {
  const size_t first = statement.tables.size();
  Select planned = numbered(frame);
  for (size_t i = first; i < statement.tables.size(); ++i) statement.tables[i].in_order = true;
  return planned;
}

void Planner::checked(const std::function<void()>& run) {
  for (const auto& check : checks) check();
  try {
    run();
  } catch (const Error&) {
    for (const auto& check : checks) check();
    throw;
  }
  for (const auto& check : checks) check();
}

void Planner::stream(const Select& select, const Schema& schema, std::span<const int> columns,
                     const std::function<void(Batch)>& take) {
  const Span span(Activity::Sql, "");
  for (catalog::ScannedTable& table : statement.tables) table.in_order |= select.follows_scan();
  const Outputs outputs(schema, columns);
  statement.text = outputs.of(select.text);
  checked([&] { catalog::query_engine().run_in_order(statement, outputs.schema, take); });
}

StoredTable Planner::store(const Select& select, const Schema& schema, std::span<const int> columns) {
  const Span span(Activity::Sql, "");
  const Schema fields = fields_at(schema, columns);
  const auto store_in_order = [&](Planner& planner, const Select& ordered, const Schema& all,
                                  std::span<const int> some) {
    TableBuilder builder(fields);
    planner.stream(ordered, all, some, [&](Batch batch) { builder.add(std::move(batch)); });
    return builder.finish();
  };
  if (select.flow == Select::Flow::Sorted) return store_in_order(*this, select, schema, columns);

  Outputs outputs(schema, columns);
  std::vector<int> keys;
  if (!columns.empty()) {
    for (const Select::Key& key : select.keys) keys.push_back(outputs.add(key));
  }
  statement.text = outputs.of(select.text);
  const auto run = [&](const std::function<void(Batch)>& take) {
    checked([&] { catalog::query_engine().run(statement, outputs.schema, take); });
  };
  if (select.flow == Select::Flow::Numbered && !keys.empty()) {
    TableBuilder builder(fields);
    Runs runs(builder);
    run([&](Batch batch) { runs.add(std::move(batch)); });
    if (runs.are_apart()) return builder.finish();
  }

  TableBuilder builder(outputs.schema);
  run([&](Batch batch) {
    // Rows that follow a scan are then nearly in order, which makes them quick to sort and to gather.
    if (!keys.empty() && outputs.schema[keys[0]].type == ColumnType::number(DType::I64))
      batch.index = *batch.columns[keys[0]].values.as<int64_t>();
    builder.add(std::move(batch));
  });
  StoredTable table = builder.finish();
  if (keys.empty() || table.rows < 2) {
    table.columns.erase(table.columns.begin() + std::ssize(columns), table.columns.end());
    return table;
  }

  if (sorts_in_memory(table, keys)) {
    std::vector<SortColumn> by;
    by.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i)
      by.push_back({table.columns[keys[i]].read(), select.keys[i].descending});
    const Dense order = row_order(std::exchange(by, {}));
    table.columns.erase(table.columns.begin() + std::ssize(columns), table.columns.end());
    const std::span positions(order.as<const int64_t>(), table.rows);
    if (std::ranges::is_sorted(positions)) return table;
    for (StoredColumn& column : table.columns) column = StoredColumn(take(column.read(), positions));
    return table;
  }

  Planner sorter;
  std::vector<std::string> order;
  order.reserve(keys.size());
  for (size_t i = 0; i < keys.size(); ++i)
    order.push_back(fmt::format("c{}{}", keys[i], select.keys[i].descending ? " DESC" : ""));
  const Select unsorted = sorter.scan(stored_source(outputs.schema, std::move(table)));
  const Select sorted{fmt::format("{} ORDER BY {}", unsorted.text, fmt::join(order, ", ")),
                      Select::Flow::Sorted};
  return store_in_order(sorter, sorted, outputs.schema, all_columns(fields));
}

}  // namespace tempe
