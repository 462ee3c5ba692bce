#include "array/frame/rows.h"

#include <algorithm>

#include "array/frame/step.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/spans.h"
#include "data/ordered_scan.h"
#include "runtime/device.h"
#include "runtime/spreader.h"

namespace tempe {
namespace {

/// About what the codes and sorts of a query take.
constexpr int64_t kWorkBytesPerRow = 128;
/// A statement costs about as much as this many rows gain without the engine.
constexpr int64_t kRowsPerStatement = 1 << 15;
constexpr int kMostPositions = 12;

class MadeRows : public Rows {
 public:
  explicit MadeRows(std::function<Batch()> make) : make_(std::move(make)) {}

  int64_t count() override { return batch().rows; }
  Origin origin(int position) override { return {this, position, nullptr, true}; }

 private:
  Column make(int position, const Picks& picks) override { return take(batch().columns[position], picks); }

  const Batch& batch() {
    if (!batch_) batch_ = make_();
    return *batch_;
  }

  std::function<Batch()> make_;
  std::optional<Batch> batch_;
};

std::optional<StoredTable> stored(Rows& rows, std::span<const int> columns) {
  const runtime::DeviceScope here("cpu");
  const Span span(Activity::Call, "frame operations");
  StoredTable table{rows.count()};
  int64_t bytes = 0;
  for (const int position : columns) {
    bytes += table.columns.emplace_back(without_idle_mask(rows.column(position))).bytes();
    if (!stays_in_memory(bytes, memory_use().current)) return std::nullopt;
  }
  return table;
}

}  // namespace

const Column& Rows::column(int position, const Picks& picks) {
  if (const auto same = copied(position)) return same->rows->column(same->position, picks);
  const std::pair key(position, picks);
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  const auto whole = made_.find({position, nullptr});
  return made_[key] = whole != made_.end() ? take(whole->second, picks) : make(position, picks);
}

std::shared_ptr<Rows> rows_from(std::function<Batch()> make) {
  return std::make_shared<MadeRows>(std::move(make));
}

Column take(const Column& column, const Picks& picks) {
  return picks ? take(column, std::span(picks->as<const int64_t>(), picks->size())) : column;
}

std::shared_ptr<Rows> MemoryQuery::rows_of(const Frame& frame) {
  if (const auto step = pending_step(frame); step && !step->runs_once()) return step->rows(*this);
  const StoredTable table = stored_columns(frame, all_columns(frame.schema()));
  if (!std::ranges::all_of(table.columns, &StoredColumn::in_memory)) return nullptr;
  most_rows = std::max(most_rows, table.rows);
  return rows_from([frame] { return frame.collect(); });
}

std::optional<StoredTable> run_in_memory(const Step& step, const Schema& schema,
                                         std::span<const int> columns) {
  // Without fusion the engine is the reference. A cluster would spread the arrays, which lie here.
  if (!settings().fuse || runtime::spreader != nullptr) return std::nullopt;
  MemoryQuery query;
  std::shared_ptr<Rows> rows;
  try {
    rows = step.rows(query);
  } catch (const Error& error) {
    // Filters are joined into one formula, which may pass a limit that each of them keeps.
    if (error.kind != ErrorKind::Limit) throw;
  }
  const int64_t work = (kWorkBytesPerRow + (8 * (query.kept + (2 * query.positions)))) * query.most_rows;
  if (!rows || query.positions > kMostPositions ||
      query.engine_formulas > 1 + (query.most_rows / kRowsPerStatement) ||
      !stays_in_memory(work, memory_use().current + work) || step.schema() != schema)
    return std::nullopt;
  try {
    return stored(*rows, columns);
  } catch (const LeftToEngine&) {
    return std::nullopt;
  } catch (const Error&) {
    // The engine can spill, and may never meet the faulty value: it skips the rest of a false condition.
    return std::nullopt;
  }
}

}  // namespace tempe
