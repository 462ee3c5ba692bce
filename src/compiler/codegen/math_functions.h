#pragma once

#include "compiler/codegen/math_builder.h"
#include "prim/scalar_op.h"

namespace tempe::compiler {

/// Emits a transcendental function of floats, over libm's whole domain. The commonest are inline, since a
/// call spills every vector register; the others call SLEEF, or libm on a portable target.
llvm::Value* emit_function(const MathBuilder& math, ScalarOp op, Values operands);

}  // namespace tempe::compiler
