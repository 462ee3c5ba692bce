#include "array/frame.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "array/frame/step.h"
#include "base/error.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "data/ordered_scan.h"

namespace tempe {

/// What a frame's copies share. Two threads may compute one column at once; the first result stays.
struct Relation {
  std::shared_ptr<const Step> step;  ///< Dropped, with all that it holds, once every column is kept.
  std::shared_ptr<const Schema> schema;
  int64_t widenings = 0;  ///< Of the process, when `schema` was found.
  std::vector<std::optional<StoredColumn>> kept;
  std::map<std::vector<int>, KeptArray> arrays;
  std::optional<int64_t> rows;
  int64_t steps = 0;  ///< That a statement for it would hold, at most.
};

namespace {

/// A statement of more steps is slow to plan, and a long chain of them would overflow the stack.
constexpr int64_t kMostSteps = 48;
constexpr int64_t kSinkBatchRows = 1 << 16;
constexpr int64_t kSinkBytes = 16 << 20;

std::atomic<int64_t> widenings;

/// Guards every `Relation`, and is never held for long.
[[nodiscard]] std::unique_lock<std::mutex> lock_relations() {
  static auto* const mutex = new ForkSafeMutex;
  return std::unique_lock<std::mutex>(*mutex);
}

/// Runs the work again whenever a reader has widened a type.
template <class Work>
auto until_types_settle(const Work& work) {
  std::string cause;
  for (;;) {
    const int64_t before = widenings;
    try {
      return work();
    } catch (const SchemaWidened& widened) {
      if (*widened.what() != '\0') cause = widened.what();
      ++widenings;
    } catch (Error& error) {
      // Computing an input widened a type that a part of the statement had already used.
      if (widenings != before && error.kind == ErrorKind::Type) continue;
      if (error.help.empty()) error.help = cause;
      throw;
    }
  }
}

void check_distinct(const Schema& schema) {
  std::unordered_set<std::string_view> seen;
  for (const Field& field : schema) {
    if (!seen.insert(field.name).second) fail(ErrorKind::Value, "two columns are named {:?}", field.name);
  }
}

std::shared_ptr<const Schema> current_schema(const Frame& frame) {
  Relation& relation = *frame.relation();
  const int64_t now = widenings;
  auto lock = lock_relations();
  const std::shared_ptr<const Step> step = relation.step;
  if (!step || relation.widenings == now) return relation.schema;
  lock.unlock();
  auto schema = std::make_shared<const Schema>(step->schema());
  lock.lock();
  if (!relation.step) return relation.schema;
  relation.widenings = now;
  return relation.schema = std::move(schema);
}

void keep(Relation& relation, std::span<const int> columns, StoredTable table) {
  std::shared_ptr<const Step> history;  // Freed outside the lock.
  const auto lock = lock_relations();
  if (!relation.step) return;
  relation.rows = table.rows;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!relation.kept[columns[i]]) relation.kept[columns[i]] = std::move(table.columns[i]);
  }
  if (!std::ranges::all_of(relation.kept, [](const auto& column) { return column.has_value(); })) return;
  Schema schema = *relation.schema;
  for (size_t i = 0; i < schema.size(); ++i) schema[i].type = relation.kept[i]->type();
  relation.schema = std::make_shared<const Schema>(std::move(schema));
  relation.steps = 0;
  history = std::move(relation.step);
}

/// Other columns of a costly step are likely to be wanted too once it runs again. They are at once if someone
/// holds it and no reader is spared any work. Takes the lock as held.
bool pays_to_take_all(const Frame& frame) {
  const Relation& relation = *frame.relation();
  if (!relation.step->is_costly()) return false;
  const auto is_computed = [](const Frame& input) { return !input.relation()->step; };
  return relation.rows ||
         (frame.relation().use_count() > 1 && std::ranges::all_of(relation.step->inputs(), is_computed));
}

class ScanStep : public Step {
 public:
  explicit ScanStep(std::shared_ptr<const TableSource> source) : source_(std::move(source)) {}

  Schema schema() const override { return source_->schema(); }
  Select select(Planner& planner) const override { return planner.scan(source_); }
  std::shared_ptr<const TableSource> source() const override { return source_; }

 private:
  std::shared_ptr<const TableSource> source_;
};

