#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/IR/OwningOpRef.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "prim/program.h"

#include "ir/dialect-decls.inc"
#define GET_OP_CLASSES
#include "ir/op-decls.inc"

namespace tempe::ir {

mlir::RankedTensorType tensor_type(mlir::MLIRContext* context, DType type, const Shape& shape);
DType type_of(mlir::Value value);
Shape shape_of(mlir::Value value);
int64_t count_of(mlir::Value value);

/// The strides that a value has in memory: an argument's own, and row-major for one that is computed.
Strides strides_of(mlir::Value value);

/// The attribute that marks a pipeline's members.
inline constexpr llvm::StringLiteral kLoops = "loops";

mlir::OwningOpRef<ProgramOp> import_program(mlir::MLIRContext& context, const Program& program);

}  // namespace tempe::ir
