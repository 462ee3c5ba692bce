#pragma once

#include "ir/dialect.h"

namespace tempe::compiler {

/// Marks the operations that get a loop nest of their own. Every other element-wise operation is computed
/// inside the nests that read it, again in each pass if need be, since that is cheaper than storing it. The
/// anchors are:
///
/// - reductions and products;
/// - results, and what a call, a reshape or a gather needs in memory (views of these cost nothing, and are
///   not marked);
/// - values that inlining would compute several times over: those that are broadcast, the small operand of a
///   product, those read through several slices (unless they are one cheap step), and long chains with very
///   many readers;
/// - a concatenation that is read through a slice;
/// - the end of a chain that has grown too costly to compile as one kernel.
void choose_anchors(ir::ProgramOp program);

}  // namespace tempe::compiler
