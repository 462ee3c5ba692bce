#pragma once

#include <optional>

#include "compiler/stage/nest.h"

namespace tempe::compiler {

/// Writes out each round of a short loop, so that vectors can run along a long one and have no idle lanes:
///
///     for i, c in 3:  y[i, c] = x[i, c] * w[c]     becomes     for i:  y[i, 0] = x[i, 0] * w[0]
///                                                                      y[i, 1] = x[i, 1] * w[1] ...
///
/// None if tiles cut the loop, if it is one of several that reduce, or if the nest would grow too large.
std::optional<Nest> expand_loop(const Nest& nest, int loop);

}  // namespace tempe::compiler
