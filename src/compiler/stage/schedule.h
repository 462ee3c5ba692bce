#pragma once

#include <vector>

#include "compiler/codegen/target.h"
#include "compiler/stage/nest.h"

namespace tempe::compiler {

struct Scheduled {
  KernelBody body;
  Space space;                    ///< With the body's loops, and the extents of a whole tile.
  std::vector<Storage> accesses;  ///< With strides for the body's loops.
  double vectors = 0;             ///< How many vectors of points a whole tile has.
  int cost = 0;                   ///< Of each, in additions.
};

/// Decides how a nest runs on one tile. It merges loops that are evenly spaced together, picks the loop whose
/// vectors cost least, and unrolls others until the accumulators fill the registers. A matrix product comes
/// out as the usual register-tiled micro-kernel, and a sum of short rows as one that folds several rows at
/// once, by the same rules.
///
/// Only small inner extents and strides become constants, so one kernel serves arrays of any length.
Scheduled schedule(const Nest& nest, const Shape& tile, const Target& target);

/// The least code that runs the nest as it stands: parallel loops must come first. No extent is a constant,
/// and only the strides 0 and 1 are.
KernelBody compact_kernel(const Nest& nest, int vector_loop, const Target& target);

}  // namespace tempe::compiler
