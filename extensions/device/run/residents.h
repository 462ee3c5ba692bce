#pragma once

#include "run/processor.h"
#include "tempe/data/dense.h"

/// Which buffers have a copy on which device. A copy stays until its buffer goes, or until its room is needed
/// and it is the one that was used longest ago. Where a block is null, the device has no room.
namespace tempe::device {

/// It makes room if it must.
std::shared_ptr<Block> allocate_or_evict(Processor& processor, int64_t bytes);

/// Gives the driver all the memory that no work is using, after it has been found `Full`.
void vacate(Processor& processor);

/// The elements on the device. Memory that is not Tempe's own may change, and so is copied each time. So is
/// part of a buffer if the whole would push others out and `is_brief`.
Located bring(Processor& processor, const Dense& x, bool is_brief = false);

/// As `bring`, for a buffer that nothing else sees. After it is written to, `take_changes` must follow.
Located bring_to_change(Processor& processor, const Dense& x);
void take_changes(const Dense& x, const Located& changed);

/// Whether changes to the elements can come back without undoing others' writes between them.
bool can_be_changed(const Dense& x);
/// Whether the bytes from one end of `a` to the other meet those of `b`.
bool spans_meet(const Dense& a, const Dense& b);

/// From now on, the block has the elements of a new buffer. If that is not Tempe's own, they are copied to
/// it.
void adopt(const Dense& x, std::shared_ptr<Block> block);

struct Whereabouts {
  Processor* processor = nullptr;  ///< That has a copy.
  bool is_stale = false;           ///< Whether the host has none.
  bool can_stay = false;           ///< Whether a copy would be kept.
  int64_t bytes = 0;               ///< That would have to move.
};

Whereabouts whereabouts(const Dense& x);

/// Adds to the seconds that a copy of the buffer would have saved by now, and gives the total.
double charge_rent(const Dense& x, double seconds);

/// Has a fork first bring home what only a device has.
void prepare_for_forks();

}  // namespace tempe::device
