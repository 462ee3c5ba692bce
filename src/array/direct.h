#pragma once

#include <span>

#include "data/dense.h"
#include "prim/reduction.h"

/// Primitives run at once on the calling thread, by one cached loop each, with no graph and no plan. They
/// serve small work, and with fusion off all work: the reference that fused runs are tested against. No array
/// is empty.
namespace tempe::direct {

/// The operands broadcast to the result, which may be any view that they do not overlap. Complex elements can
/// only be copied, or added, subtracted and multiplied into a row-major result.
void map(ScalarOp op, std::span<const Dense* const> operands, const Dense& result);

Dense reduce(Reduction kind, const Dense& x, const Axes& axes);

Dense contract(const Dense& x, const Dense& y);

Dense iota(int64_t count);

}  // namespace tempe::direct
