#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tempe::catalog {

/// Raises the error for a name that is none of those known. `kind` is a noun such as "device".
[[noreturn]] inline void refuse_name(std::string_view kind, std::string_view name,
                                     std::vector<std::string> known) {
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  throw Error(ErrorKind::Name, fmt::format("unknown {} `{}`", kind, name),
              known.empty() ? "no extension that is loaded adds one"
                            : fmt::format("the choices are {}", fmt::join(known, ", ")));
}

template <class Row>
std::vector<std::string> names_of(const std::vector<const Row*>& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row* row : rows) names.push_back(row->name);
  return names;
}

/// Raises an error unless what an extension adds has a name and the functions that it needs.
inline void check_row(std::string_view kind, std::string_view name, bool is_complete) {
  if (name.empty()) fail(ErrorKind::Value, "the {} needs a name", kind);
  if (!is_complete) fail(ErrorKind::Value, "the {} `{}` lacks one of its functions", kind, name);
}

}  // namespace tempe::catalog