/// Passes the engine's small batches to a sink as fewer and larger ones.
class SinkFeeder {
 public:
  SinkFeeder(const Schema& schema, TableSink& sink) : schema_(schema), sink_(sink), parts_(schema.size()) {}

  void add(Batch batch) {
    rows_ += batch.rows;
    for (size_t i = 0; i < parts_.size(); ++i)
      bytes_ += parts_[i].emplace_back(std::move(batch.columns[i])).bytes();
    if (bytes_ >= most_bytes_)
      flush();
    else if (rows_ >= kSinkBatchRows)
      close_batch();
  }

  void flush() {
    if (rows_ > 0) close_batch();
    if (!batches_.empty()) sink_.write(batches_);
    batches_.clear();
    bytes_ = 0;
  }

 private:
  void close_batch() {
    Batch& batch = batches_.emplace_back(std::exchange(rows_, 0));
    for (size_t i = 0; i < parts_.size(); ++i)
      batch.columns.push_back(concatenate(schema_[i].type, std::exchange(parts_[i], {})));
  }

  const Schema& schema_;
  TableSink& sink_;
  std::vector<std::vector<Column>> parts_;
  std::vector<Batch> batches_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
  /// Joining the parts takes as much again, and the sink needs room too.
  int64_t most_bytes_ = std::min(kSinkBytes, (settings().memory - memory_use().current) / 16);
};

StoredTable table_of(const std::vector<std::string>& names, std::vector<Column> columns) {
  if (names.size() != columns.size())
    fail(ErrorKind::Shape, "there are {} names for {} columns", names.size(), columns.size());
  StoredTable table{columns.empty() ? 0 : columns[0].rows};
  for (Column& column : columns) table.columns.emplace_back(std::move(column));
  return table;
}

}  // namespace

Frame record(std::shared_ptr<const Step> step) {
  const auto count_steps = [&] {
    const auto lock = lock_relations();
    int64_t steps = 1;
    for (const Frame& input : step->inputs()) steps += input.relation()->steps;
    return steps;
  };
  if (count_steps() > kMostSteps) {
    for (const Frame& input : step->inputs()) input.compute();
  }
  auto relation = std::make_shared<Relation>();
  relation->widenings = widenings;
  relation->schema = std::make_shared<const Schema>(step->schema());
  check_distinct(*relation->schema);
  relation->kept.resize(relation->schema->size());
  relation->steps = step->inputs().empty() ? 0 : count_steps();
  relation->step = std::move(step);
  return Frame(std::move(relation));
}

Frame stored_frame(std::vector<std::string> names, StoredTable table) {
  auto relation = std::make_shared<Relation>();
  Schema schema;
  for (size_t i = 0; i < names.size(); ++i) {
    const StoredColumn& column = table.columns[i];
    if (column.rows() != table.rows) {
      fail(ErrorKind::Shape, "the column {:?} has {} rows, and {:?} has {}", names[i], column.rows(),
           names[0], table.rows);
    }
    schema.push_back({names[i], column.type()});
    relation->kept.emplace_back(column);
  }
  check_distinct(schema);
  relation->schema = std::make_shared<const Schema>(std::move(schema));
  relation->rows = table.rows;
  return Frame(std::move(relation));
}

std::shared_ptr<const Step> pending_step(const Frame& frame) {
  const auto lock = lock_relations();
  return frame.relation()->step;
}

StoredTable stored_columns(const Frame& frame, std::span<const int> columns) {
  Relation& relation = *frame.relation();
  std::vector<int> wanted;
  auto lock = lock_relations();
  const std::shared_ptr<const Step> step = relation.step;
  std::ranges::copy_if(columns, std::back_inserter(wanted),
                       [&](int column) { return !relation.kept.at(column); });
  if (step && (!wanted.empty() || !relation.rows || relation.kept.empty())) {
    const bool takes_all = step->runs_once() || (!wanted.empty() && pays_to_take_all(frame));
    lock.unlock();
    std::ranges::sort(wanted);
    wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
    if (takes_all) wanted = all_columns(*current_schema(frame));
    keep(relation, wanted, until_types_settle([&] { return step->run(*current_schema(frame), wanted); }));
    lock.lock();
  }
  StoredTable table{*relation.rows};
  for (const int column : columns) table.columns.push_back(*relation.kept[column]);
  return table;
}

