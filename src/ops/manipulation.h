#pragma once

#include <span>
#include <vector>

#include "array/array.h"
#include "ops/axes.h"

/// Rearranging and joining. See `view.h` for the rearrangements that can be written through.
namespace tempe::ops {

/// The same value. If it is computed it gets memory of its own, so that it neither keeps a larger array alive
/// nor depends on borrowed memory.
Array copy(const Array& x);

/// In row-major order. One extent may be -1, for whatever is left.
Array reshape(const Array& x, const Shape& shape);
Array flatten(const Array& x);

/// Axis i of the result is axis `order[i]` of `x`.
Array permute_dims(const Array& x, const Axes& order);
/// Swaps the last two axes.
Array matrix_transpose(const Array& x);
Array moveaxis(const Array& x, const Axes& sources, const Axes& destinations);

/// Adds axes of extent 1, at these places of the result.
Array expand_dims(const Array& x, const Axes& axes);
/// Drops axes of extent 1: these, or all.
Array squeeze(const Array& x, const OptionalAxes& axes = {});
Array flip(const Array& x, const OptionalAxes& axes = {});

/// The positions `range` along one axis, which must exist and hold them.
Array slice_along(const Array& x, int axis, Range range);

Array broadcast_to(const Array& x, const Shape& shape);
std::vector<Array> broadcast_arrays(std::span<const Array> arrays);

/// Joins along an existing axis, or along a new one. The parts are promoted to one type.
Array concat(std::span<const Array> parts, int axis = 0);
Array stack(std::span<const Array> parts, int axis = 0);

/// Shifts the elements along an axis; those that leave come back at the other end.
Array roll(const Array& x, int64_t shift, int axis);

/// Repeats the whole array along each of the last axes.
Array tile(const Array& x, const Shape& repetitions);

/// The differences of neighbours along an axis, taken `order` times.
Array diff(const Array& x, int axis = -1, int64_t order = 1);

}  // namespace tempe::ops
