#include "array/call.h"

#include "array/node.h"
#include "array/primitives.h"
#include "array/small_work.h"
#include "array/sparse/rules.h"
#include "array/tape.h"
#include "base/progress.h"
#include "catalog/kernel_choice.h"
#include "runtime/accelerator.h"
#include "runtime/profiled.h"

namespace tempe::prim {
namespace {

std::vector<ArrayType> types_of(std::span<const Array> operands) {
  std::vector<ArrayType> types;
  types.reserve(operands.size());
  for (const Array& operand : operands) types.push_back({operand.type(), operand.shape()});
  return types;
}

std::vector<Array> call(const catalog::Operation& operation, std::shared_ptr<const void> loan,
                        std::span<const Array> operands, std::span<const ArrayType> operand_types) {
  if (sparse::any_has_form(operands))
    return call(operation, std::move(loan), sparse::dense(operands, operation.name), operand_types);
  const std::vector<ArrayType> types = operation.result_types(operand_types);
  for (const ArrayType& type : types) check_shape(type.shape);
  int64_t largest = 0;
  bool plannable = types.size() == 1 && !is_complex(types[0].type) && element_count(types[0].shape) > 0;
  for (const Array& operand : operands) {
    largest = std::max(largest, operand.size());
    plannable &= operand.size() > 0 && !is_complex(operand.type());
  }
  if (plannable && !runs_at_once(largest, operands)) {
    return {record(types[0],
                   {.kind = Primitive::Kind::Call,
                    .callee = operation.name,
                    .splits = catalog::checked_splits(operation, operand_types, types[0]),
                    .loan = std::move(loan)},
                   operands)};
  }

  compute(operands);
  std::vector<Dense> inputs;
  std::vector<Dense> results;
  inputs.reserve(operands.size());
  results.reserve(types.size());
  for (const Array& operand : operands) inputs.push_back(operand.elements());
  for (const ArrayType& type : types) results.push_back(Dense::allocate(type.type, type.shape));
  const Progress progress;
  const Span span([&] { return runtime::subject_of(operation.name, operand_types, types[0]); });
  for (const Dense& input : inputs) span.takes(input.buffer, input.size() * size_of(input.type));
  for (const Dense& result : results) span.gives(result.buffer);
  catalog::invoke(operation, inputs, results);
  runtime::HomeScope(inputs).pass_on(results);
  return {results.begin(), results.end()};
}

}  // namespace

std::vector<Array> call(std::string_view operation, std::span<const Array> operands) {
  if (tape::any_is_traced(operands)) return tape::Note(operation, operands).of(call(operation, operands));
  const std::vector<ArrayType> types = types_of(operands);
  const auto* kernel = catalog::has_overrides ? catalog::choose_kernel(operation, types) : nullptr;
  return call(*catalog::find_operation(kernel != nullptr ? kernel->callee : operation), nullptr, operands,
              types);
}

std::vector<Array> call(catalog::Operation operation, std::span<const Array> operands) {
  if (tape::any_is_traced(operands))
    return tape::Note(operation.name, operands).of(call(operation, operands));
  const std::shared_ptr<const catalog::Operation> loan = catalog::lend(std::move(operation));
  return call(*loan, loan, operands, types_of(operands));
}

}  // namespace tempe::prim
