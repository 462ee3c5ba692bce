#pragma once

#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "compiler/codegen/target.h"
#include "prim/scalar_op.h"

namespace tempe::compiler {

/// The pieces that kernels are made of: loops, vector loads and stores of any stride, and folds across lanes.
/// Strides and distances are in elements. A null mask means every lane; lanes outside a mask touch no memory.
class VectorBuilder : public llvm::IRBuilder<> {
 public:
  using Values = std::vector<llvm::Value*>;

  VectorBuilder(llvm::Function& function, const Target& target);

  llvm::Value* argument(int position, llvm::Type* type);
  llvm::Value* constant(DType type, uint64_t bits);

  /// `for (i = first; i < limit; i += step) carried = body(i, carried)`. Returns the last `i`.
  llvm::Value* loop(llvm::Value* first, llvm::Value* limit, int64_t step, Values& carried,
                    llvm::function_ref<Values(llvm::Value*, Values)> body);

  /// The mask of the first `count` lanes, which may be more than there are.
  llvm::Value* first_lanes(llvm::Value* count, int lanes);
  /// `first`, `first + stride`, ... as int64.
  llvm::Value* ramp(llvm::Value* first, llvm::Value* stride, int lanes);

  llvm::Value* advance(DType type, llvm::Value* address, llvm::Value* distance);
  llvm::Value* load(DType type, llvm::Value* address);
  /// Every `count`th element from `place` on, out of `count` whole vectors.
  llvm::Value* load_interleaved(DType type, llvm::Value* address, int count, int place, int lanes);
  llvm::Value* load(DType type, llvm::Value* address, llvm::Value* stride, int lanes, llvm::Value* mask);
  llvm::Value* gather(DType type, llvm::Value* address, llvm::Value* distances, llvm::Value* mask);
  /// Lane by lane, which is quicker than the gather instructions of AMD's CPUs and of many of Intel's.
  llvm::Value* load_each(DType type, llvm::Value* address, int lanes,
                         llvm::function_ref<llvm::Value*(int)> distance);
  void store(llvm::Value* scalar, llvm::Value* address);
  void store(llvm::Value* vector, llvm::Value* address, llvm::Value* stride, llvm::Value* mask);

  /// As many vectors again, which hold the first lane of each, then the second of each, and so on.
  Values interleave(llvm::ArrayRef<llvm::Value*> vectors);
  /// Stores an aligned vector past the caches.
  void stream(llvm::Value* vector, llvm::Value* address);
  /// Asks for memory to be brought into the second-level cache. The address need not be valid.
  void prefetch(llvm::Value* address, int64_t bytes);

  llvm::Value* scalar_op(ScalarOp op, DType operand_type, DType result_type,
                         llvm::ArrayRef<llvm::Value*> operands);
  /// Fused where the CPU can.
  llvm::Value* multiply_add(llvm::Value* a, llvm::Value* b, llvm::Value* addend);
  /// Folds the values pairwise, lane by lane.
  llvm::Value* fold(ScalarOp op, DType type, Values values);
  /// As `fold` for the `Min` or `Max` of floats, but looks for NaN once. A NaN counts as `for_nan`, unless
  /// that is null.
  llvm::Value* extreme(ScalarOp op, DType type, const Values& values, llvm::Value* for_nan);
  /// Folds the lanes of each vector into a scalar. The vectors share their shuffles, as in a transposition.
  Values fold_lanes(ScalarOp op, DType type, const Values& vectors);

 private:
  llvm::Type* memory_type(DType type);
  llvm::Value* from_memory(DType type, llvm::Value* value);
  llvm::Value* to_memory(llvm::Value* value);
  llvm::Value* load_and_pick(DType type, llvm::Value* address, int stride, int first, int span, int lanes);

  llvm::Function& function_;
  const Target& target_;
};

}  // namespace tempe::compiler
