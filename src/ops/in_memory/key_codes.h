#pragma once

#include <optional>
#include <span>

#include "array/array.h"
#include "data/table.h"

namespace tempe::ops::in_memory {

/// A number for each row that rises with its keys, with missing ones last. So grouping and joining need no
/// hashing, only tables that are indexed by it. Some numbers may be unused.
struct Codes {
  Array codes;        ///< int64.
  int64_t count = 1;  ///< All are below it.

  /// For each code, its first row; or a number beyond all rows.
  Array first_rows() const;

  /// Numbered anew if there are many codes, and most are unused.
  Codes compact() const;
};

/// Of at least one row. Throws `LeftToEngine` for lists, NaN, and many values that are no range of integers.
Codes key_codes(std::span<const Column> keys, int64_t rows);

/// Those of a long column whose values repeat many times. Not for floats, whose two zeros share a code.
std::optional<Codes> few_values(const Column& column);

/// By the first and then by the second.
Codes combined(const Codes& first, const Codes& second);

}  // namespace tempe::ops::in_memory
