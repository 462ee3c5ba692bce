#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/codegen/target.h"
#include "prim/scalar_op.h"

namespace tempe::compiler {

/// The type of one element in a register. Bool is `i1`.
llvm::Type* register_type(llvm::LLVMContext& context, DType type);

/// Emits one scalar operation. The operands are all scalars, or all vectors of one length: any power of two
/// up to 64. An element's result has the same bits at every length. Lanes may hold anything, so nothing traps
/// or gives poison. It may add basic blocks, and leaves the builder at the end of the last.
llvm::Value* emit_scalar(llvm::IRBuilder<>& builder, const Target& target, ScalarOp op, DType operand_type,
                         DType result_type, llvm::ArrayRef<llvm::Value*> operands);

}  // namespace tempe::compiler
