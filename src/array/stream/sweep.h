#pragma once

#include <span>
#include <vector>

#include "array/stream/collector.h"
#include "array/stream/passes.h"
#include "array/stream/reader.h"
#include "base/location.h"
#include "base/progress.h"

namespace tempe::stream {

/// What becomes of a result.
struct Output {
  enum class Keep : uint8_t { No, Anywhere, InMemory };

  Keep keep = Keep::Anywhere;
  std::vector<BlockSink*> sinks;
};

/// What is known of each value while a program runs.
struct Place {
  Input input;  ///< Once it is there.
  Output output{Output::Keep::No};
  Location site;
  int line = 0;
};

/// Runs the pieces of one pass on the pool: each task reads or decodes its part of the leaves, runs its plan
/// and hands the results on, so that input, arithmetic and output overlap. Gives the roots that are kept or
/// held, and null for the others. `reserve` is memory that those must leave free, for later passes.
/// The pass is the first of `passes`; the others only count when an error says how much memory is needed.
std::vector<std::shared_ptr<Store>> sweep(const Graph& graph, std::span<const Pass> passes,
                                          std::span<const Place> places, int64_t reserve, Progress& progress);

/// Only a box of the grid. Gives the partial results of each root that need other pieces.
std::vector<std::vector<Collector::Partial>> sweep_part(const Graph& graph, const Pass& pass,
                                                        const Box& positions, std::span<const Place> places);

/// Raises the error of `sweep` if the first of the passes does not fit in this process.
void check_room(const Graph& graph, std::span<const Pass> passes, std::span<const Place> places);

/// What the budget leaves.
int64_t free_memory();

}  // namespace tempe::stream
