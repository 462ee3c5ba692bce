#pragma once

#include <span>

#include "compiler/stage/schedule.h"

/// What a pipeline over more data than the caches hold can do to keep memory busy while it computes.
namespace tempe::compiler {

/// Sends large results past the caches, which saves reading the memory that they overwrite. It takes rows
/// that are aligned, and no later stage that loads them.
void stream_large_results(std::span<Scheduled> nests, const runtime::Pipeline& pipeline,
                          const Target& target);

/// Only the first stage to touch an input waits for memory, and memory idles while the tile is computed. So
/// every stage asks for a part of the next tile, in proportion to its own time. It takes inputs whose tiles
/// follow each other.
void prefetch_next_tile(std::span<Scheduled> nests, const runtime::Pipeline& pipeline);

/// Where a tile touches more rows of an input than the hardware can follow, each load asks for the memory
/// further along its row.
void prefetch_along_rows(std::span<Scheduled> nests, const runtime::Pipeline& pipeline);

/// Loads at scattered places hide the steady streams beside them from the hardware, so in a nest that gathers
/// or scatters, the loads of indices and values ask for their own memory further on.
void prefetch_beside_gathers(std::span<Scheduled> nests, const runtime::Pipeline& pipeline);

/// Has a nest that gathers from a large array, or adds into one, ask for each row or element some rounds
/// before it loads it.
void look_ahead_for_gathers(Scheduled& nest);

}  // namespace tempe::compiler
