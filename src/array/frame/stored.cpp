#include "array/frame/stored.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/parallel.h"
#include "base/settings.h"
#include "data/ordered_scan.h"
#include "io/file.h"

namespace tempe {

struct StoredColumn::Spilled {
  /// In the file: the values, then any offsets, then any flags.
  struct Piece {
    int64_t index;
    int64_t first_row;
    int64_t rows;
    int64_t position;
    int64_t value_bytes;
    bool has_flags;
  };

  std::shared_ptr<const io::ScratchFile> file;
  std::vector<Piece> pieces;
  int64_t bytes = 0;
  bool may_be_missing = false;

  /// `first` counts from the start of the piece.
  Column read(ColumnType type, const Piece& piece, int64_t first, int64_t count) const {
    Column column = Column::allocate(type, count);
    const int64_t width = size_of(type.element);
    int64_t position = piece.position + piece.value_bytes;
    int64_t skipped = first;
    if (type.has_offsets()) {
      const std::span offsets(column.offsets.as<int64_t>(), count + 1);
      int64_t origin = 0;
      file->read(position, 8, &origin);
      file->read(position + (8 * first), 8 * (count + 1), offsets.data());
      position += 8 * (piece.rows + 1);
      skipped = offsets[0] - origin;
      for (int64_t& offset : offsets) offset -= origin + skipped;
      column.values = Dense::allocate(type.element, {offsets.back()});
    }
    file->read(piece.position + (skipped * width), column.values.size() * width, column.values.data);
    if (piece.has_flags) {
      column.missing = Dense::allocate(DType::Bool, {count});
      file->read(position + first, count, column.missing.data);
    }
    return column;
  }
};

namespace {

using Piece = StoredColumn::Spilled::Piece;

constexpr int64_t kBatchBytes = 2 << 20;
constexpr int64_t kVectorRows = 2048;
constexpr int64_t kMostBatchRows = 1 << 16;
/// Results this small are never worth a file.
constexpr int64_t kSmallResult = 1 << 20;

class StoredSource : public TableSource {
 public:
  StoredSource(Schema schema, StoredTable table) : schema_(std::move(schema)), table_(std::move(table)) {}

  Schema schema() const override { return schema_; }
  int64_t estimated_rows() const override { return table_.rows; }

  std::unique_ptr<TableScan> scan(std::span<const int> columns) const override {
    auto scan = std::make_unique<Scan>();
    scan->table.rows = table_.rows;
    int64_t bytes = 1;
    for (const int column : columns)
      bytes += scan->table.columns.emplace_back(table_.columns[column]).bytes();
    const int64_t rows = kBatchBytes / ceil_div(bytes, table_.rows + 1);
    scan->step =
        std::clamp<int64_t>(rows < kVectorRows ? rows : round_up(rows, kVectorRows), 1, kMostBatchRows);
    return scan;
  }

 private:
  struct Scan : TableScan {
    std::optional<Batch> next() override {
      const int64_t index = claimed++;
      const int64_t first = index * step;
      if (first >= table.rows) return std::nullopt;
      Batch batch{std::min(step, table.rows - first), {}, index};
      for (const StoredColumn& column : table.columns)
        batch.columns.push_back(column.read(first, batch.rows));
      return batch;
    }

    StoredTable table;
    int64_t step = 1;
    std::atomic<int64_t> claimed = 0;
  };

