#pragma once

#include "ir/dialect.h"

namespace tempe::compiler {

/// Chooses each pipeline's tile and block, and orders its dimensions as they lie in memory.
///
/// Outer dimensions are cut first, until the tile's largest array fits the nearest caches or a member
/// would lose by a shorter piece. Dimensions that need no cut are dropped. Blocks group the tiles into up to
/// 256 tasks, and into fewer where each would need its own copy of a large partial result.
///
/// Only shapes and strides count, never threads or memory: the blocks fix the order of every sum.
void choose_tiles(ir::ProgramOp program);

}  // namespace tempe::compiler
