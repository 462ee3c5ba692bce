#pragma once

#include <span>
#include <vector>

#include "array/node.h"
#include "base/location.h"
#include "prim/program.h"
#include "runtime/run.h"

namespace tempe {

/// The part of the graph that some arrays need, apart from the graph itself.
struct Snapshot {
  Program program;
  std::vector<Dense> inputs;  ///< With no buffer, those that are unread.
  std::vector<Location> sites;
  std::vector<int> lines;  ///< Of the values, while profiling.
  std::vector<std::shared_ptr<Node>> results;

  std::vector<std::shared_ptr<Node>> unread;  ///< Inputs still in their sources...
  std::vector<Recipe> reads;                  ///< ...and where.
  std::vector<std::shared_ptr<Node>> totals;  ///< Reductions to one number, which a source may know.

  /// Whether it is to run piece by piece. If not, it cannot run while anything is unread.
  bool streams = false;

  std::string key;                                        ///< Of the graph as it lies, if that was looked up.
  std::shared_ptr<const runtime::Executable> executable;  ///< If it was found. The program is then empty.
};

/// What a snapshot is for.
struct Purpose {
  bool will_run = true;
  bool is_written = false;  ///< Whether the arrays go to sinks.
  bool in_memory = false;   ///< Whether they must end in memory.
};

/// The results are the arrays that are not computed yet, and those values on the way that someone still holds
/// and that are small, or costly to make again. With `will_run`, the others remember that they have been
/// computed once more.
///
/// Inputs that are views of the same elements become one input, so that the compiler sees what they share.
///
/// With `plan_is_enough`, a graph like one that has run lately gets its executable and no program.
Snapshot take_snapshot(std::span<const Array> arrays, const Purpose& purpose, bool plan_is_enough = false);

std::shared_ptr<const runtime::Executable> executable_of(const Snapshot& snapshot);

/// The additions that a primitive takes for each element of its result, given the shape of its first operand.
double own_cost(const Primitive& primitive, const Shape& shape, const Shape& first);

}  // namespace tempe