  Schema schema_;
  StoredTable table_;
};

}  // namespace

bool StoredColumn::may_be_missing() const {
  return spilled_ ? spilled_->may_be_missing : column_.may_be_missing();
}

int64_t StoredColumn::bytes() const { return spilled_ ? spilled_->bytes : column_.bytes(); }

Column StoredColumn::read(int64_t first, int64_t count) const {
  if (!spilled_) return column_.slice(first, count);
  std::vector<Column> parts;
  auto piece = std::ranges::upper_bound(spilled_->pieces, first, {}, &Piece::first_row) - 1;
  for (const int64_t end = first + count; first < end; ++piece) {
    const int64_t rows = std::min(end, piece->first_row + piece->rows) - first;
    parts.push_back(spilled_->read(type(), *piece, first - piece->first_row, rows));
    first += rows;
  }
  return concatenate(type(), parts);
}

std::shared_ptr<const TableSource> stored_source(Schema schema, StoredTable table) {
  return std::make_shared<StoredSource>(std::move(schema), std::move(table));
}

Column without_idle_mask(Column column) {
  if (column.may_be_missing() && std::memchr(column.missing.data, 1, column.rows) == nullptr)
    column.missing = Dense();
  return column;
}

bool stays_in_memory(int64_t bytes, int64_t in_use) {
  // The query engine takes up to half of what is free, and joining the pieces needs room too.
  const int64_t budget = settings().memory;
  return bytes < kSmallResult || (bytes < budget / 4 && in_use < budget / 5 * 3);
}

struct TableBuilder::File {
  std::shared_ptr<io::ScratchFile> scratch = std::make_shared<io::ScratchFile>();
  int64_t size = 0;
  std::vector<StoredColumn::Spilled> columns;
};

TableBuilder::TableBuilder(Schema schema) : schema_(std::move(schema)) {}

TableBuilder::~TableBuilder() = default;

void TableBuilder::add(Batch batch) {
  if (batch.rows == 0) return;
  check_types(batch, schema_);
  const std::scoped_lock lock(mutex_);
  rows_ += batch.rows;
  if (schema_.empty()) return;
  if (file_) return spill(batch);

  for (const Column& column : batch.columns) held_bytes_ += column.bytes() + int64_t{sizeof(Column)};
  held_.push_back(std::move(batch));
  if (stays_in_memory(held_bytes_, memory_use().current)) return;
  file_ = std::make_unique<File>();
  file_->columns.resize(schema_.size(), {file_->scratch});
  for (const Batch& held : std::exchange(held_, {})) spill(held);
}

void TableBuilder::spill(const Batch& batch) {
  const auto append = [&](const std::byte* data, int64_t bytes) {
    file_->scratch->write(std::exchange(file_->size, file_->size + bytes), bytes, data);
  };
  for (size_t i = 0; i < schema_.size(); ++i) {
    const Column& column = batch.columns[i];
    const int64_t width = size_of(column.type.element);
    const int64_t* const offsets = column.type.has_offsets() ? column.offsets.as<int64_t>() : nullptr;
    const int64_t first = offsets != nullptr ? offsets[0] : 0;
    const int64_t bytes = width * (offsets != nullptr ? offsets[column.rows] - first : column.rows);

    StoredColumn::Spilled& spilled = file_->columns[i];
    spilled.pieces.push_back({batch.index, 0, column.rows, file_->size, bytes, column.may_be_missing()});
    spilled.bytes += column.bytes();
    spilled.may_be_missing |= column.may_be_missing();
    append(column.values.data + (first * width), bytes);
    if (offsets != nullptr) append(column.offsets.data, 8 * (column.rows + 1));
    if (column.may_be_missing()) append(column.missing.data, column.rows);
  }
}

StoredTable TableBuilder::finish() {
  StoredTable table{rows_};
  std::vector<Batch*> batches;
  batches.reserve(held_.size());
  for (Batch& batch : held_) batches.push_back(&batch);
  std::ranges::stable_sort(batches, {}, &Batch::index);
  for (size_t i = 0; i < schema_.size(); ++i) {
    if (file_) {
      auto spilled = std::make_shared<StoredColumn::Spilled>(std::move(file_->columns[i]));
      std::ranges::stable_sort(spilled->pieces, {}, &Piece::index);
      int64_t row = 0;
      for (Piece& piece : spilled->pieces) piece.first_row = std::exchange(row, row + piece.rows);
      table.columns.emplace_back(schema_[i].type, rows_, std::move(spilled));
      continue;
    }
    std::vector<Column> parts;
    parts.reserve(batches.size());
    for (Batch* batch : batches) parts.push_back(std::move(batch->columns[i]));
    table.columns.emplace_back(concatenate(schema_[i].type, parts));
  }
  return table;
}

StoredTable read_table(const TableSource& source, std::span<const int> columns) {
  TableBuilder builder(fields_at(source.schema(), columns));
  const std::unique_ptr<TableScan> scan = source.scan(columns);
  std::atomic<bool> failed = false;
  parallel_for(settings().num_threads, [&](int64_t) {
    try {
      while (!failed) {
        std::optional<Batch> batch = scan->next();
        if (!batch) return;
        builder.add(std::move(*batch));
        check_interrupt();
      }
    } catch (...) {
      failed = true;
      throw;
    }
  });
  return builder.finish();
}

}  // namespace tempe
