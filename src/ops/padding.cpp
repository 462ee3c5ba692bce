#include "ops/padding.h"

#include <algorithm>
#include <array>

#include "array/primitives.h"
#include "base/error.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"
#include "ops/searching.h"
#include "ops/sparse.h"
#include "ops/statistics.h"

namespace tempe::ops {
namespace {

constexpr std::array<std::string_view, 11> kModes = {"constant", "empty",     "edge",        "wrap",
                                                     "reflect",  "symmetric", "linear_ramp", "maximum",
                                                     "minimum",  "mean",      "median"};

/// The `width` slices that follow the end of `x` along the axis, in any shape that broadcasts to theirs.
Array continuation(const Array& x, int axis, int64_t width, const std::string& mode,
                   const std::optional<Array>& value) {
  if (mode == "constant" || mode == "empty") return value.value_or(Array(Scalar(false)));
  const int64_t n = x.shape()[axis];
  if (n == 0) fail(ErrorKind::Value, "the mode '{}' cannot extend axis {}, which is empty", mode, axis);
  const auto last = [&](int64_t count) { return slice_along(x, axis, {n - count, count}); };
  const auto cycled = [&](const Array& period) {
    const int64_t length = period.shape()[axis];
    if (width <= length) return slice_along(period, axis, {0, width});
    Shape copies(x.rank(), 1);
    copies[axis] = ceil_div(width, length);
    return slice_along(tile(period, copies), axis, {0, width});
  };
  if (mode == "edge" || (mode == "reflect" && n == 1)) return last(1);
  if (mode == "wrap") return cycled(x);
  if (mode == "reflect" || mode == "symmetric") {
    const int64_t skipped = mode == "reflect" ? 1 : 0;
    const Array back = slice_along(x, axis, {n - 1 - skipped, n - skipped, -1});
    return cycled(width <= n - skipped
                      ? back
                      : concat(std::array{back, slice_along(x, axis, {skipped, n - skipped})}, axis));
  }
  if (mode == "linear_ramp") {
    const Array end = astype(value.value_or(Array(Scalar(false))), DType::F64);
    const Array steps = expand_dims(flip(arange(width)), other_axes({axis}, x.rank()));
    const Array ramp = (steps * ((last(1) - end) / width)) + end;
    return is_integer(x.type()) ? floor(ramp) : ramp;
  }
  const int64_t length = value ? std::min(astype(*value, DType::I64).item().as<int64_t>(), n) : n;
  if (length < 1) fail(ErrorKind::Value, "the mode '{}' needs at least one element, not {}", mode, length);
  const Axes along = {axis};
  if (mode == "maximum") return max(last(length), along, true);
  if (mode == "minimum") return min(last(length), along, true);
  const Array centre = mode == "mean" ? mean(last(length), along, true) : median(last(length), along, true);
  return is_integer(x.type()) ? round(centre) : centre;
}

}  // namespace

Array repeat(const Array& x, const Array& counts, int axis) {
  axis = checked_axis(axis, x.rank());
  const int64_t extent = x.shape()[axis];
  if (!is_same_kind_cast(counts.type(), DType::I64) && counts.size() > 0) {
    fail(ErrorKind::Type, "numbers of repetitions must be integers, not {}", name_of(counts.type()));
  }
  if (!broadcasts_to(counts.shape(), {extent})) {
    fail(ErrorKind::Shape, "{} slices need one number of repetitions or as many, not {}", extent,
         to_string(counts.shape()));
  }
  const Array times = astype(counts, DType::I64);
  if (counts.size() == 1 && is_sparse(x)) {
    const int64_t copies = times.item().as<int64_t>();
    return sparse_kron(x, ones(axis == 0 ? Shape{copies, 1} : Shape{1, copies}, DType::Bool));
  }
  if (counts.size() == 1) {
    Shape shape = x.shape();
    shape.insert(shape.begin() + axis + 1, times.item().as<int64_t>());
    const Array copies = broadcast_to(expand_dims(x, {axis + 1}), shape);
    shape[axis + 1] *= extent;
    shape.erase(shape.begin() + axis);
    return reshape(copies, shape);
  }
  if (extent == 0) return x;
  const std::array facts = {min(times), sum(astype(times, DType::F64)), cumulative_sum(times, 0)};
  compute(facts);
  const auto total = facts[1].item().as<double>();
  if (facts[0].item().as<int64_t>() < 0 || total > kMaxElements) {
    fail(ErrorKind::Value, "numbers of repetitions cannot be negative, or add up to more than 2^56");
  }
  // The source moves on by as many slices as end at a position.
  const Array length = zeros({static_cast<int64_t>(total)}, DType::Bool);
  const Array ends = prim::call("bincount", std::array{facts[2], ones({extent}, DType::I64), length}).front();
  return moveaxis(prim::gather(moveaxis(x, {axis}, {0}), std::array{cumulative_sum(ends, 0)}), {0}, {axis});
}

Array sliding_windows(const Array& x, int64_t length, int axis) {
  axis = checked_axis(axis, x.rank());
  const int64_t n = x.shape()[axis];
  if (length < 0 || length > n) fail(ErrorKind::Value, "{} slices have no window of {}", n, length);
  const Array positions = expand_dims(arange(n - length + 1), {1}) + arange(length);
  return moveaxis(prim::gather(moveaxis(x, {axis}, {0}), std::array{positions}), {0, 1}, {axis, -1});
}

Array pad(const Array& x, const Array& widths, const std::string& mode, const std::optional<Array>& values) {
  if (std::ranges::find(kModes, mode) == kModes.end())
    fail(ErrorKind::Value, "'{}' is not a mode of padding", mode);
  if (!is_integer(widths.type()))
    fail(ErrorKind::Type, "widths must be integers, not {}", name_of(widths.type()));
  const auto of_side = [&](const Array& pairs, int64_t axis, int64_t side) {
    return index(broadcast_to(pairs, {x.rank(), 2}), std::array<Index, 2>{axis, side});
  };
  Array result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    std::vector<Array> parts = {result};
    for (const int side : {0, 1}) {
      Shape shape = result.shape();
      shape[axis] = of_side(widths, axis, side).item().as<int64_t>();
      check_shape(shape);
      if (shape[axis] == 0) continue;
      // What goes before an array is what follows its mirror image.
      const auto facing = [&](const Array& part) { return side == 0 ? flip(part, Axes{axis}) : part; };
      const auto value = values ? std::optional(of_side(*values, axis, side)) : std::nullopt;
      const Array part = continuation(facing(result), axis, shape[axis], mode, value);
      parts.insert(side == 0 ? parts.begin() : parts.end(),
                   facing(broadcast_to(astype(part, x.type()), shape)));
    }
    result = concat(parts, axis);
  }
  return result;
}

}  // namespace tempe::ops
