#include "catalog/operation.h"

#include <algorithm>
#include <map>

#include "catalog/builtin.h"
#include "catalog/convolution.h"
#include "catalog/names.h"
#include "catalog/table.h"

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

const Operation* find_builtin(std::string_view name) {
  static const auto* const operations = new std::vector(builtin_operations());
  const auto found = std::ranges::find(*operations, name, &Operation::name);
  return found == operations->end() ? nullptr : &*found;
}

struct Added {
  Table<Operation> lasting;
  ForkSafeMutex mutex;
  std::map<std::string, Operation, std::less<>> lent;  ///< Guarded by `mutex`.
};

Added& added() {
  static auto* const operations = new Added;
  return *operations;
}

}  // namespace

void add(Operation operation) {
  check_row("operation", operation.name, operation.result_types && operation.run);
  if (find_builtin(operation.name) != nullptr) {
    throw Error(ErrorKind::Name, fmt::format("Tempe has an operation `{}` of its own", operation.name),
                "add a kernel for it instead");
  }
  added().lasting.add(std::move(operation));
}

std::shared_ptr<const Operation> lend(Operation operation) {
  check_row("operation", operation.name, operation.result_types && operation.run);
  const std::string stem = operation.name;
  const std::lock_guard<std::mutex> lock(added().mutex);
  auto& lent = added().lent;
  // Numbers are used again, so that a loop finds its plans in the cache.
  for (size_t number = lent.size(); number == lent.size() || lent.contains(operation.name); ++number)
    operation.name = fmt::format("{}#{}", stem, number + 1);
  const auto entry = lent.try_emplace(operation.name, operation).first;
  return {&entry->second, [entry](const Operation*) {
            std::unique_lock<std::mutex> lock(added().mutex);
            const auto freed_unlocked = added().lent.extract(entry);
            lock.unlock();
          }};
}

std::shared_ptr<const Operation> find_operation(std::string_view name) {
  const std::shared_ptr<void> no_owner;
  if (const Operation* found = find_builtin(name)) return {no_owner, found};
  if (const Operation* found = added().lasting.find(name)) return {no_owner, found};
  if (auto found = find_convolution(name)) return found;
  {
    const std::lock_guard<std::mutex> lock(added().mutex);
    if (const auto found = added().lent.find(name); found != added().lent.end())
      return {no_owner, &found->second};
  }
  refuse_name("operation", name, operation_names());
}

bool is_own_operation(std::string_view name) {
  return find_builtin(name) != nullptr || (added().lasting.find(name) == nullptr && Convolution::named(name));
}

std::vector<std::string> operation_names() {
  std::vector<std::string> names = names_of(added().lasting.rows());
  std::erase_if(names, [](const std::string& name) { return name.find("::") != std::string::npos; });
  return names;
}

}  // namespace tempe::catalog
