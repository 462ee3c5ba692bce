#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "base/prefetch.h"
#include "store/train.h"

namespace tempe::stores {

/// The rows of a window lie anywhere, so this asks for those of as many later entries as example `i` has.
template <class T>
void fetch_ahead(const T* window, int64_t width, const Block& block, const int32_t* slots, int64_t i) {
  constexpr int64_t kAhead = 96;
  const int64_t ahead = width == 1 ? kAhead : kAhead / 4;
  const int64_t last = std::min(block.offsets[i + 1] + ahead, block.offsets.back());
  for (int64_t e = block.offsets[i] + ahead; e < last; ++e) {
    prefetch(window + (slots[e] * width));
    if (width > 1) prefetch(window + (slots[e] * width) + width - 1);
  }
}

/// The `width` products of example `i` with the rows of a window.
template <class T>
void predict(const T* window, int64_t width, const Block& block, const int32_t* slots, int64_t i, double* p) {
  const double* const x = block.values.as<double>();
  const int64_t first = block.offsets[i];
  const int64_t last = block.offsets[i + 1];
  if (width == 1) {
    constexpr int64_t kLanes = 4;
    std::array<double, kLanes> sums{};
    int64_t e = first;
    for (; e + kLanes <= last; e += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane) sums[lane] += x[e + lane] * window[slots[e + lane]];
    }
    for (; e < last; ++e) sums[0] += x[e] * window[slots[e]];
    *p = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return;
  }
  std::fill_n(p, width, 0);
  for (int64_t e = first; e < last; ++e) {
    const T* const row = window + (slots[e] * width);
    for (int64_t c = 0; c < width; ++c) p[c] += x[e] * row[c];
  }
}

/// The arithmetic of training, on the values of a window. It is done in float64 and in the examples' order,
/// so that no bit depends on where a window ends.
class Stepper {
 public:
  /// What each row of the window takes here.
  static int64_t bytes_per_row(int64_t width, bool sums_up) { return sums_up ? (8 * width) + 4 : 0; }

  /// Unless `sums_up`, every step has one example. `gradient` is null for a built-in loss.
  Stepper(const Training& training, const ExampleGradient* gradient, int64_t label_width, Dense window,
          bool sums_up);

  /// Takes in the examples. A step ends after each multiple of `step`, and at `end`, unless `step` is 0.
  void run(const Block& block, const int32_t* slots, int64_t step, int64_t end);

  /// The sums of the step under way, with a row for each slot. A row that an example has touched does not
  /// start with the bits of 0, but with those of -0 instead.
  const Dense& sums() const { return sums_; }
  /// Ends a step of so many examples, of which `last` is the last, for all of the first `slots` that it has
  /// touched.
  void apply_to_all(int64_t slots, int64_t examples, int64_t last);

  double loss = 0;  ///< The sum over the examples so far.

 private:
  template <class T, bool kIsNarrow>
  class Loop;

  template <class F>
  void with_loop(const F& f);

  const Training& training_;
  int64_t label_width_;
  Dense window_;
  Dense sums_;
  Dense touched_;  ///< The slots whose sums are in use.
  int64_t touched_count_ = 0;
  Dense p_;
  Dense y_;
  Dense g_;
  std::function<void()> gradient_;
};

}  // namespace tempe::stores
