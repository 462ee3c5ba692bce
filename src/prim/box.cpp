#include "prim/box.h"

#include <algorithm>
#include <numeric>

namespace tempe {
namespace {

int64_t last_of(const Range& range) { return range.start + ((range.count - 1) * range.step); }

/// The distance between neighbours, or 0 if there are none, which `gcd` passes over.
int64_t spacing(const Range& range) { return range.count > 1 ? range.step : 0; }

Range from_to(int64_t first, int64_t last, int64_t step) {
  step = std::max<int64_t>(step, 1);
  return {first, ((last - first) / step) + 1, step};
}

}  // namespace

Box whole_box(const Shape& shape) {
  Box box(shape.size());
  std::ranges::transform(shape, box.begin(), [](int64_t extent) { return Range{0, extent}; });
  return box;
}

Shape shape_of(const Box& box) {
  Shape shape(box.size());
  std::ranges::transform(box, shape.begin(), &Range::count);
  return shape;
}

Box hull(std::span<const Box> boxes) {
  Box result = boxes.front();
  for (const Box& box : boxes) {
    std::ranges::transform(result, box, result.begin(), [](const Range& a, const Range& b) {
      return from_to(std::min(a.start, b.start), std::max(last_of(a), last_of(b)),
                     std::gcd(std::gcd(spacing(a), spacing(b)), a.start - b.start));
    });
  }
  return result;
}

bool contains(const Box& outer, const Box& inner) {
  return std::ranges::equal(outer, inner, [](const Range& a, const Range& b) {
    return a.start <= b.start && last_of(b) <= last_of(a) &&
           std::gcd(spacing(b), b.start - a.start) % a.step == 0;
  });
}

Box image(const IndexMap& map, const Shape& extents) {
  Box box(map.axes());
  for (int axis = 0; axis < map.axes(); ++axis) {
    int64_t first = map.offset(axis);
    int64_t last = first;
    int64_t step = 0;
    for (int loop = 0; loop < map.loops(); ++loop) {
      const int64_t coefficient = map.coefficient(axis, loop);
      (coefficient < 0 ? first : last) += coefficient * (extents[loop] - 1);
      step = std::gcd(step, coefficient);
    }
    box[axis] = from_to(first, last, step);
  }
  return box;
}

IndexMap within(IndexMap map, const Box& box) {
  for (int axis = 0; axis < map.axes(); ++axis) {
    map.offset(axis) = (map.offset(axis) - box[axis].start) / box[axis].step;
    for (int loop = 0; loop < map.loops(); ++loop) map.coefficient(axis, loop) /= box[axis].step;
  }
  return map;
}

ReshapedPart reshaped_part(const Shape& source, const Shape& target, const Box& box) {
  const Strides from = row_major_strides(source);
  const Strides to = row_major_strides(target);
  // A stride that both shapes have cuts their axes into groups, which are reshaped apart.
  Strides cuts = {element_count(source)};
  for (const int64_t stride : from) {
    if (stride < cuts.back() && std::ranges::count(to, stride) > 0) cuts.push_back(stride);
  }
  const int groups = static_cast<int>(cuts.size()) - 1;
  ReshapedPart part{whole_box(source), Shape(groups, 1), IndexMap(static_cast<int>(target.size()), groups)};
  for (int group = 0; group < groups; ++group) {
    const int64_t unit = cuts[group + 1];
    const auto is_member = [&](int64_t stride) { return unit <= stride && stride < cuts[group]; };
    int64_t first = 0;
    int64_t last = 0;
    for (const int axis : all_axes(target.size())) {
      if (!is_member(to[axis])) continue;
      const int64_t stride = to[axis] / unit;
      part.map.coefficient(group, axis) = spacing(box[axis]) * stride;
      first += box[axis].start * stride;
      last += last_of(box[axis]) * stride;
    }
    // The axes inside the first one with several positions stay whole, so that the elements stay adjacent.
    for (const int axis : all_axes(source.size())) {
      if (!is_member(from[axis])) continue;
      const int64_t stride = from[axis] / unit;
      if (part.merged[group] == 1) {
        part.source[axis] = from_to(first / stride, last / stride, 1);
        first %= stride;
        last %= stride;
      }
      part.merged[group] *= part.source[axis].count;
    }
    part.map.offset(group) = first;
  }
  return part;
}

}  // namespace tempe
