#include "ops/extensions.h"

#include "array/data_type.h"
#include "array/overrides.h"
#include "array/primitives.h"
#include "array/tape.h"
#include "catalog/names.h"
#include "ops/sparse.h"
#include "runtime/device.h"

namespace tempe::ops {

std::vector<std::string> operation_names() { return catalog::operation_names(); }

bool has_operation(std::string_view name) { return std::ranges::count(operation_names(), name) > 0; }

std::vector<Array> call(std::string_view name, std::span<const Array> operands) {
  // Tempe's own rely on the checks of the functions that call them.
  if (!has_operation(name)) catalog::refuse_name("operation", name, operation_names());
  return prim::call(name, operands);
}

bool has_kernel(std::string_view name) {
  return std::ranges::count(catalog::kernels(), name, &catalog::KernelRow::name) > 0;
}

void with_kernel(std::string_view name, const std::function<void()>& record) {
  const catalog::KernelHint hint(name);
  record();
  hint.check_taken();
}

Array as_format(const Array& x, std::string_view name) {
  const std::string wanted = lower_case(name);
  if (wanted == format_of(x)) return x;
  if (tape::is_traced(x)) return tape::Note(x).of(as_format(x, name));
  if (wanted == "dense") return to_dense(overrides::decoded(x));
  if (wanted == "sparse") return to_sparse(overrides::decoded(x));

  const std::vector<const catalog::DataType*> types = catalog::data_types();
  const auto type = std::ranges::find(types, wanted, &catalog::DataType::name);
  if (type == types.end()) {
    std::vector<std::string> known = catalog::names_of(types);
    known.insert(known.end(), {"dense", "sparse"});
    catalog::refuse_name("format", name, known);
  }
  if (is_complex(x.type())) refuse_complex(x.type(), wanted);
  if (x.size() == 0) return x;
  Array result = catalog::array_of((*type)->encode(x));
  if (result.type() != x.type() || result.shape() != x.shape())
    fail(ErrorKind::Value, "the data type `{}` is faulty: it changes an array's type or shape", wanted);
  result.set_labels(x.labels());
  return result;
}

std::string format_of(const Array& x) {
  if (const auto storage = catalog::storage_of(x)) return lower_case(storage->name());
  return is_sparse(x) ? "sparse" : "dense";
}

Array on_device(const Array& x, std::string_view name) {
  const runtime::DeviceScope scope(name);
  compute({&x, 1});
  return x;
}

}  // namespace tempe::ops
