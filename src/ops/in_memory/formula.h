#pragma once

#include <optional>
#include <vector>

#include "array/expression.h"
#include "ops/in_memory/cells.h"

namespace tempe::ops::in_memory {

/// A formula over the rows of one frame: as array operations, or else as a statement of its own.
class Formula {
 public:
  /// `type` is that of the result, if it is known. The query counts it if it needs the engine.
  Formula(Expression value, const Schema& schema, std::optional<ColumnType> type, MemoryQuery& query);

  ColumnType type() const { return type_; }
  bool needs_engine() const { return needs_engine_; }

  /// The position of the column, if it is nothing but one.
  std::optional<int> copied() const;

  Column column(Rows& rows, const Picks& picks = nullptr) const;
  Cells cells(Rows& rows) const;

  /// Nothing if it needs the engine, if only because an integer overflows.
  std::optional<Cells> as_arrays(Rows& rows, const Picks& picks = nullptr) const;

 private:
  Column by_engine(Rows& rows, const Picks& picks) const;
  Column by_engine(const Batch& read) const;

  Expression value_;
  Schema read_;  ///< The columns that it reads.
  std::vector<int> positions_;
  ColumnType type_;
  bool needs_engine_ = false;
};

}  // namespace tempe::ops::in_memory
