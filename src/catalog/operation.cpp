#include "catalog/operation.h"

#include <algorithm>

#include "base/error.h"

namespace tempe::catalog {

const Operation& find_operation(std::string_view name) {
  static const auto* const operations = new std::vector<Operation>{};
  const auto found = std::ranges::find(*operations, name, &Operation::name);
  if (found == operations->end()) fail(ErrorKind::Name, "unknown operation `{}`", name);
  return *found;
}

}  // namespace tempe::catalog