bool is_kept(const Frame& frame, int column) {
  const auto lock = lock_relations();
  return frame.relation()->kept.at(column).has_value();
}

void keep_array(const Frame& frame, const std::vector<int>& columns, KeptArray array) {
  const auto lock = lock_relations();
  frame.relation()->rows = array.elements.shape[0];
  frame.relation()->arrays.try_emplace(columns, std::move(array));
}

std::optional<KeptArray> kept_array(const Frame& frame, const std::vector<int>& columns) {
  const auto lock = lock_relations();
  const auto found = frame.relation()->arrays.find(columns);
  return found == frame.relation()->arrays.end() ? std::nullopt : std::optional(found->second);
}

void with_settled_types(const std::function<void()>& work) { until_types_settle(work); }

std::shared_ptr<const TableSource> direct_source(const Frame& frame) {
  const std::shared_ptr<const Step> step = pending_step(frame);
  return step && !step->runs_once() ? step->source() : frame.computed();
}

StoredTable Step::run(const Schema& schema, std::span<const int> columns) const {
  if (const auto picked = picks()) {
    std::vector<int> originals;
    originals.reserve(columns.size());
    for (const int column : columns) originals.push_back((*picked)[column]);
    return stored_columns(input(), originals);
  }
  if (const auto direct = source()) return read_table(*direct, columns);
  const int64_t before = widenings;
  if (auto table = run_in_memory(*this, schema, columns)) return *std::move(table);
  Planner planner;
  const Select planned = select(planner);
  if (widenings != before && this->schema() != schema) throw SchemaWidened("");
  return planner.store(planned, schema, columns);
}

Frame::Frame() : Frame(stored_frame({}, {})) {}

Frame::Frame(std::vector<std::string> names, std::vector<Column> columns) {
  StoredTable table = table_of(names, std::move(columns));
  *this = stored_frame(std::move(names), std::move(table));
}

Frame::Frame(std::shared_ptr<const TableSource> source)
    : Frame(record(std::make_shared<ScanStep>(std::move(source)))) {}

std::vector<std::string> Frame::names() const {
  const auto lock = lock_relations();
  std::vector<std::string> names;
  for (const Field& field : *relation_->schema) names.push_back(field.name);
  return names;
}

Schema Frame::schema() const { return *current_schema(*this); }

int64_t Frame::rows() const { return stored_columns(*this, {}).rows; }

std::optional<int64_t> Frame::known_rows() const {
  const auto lock = lock_relations();
  return relation_->rows;
}

void Frame::compute(std::span<const int> columns) const { stored_columns(*this, columns); }

void Frame::compute() const { compute(all_columns(schema())); }

Batch Frame::collect(std::span<const int> columns) const {
  const StoredTable table = stored_columns(*this, columns);
  Batch batch{table.rows};
  for (const StoredColumn& column : table.columns) batch.columns.push_back(column.read());
  return batch;
}

Batch Frame::collect() const { return collect(all_columns(schema())); }

Column Frame::column(int position) const { return collect({&position, 1}).columns[0]; }

std::shared_ptr<const TableSource> Frame::computed() const {
  StoredTable table = stored_columns(*this, all_columns(schema()));
  return stored_source(schema(), std::move(table));
}

void Frame::stream(const std::function<std::unique_ptr<TableSink>(const Schema&)>& open) const {
  until_types_settle([&] {
    std::shared_ptr<const TableSource> source = direct_source(*this);
    Planner planner;
    Select select;
    if (!source) select = planner.select(*this);
    if (!select.follows_scan()) source = computed();

    const Schema fields = source ? source->schema() : schema();
    const std::unique_ptr<TableSink> sink = open(fields);
    if (source) {
      OrderedScan scan(*source, all_columns(fields));
      for (std::vector<Batch> batches; !(batches = scan.next()).empty();) {
        for (const Batch& batch : batches) check_types(batch, fields);
        sink->write(batches);
      }
    } else {
      SinkFeeder feeder(fields, *sink);
      planner.stream(select, fields, all_columns(fields), [&](Batch batch) { feeder.add(std::move(batch)); });
      feeder.flush();
    }
    sink->commit();
  });
}

}  // namespace tempe
