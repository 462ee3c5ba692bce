#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "data/table_source.h"

namespace tempe {

/// A computed column: in one piece in memory, or in a scratch file. Copying it shares the values.
class StoredColumn {
 public:
  struct Spilled;

  explicit StoredColumn(Column column) : column_(std::move(column)) {}
  StoredColumn(ColumnType type, int64_t rows, std::shared_ptr<const Spilled> spilled)
      : column_{type, rows}, spilled_(std::move(spilled)) {}

  ColumnType type() const { return column_.type; }
  int64_t rows() const { return column_.rows; }
  bool in_memory() const { return spilled_ == nullptr; }
  bool may_be_missing() const;
  int64_t bytes() const;

  /// Shares values that are in memory.
  Column read(int64_t first, int64_t count) const;
  Column read() const { return read(0, rows()); }

 private:
  Column column_;
  std::shared_ptr<const Spilled> spilled_;
};

struct StoredTable {
  int64_t rows = 0;
  std::vector<StoredColumn> columns;
};

std::shared_ptr<const TableSource> stored_source(Schema schema, StoredTable table);

/// Some rows may have none of their column's missing values. Their integers then stay integers in an array.
Column without_idle_mask(Column column);

/// Whether a table of so many bytes is spared a scratch file, while `in_use` are taken with it.
bool stays_in_memory(int64_t bytes, int64_t in_use);

/// Gathers batches, and moves them to a scratch file if they take too much of the memory budget.
class TableBuilder {
 public:
  explicit TableBuilder(Schema schema);
  ~TableBuilder();
  TableBuilder(const TableBuilder&) = delete;
  TableBuilder& operator=(const TableBuilder&) = delete;

  /// Any number of threads may add at once. The batches will be in the order of their indices, and those with
  /// equal ones in the order in which they came.
  void add(Batch batch);

  StoredTable finish();

 private:
  struct File;

  void spill(const Batch& batch);

  Schema schema_;
  std::mutex mutex_;
  std::vector<Batch> held_;
  int64_t held_bytes_ = 0;
  int64_t rows_ = 0;
  std::unique_ptr<File> file_;
};

/// Those columns of all of the source's rows, read on all threads.
StoredTable read_table(const TableSource& source, std::span<const int> columns);

}  // namespace tempe
