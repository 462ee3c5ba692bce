#pragma once

#include <optional>

#include "array/array.h"
#include "array/frame/rows.h"

/// Between columns and arrays.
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

/// `table[positions]`, which are within bounds.
Array at(const Array& table, const Array& positions);

Picks picks_of(const Array& positions);

/// Null if it is true for all.
Picks picks_where(const Array& mask);

/// `x < y`, with NaN above all numbers.
Array is_below(const Array& x, const Array& y);

}  // namespace tempe::ops::in_memory
