#pragma once

#include <string_view>

namespace tempe {

inline constexpr int kAnyCount = -1;

/// How a function is written in SQL. One that takes any number of arguments has all but the first in `{1}`.
struct ColumnFunction {
  std::string_view name;
  int arguments;
  std::string_view sql;
  bool aggregates = false;
};

/// One of those that `Expression::call` lists. Raises an error for any other name.
const ColumnFunction& find_column_function(std::string_view name);

}  // namespace tempe
