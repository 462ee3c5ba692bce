#pragma once

#include <optional>
#include <vector>

#include "array/array.h"
#include "array/expression.h"
#include "array/frame/rows.h"

/// Formulas on columns as array operations. Only those have that form whose every bit is the query engine's.
namespace tempe::ops::in_memory {

/// A column as arrays that may be lazy, with one axis or none.
struct Cells {
  ColumnType type;
  Array values;  ///< Unused for strings and lists.
  std::optional<Array> missing;
  bool is_literal = false;  ///< Such an integer takes the type of the one that it meets.
};

Cells cells_of(const Column& column);
Column column_of(const Cells& cells, int64_t rows);

/// Of booleans: false where they are missing.
Array is_true(const Cells& x);

Picks picks_of(const Array& positions);

/// Null if it is true for all.
Picks picks_where(const Array& mask);

/// `x < y`, with NaN above all numbers.
Array is_below(const Array& x, const Array& y);

/// A formula over the rows of one frame.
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
