#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/dense.h"
#include "prim/split.h"

namespace tempe::catalog {

/// Fills the results, which are row-major. Operands must not be written to.
using Run = std::function<void(std::span<const Dense> operands, std::span<const Dense> results)>;

/// An operation that a library computes, such as `solve`.
struct Operation {
  std::string name;

  /// The shape rule. Raises an error if the operands do not suit.
  std::function<std::vector<ArrayType>(std::span<const ArrayType> operands)> result_types;

  Run run;

  /// Optional, for an operation with one result. With splits it is a stage of a pipeline: `run` gets one tile
  /// at a time, on several threads at once. With none it gets whole arrays, and pipelines end at them.
  std::function<std::vector<Split>(std::span<const ArrayType> operands)> splits;

  /// Whether `run` needs row-major operands, which may cost a copy. If not, they have any strides.
  bool row_major = false;
};

/// It hides any earlier operation of its name, but cannot be named as one of Tempe's own: add a `Kernel`.
void add(Operation operation);

/// Adds an operation for as long as the result lives. A number is put after its name, to make it unique.
std::shared_ptr<const Operation> lend(Operation operation);

/// Never null. One that is lent still lives only as long as its loan.
std::shared_ptr<const Operation> find_operation(std::string_view name);

/// Whether every process has it: it was neither added nor lent.
bool is_own_operation(std::string_view name);

/// Of those that were added.
std::vector<std::string> operation_names();

/// Runs an operation, by way of copies where it needs them. The results of one with splits may have any
/// strides.
void invoke(const Operation& operation, std::span<const Dense> operands, std::span<const Dense> results);

/// The operation's splits for these types. Raises an error if they contradict the shapes.
std::vector<Split> checked_splits(const Operation& operation, std::span<const ArrayType> operands,
                                  const ArrayType& result);

}  // namespace tempe::catalog
