#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace tempe {

/// Each column has a name and some bookkeeping outside the memory budget, even if there are no rows.
inline void check_column_count(int64_t count, std::string_view owner) {
  constexpr int64_t kMostColumns = int64_t{1} << 20;
  if (count > kMostColumns)
    fail(ErrorKind::Limit, "{} has {} columns, but a table has at most {}", owner, count, kMostColumns);
}

}  // namespace tempe
