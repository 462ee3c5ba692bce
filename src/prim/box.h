#pragma once

#include <span>
#include <vector>

#include "prim/index_map.h"

namespace tempe {

/// Part of an array: one range for each axis. Every range ascends and has at least one position.
using Box = std::vector<Range>;

Box whole_box(const Shape& shape);
Shape shape_of(const Box& box);

/// The smallest box that holds them all. There is at least one.
Box hull(std::span<const Box> boxes);
bool contains(const Box& outer, const Box& inner);

/// The smallest box that holds every index that `map` gives, for loops of these extents.
Box image(const IndexMap& map, const Shape& extents);

/// `map`, with its indices counted within a box that holds its image.
IndexMap within(IndexMap map, const Box& box);

/// Where part of a reshaped array comes from:
///
///     slice(reshape(x, target), box)   is   view(reshape(slice(x, source), merged), map)
struct ReshapedPart {
  Box source;
  Shape merged;
  IndexMap map;
};

ReshapedPart reshaped_part(const Shape& source, const Shape& target, const Box& box);

}  // namespace tempe
