#pragma once

#include <string>

#include "array/stream/sweep.h"

namespace tempe::stream {

/// As `sweep`, with a box of the pass's pieces on each worker of the cluster. A worker reads its own part of
/// the files, and keeps its part of the large roots. Every root is given, and none has gone to its sinks yet.
/// None if the pass is left to this process.
std::optional<std::vector<std::shared_ptr<const BlockSource>>> sweep_on_cluster(
    const Graph& graph, std::span<const Pass> passes, std::span<const Place> places);

/// Has the workers keep what they read of an input from now on. False unless they can read it, or have it.
bool keep_on_cluster(const Input& input);

/// A line for each pass, with the bytes that it will move. Empty without a cluster.
std::string describe_on_cluster(const Graph& graph, std::span<const Pass> passes,
                                std::span<const Place> places);

}  // namespace tempe::stream
