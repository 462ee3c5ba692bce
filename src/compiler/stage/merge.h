#pragma once

#include <vector>

#include "compiler/codegen/target.h"
#include "compiler/stage/nest.h"
#include "prim/reduction.h"

/// How the partial results of a reduction combine, from tile to tile and from block to block. A state has
/// fields:
///
///     sum, prod, min, max    value
///     argmin, argmax         index, value
///     deviations             squared deviations, mean, count
namespace tempe::compiler {

/// The state of no elements, for a reduction whose `combiner` works in `type`.
std::vector<Scalar> empty_state(Reduction kind, DType type);

/// Adds the instructions that merge the state `other` into the one that lies in `state`.
void merge_into(Nest& nest, Reduction kind, const std::vector<Storage>& state, const std::vector<int>& other,
                bool reduced);

/// See `runtime::Accumulator::merge_kernel`.
KernelBody merge_kernel(Reduction kind, DType type, const Target& target);

}  // namespace tempe::compiler
