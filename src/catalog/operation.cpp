#include "catalog/operation.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/builtin.h"

namespace tempe::catalog {
namespace {

std::vector<Operation> builtin_operations() {
  std::vector<Operation> all = {cholesky_operation(), nonzero_operation(), bincount_operation(),
                                select_operation(), fourier_operation()};
  for (const auto& family :
       {solve_operations(), determinant_operations(), qr_operations(), eigen_operations(), svd_operations(),
        scan_operations(), sort_operations(), search_operations(), draw_operations()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

}  // namespace

const Operation& find_operation(std::string_view name) {
  static const auto* const operations = new std::vector(builtin_operations());
  const auto found = std::ranges::find(*operations, name, &Operation::name);
  if (found == operations->end()) fail(ErrorKind::Name, "unknown operation `{}`", name);
  return *found;
}

}  // namespace tempe::catalog
