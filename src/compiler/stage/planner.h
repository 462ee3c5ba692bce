#pragma once

#include "compiler/codegen/target.h"
#include "ir/dialect.h"
#include "runtime/plan.h"

namespace tempe::compiler {

/// The plan of a fused and tiled program. Each stored value gets a slot, which is freed after its last
/// reader.
runtime::Plan plan_program(ir::ProgramOp program, const Target& target);

}  // namespace tempe::compiler
