#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/shape.h"

namespace tempe {

/// A set of loops, one bit each.
using LoopSet = uint64_t;

constexpr LoopSet loop_bit(int loop) { return LoopSet{1} << loop; }

/// An offset and one stride for each axis or loop, in elements.
struct Layout {
  int64_t offset = 0;
  Strides strides;
  bool operator==(const Layout&) const = default;
};

/// An affine map from the counters of some loops to the indices of an array. Every view is one:
///
///     x.T           (i, j) -> (j, i)
///     x[3::2]       (i)    -> (2 i + 3)
///     x[None, :]    (i, j) -> (j)
///
/// A loop of extent 1 has no coefficients, so equal views have equal maps.
class IndexMap {
 public:
  IndexMap() = default;
  /// All zero.
  IndexMap(int loops, int axes) : loops_(loops), cells_(static_cast<size_t>(axes) * (loops + 1)) {}

  static IndexMap identity(const Shape& extents);
  /// Axis `a` is indexed by loop `loops[a]`, or is always 0 if that is negative.
  static IndexMap of_loops(const Shape& extents, const Axes& loops);
  static IndexMap slice(std::span<const Range> ranges);
  /// The view of an array of shape `source` as `target`; none if that merges axes.
  static std::optional<IndexMap> reshape(const Shape& source, const Shape& target);

  int loops() const { return loops_; }
  int axes() const { return static_cast<int>(cells_.size()) / (loops_ + 1); }
  int64_t& coefficient(int axis, int loop) { return cells_[cell(axis, loop)]; }
  int64_t coefficient(int axis, int loop) const { return cells_[cell(axis, loop)]; }
  int64_t& offset(int axis) { return coefficient(axis, loops_); }
  int64_t offset(int axis) const { return coefficient(axis, loops_); }
  const std::vector<int64_t>& cells() const { return cells_; }

  /// This map, and then `view` on its result.
  IndexMap then(const IndexMap& view) const;
  /// The layout over the loops, of an array with the given layout.
  Layout apply(const Layout& array) const;
  /// Only `count` axes, from `first` on.
  IndexMap only_axes(int first, int count) const;

  LoopSet used_loops() const;
  /// The loop whose counter is this axis's index, as it is; or -1.
  int loop_of(int axis) const;
  /// The axis that `loop_of` maps to this loop; or -1.
  int axis_of(int loop) const;
  /// Whether loops of these extents only reorder and repeat an array of that shape: no slice, and no split
  /// axis.
  bool is_plain(const Shape& extents, const Shape& array) const;

  auto operator<=>(const IndexMap&) const = default;

 private:
  size_t cell(int axis, int loop) const { return (static_cast<size_t>(axis) * (loops_ + 1)) + loop; }

  int loops_ = 0;
  std::vector<int64_t> cells_;
};

/// The loops whose extent is not 1.
LoopSet proper_loops(const Shape& extents);

/// 0, 1, ... `count - 1`.
Axes all_axes(size_t count);

}  // namespace tempe
