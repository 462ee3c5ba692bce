#pragma once

#include <span>
#include <vector>

#include "array/array.h"
#include "base/location.h"
#include "prim/program.h"

namespace tempe {

/// The part of the graph that some arrays need, apart from the graph itself.
struct Snapshot {
  Program program;
  std::vector<Dense> inputs;
  std::vector<Location> sites;
  std::vector<std::shared_ptr<Node>> results;
  std::vector<std::shared_ptr<Node>> unread;  ///< Inputs still in their sources. With any, it cannot run.
};

/// The results are the arrays that are not computed yet, and those values on the way that someone still holds
/// and that are small, or costly to make again. With `will_run`, the others remember that they have been
/// computed once more.
///
/// Inputs that are views of the same elements become one input, so that the compiler sees what they share.
Snapshot take_snapshot(std::span<const Array> arrays, bool will_run);

}  // namespace tempe
