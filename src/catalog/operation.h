#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/dense.h"

namespace tempe::catalog {

/// An operation on whole arrays that a library computes, such as `solve`. Pipelines end at its operands.
struct Operation {
  std::string name;

  /// The shape rule. Raises an error if the operands do not suit.
  std::function<std::vector<ArrayType>(std::span<const ArrayType> operands)> result_types;

  /// Fills the results, which are row-major. Operands have any strides and must not be written to.
  std::function<void(std::span<const Dense> operands, std::span<const Dense> results)> run;
};

/// The operation lives as long as the process.
const Operation& find_operation(std::string_view name);

}  // namespace tempe::catalog
