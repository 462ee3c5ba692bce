#pragma once

#include <array>
#include <cstdint>

#include "job.h"
#include "tempe/base/prefetch.h"

namespace tempe::dnn {

/// Asks for the memory that the next tiles will touch, a little at a time, while the present ones are
/// multiplied. Tiles take a few lines from each of several rows, which the processor does not foresee.
class ReadAhead {
 public:
  /// The images are cut into so many tiles each, and `step` is called `steps` times for a batch of them.
  ReadAhead(int64_t tiles, int64_t batch, int64_t steps) : tiles_(tiles), batch_(batch), steps_(steps) {}

  /// `shape` is that of one image of floats.
  void add(const void* images, const Shape& shape) {
    if (count_ == arrays_.size()) return;
    constexpr int64_t kRowsAhead = 5;
    const int64_t row = shape[2] * shape[3] * int64_t{sizeof(float)};
    const int64_t tile = shape[1] * row / tiles_;
    arrays_[count_++] = {reinterpret_cast<uintptr_t>(images) + (kRowsAhead * row), tile,
                         round_up(ceil_div(tile * batch_, steps_), kLine)};
  }

  /// Of the batch that starts with the tile `first`.
  void step(int64_t first, int64_t number) const {
    for (size_t i = 0; i < count_; ++i) {
      const auto [start, tile, share] = arrays_[i];
      const uintptr_t from = start + (first * tile) + (number * share);
      for (int64_t at = 0; at < share; at += kLine) prefetch(reinterpret_cast<const void*>(from + at));
    }
  }

 private:
  static constexpr int64_t kLine = 64;

  struct Array {
    uintptr_t start;
    int64_t tile;   ///< Bytes for each tile.
    int64_t share;  ///< Bytes for each step.
  };

  int64_t tiles_;
  int64_t batch_;
  int64_t steps_;
  std::array<Array, 3> arrays_{};
  size_t count_ = 0;
};

}  // namespace tempe::dnn
