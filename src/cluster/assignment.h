#pragma once

#include <functional>
#include <optional>
#include <span>

#include "cluster/intervals.h"
#include "runtime/plan.h"

namespace tempe::cluster {

/// What some blocks of a pipeline do with a slot, in bytes from its first element.
struct SlotUse {
  int slot = 0;
  Intervals read;
  Intervals written;
  Intervals kept;      ///< Of those, what stays with the worker...
  Intervals returned;  ///< ...and what goes back at once: partial results, and small ones.
};

/// One worker's part of a pipeline.
struct Assignment {
  Box blocks;
  std::vector<SlotUse> uses;
  /// For each accumulator, the copies that it makes whole, as `runtime::take_merges` has them. Empty if it
  /// makes parts of copies.
  std::vector<std::vector<int64_t>> covers;
  /// For each stage that folds runs, the rows that it starts. Later workers may add to the last.
  std::vector<Range> rows;
};

/// Of some bytes of a slot, those that a worker does not have.
using Lacking = std::function<Intervals(int worker, int slot, const Intervals& bytes)>;

/// A step as it would be dealt out.
struct Deal {
  std::vector<int> workers;
  std::vector<Assignment> parts;
  int64_t to_workers = 0;
  int64_t returned = 0;
};

Shape grid_of(const runtime::Pipeline& pipeline);

/// None if what the blocks write cannot be listed. The offsets of runs must be here, unless their
/// slot has no buffer; the rows are then a guess.
std::optional<Assignment> assign(const runtime::Plan& plan, const runtime::Step& step,
                                 std::span<const Dense> slots, const Box& blocks);

/// Whether the accumulator's blocks write the result itself, so that nothing is left to merge.
inline bool is_finished(const runtime::Accumulator& accumulator) {
  return accumulator.copies == 1 && accumulator.mirror == 0;
}

}  // namespace tempe::cluster
