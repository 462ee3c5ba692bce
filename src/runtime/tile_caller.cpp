#include "runtime/tile_caller.h"

#include <bit>

#include "base/error.h"

namespace tempe::runtime {

TileCaller::TileCaller(const Stage& stage, std::span<const Dense> slots,
                       const std::shared_ptr<Buffer>& scratch, std::span<const Location> sites)
    : stage_(stage),
      call_(stage.call),
      operation_(catalog::find_operation(call_.operation)),
      site_(sites[call_.site]) {
  for (size_t i = 0; i < call_.types.size(); ++i) {
    const Address& address = stage.addresses[i];
    // Scratch memory counts as borrowed: the next tile changes it, whoever holds it.
    arrays_.push_back({.buffer = address.space == Address::Space::Slot
                                     ? slots[address.id].buffer
                                     : Buffer::borrow(scratch->data(), scratch),
                       .type = call_.types[i],
                       .shape = Shape(call_.loops[i].size()),
                       .strides = Strides(call_.loops[i].size())});
  }
}

void TileCaller::call(const int64_t* arguments) {
  const int64_t* addresses = arguments + stage_.loops;
  const int64_t* strides = addresses + arrays_.size();
  for (size_t i = 0; i < arrays_.size(); ++i, strides += stage_.loops) {
    Dense& array = arrays_[i];
    array.data = std::bit_cast<std::byte*>(addresses[i]);
    for (int axis = 0; axis < array.rank(); ++axis) {
      array.shape[axis] = arguments[call_.loops[i][axis]];
      array.strides[axis] = strides[call_.loops[i][axis]];
    }
  }
  try {
    catalog::invoke(*operation_, std::span(arrays_).first(arrays_.size() - 1), std::span(arrays_).last(1));
  } catch (Error& error) {
    if (!error.location.source) error.location = site_;
    throw;
  }
}

}  // namespace tempe::runtime
