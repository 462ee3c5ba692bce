#pragma once

#include <map>
#include <string>

#include "compiler/codegen/target.h"
#include "ir/dialect.h"
#include "runtime/plan.h"

namespace tempe::compiler {

/// A plan under construction, with the places of the values that are in memory so far.
class PlanBuilder {
 public:
  PlanBuilder(ir::ProgramOp program, const Target& target);

  /// Begins a step. Until the next, slots that are looked up count as its reads, and new ones as its writes.
  runtime::Step& add_step();
  int add_slot(ArrayType type);
  /// A row-major slot for a value.
  runtime::View store(mlir::Value value);
  /// Where a stored value lies, or a view or reshape of one.
  runtime::View find(mlir::Value value);
  int add_kernel(KernelBody body);

  runtime::Plan finish(mlir::ValueRange results);

  const Target& target;

 private:
  runtime::Plan plan_;
  llvm::DenseMap<mlir::Value, runtime::View> views_;
  std::map<std::string, int> kernels_;
};

}  // namespace tempe::compiler
