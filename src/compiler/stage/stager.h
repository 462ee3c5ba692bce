#pragma once

#include "compiler/stage/plan_builder.h"

namespace tempe::compiler {

/// Turns the members of a pipeline into the loop nests that each tile goes through. For a row-wise softmax:
///
///     1. m = max(x)
///     2. e = exp(x - m);  s = sum(e)      m, e and s stay in scratch memory
///     3. out = e / s
///
/// Members with the same loops share a nest, unless one needs a finished reduction of the other. A value that
/// an earlier nest has computed is kept for a later one if that is cheaper than computing it again.
runtime::Pipeline stage_pipeline(ir::PipelineOp pipeline, PlanBuilder& plan);

}  // namespace tempe::compiler
