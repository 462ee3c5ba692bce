#pragma once

#include "array/array.h"
#include "ops/axes.h"

/// Reductions drop their axes, or leave each with extent 1 under `keepdims`.
namespace tempe::ops {

/// Bool and narrow integers are widened to 64 bits, unless a `type` is given to work in.
Array sum(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false,
          std::optional<DType> type = {});
Array prod(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false,
           std::optional<DType> type = {});

/// NaN if any element is. Reducing no elements is an error.
Array min(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array max(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);

/// Likewise, but NaN only if every element is.
Array nanmin(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array nanmax(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);

/// The int64 position of the first NaN, or else of the first extreme, counted row-major over the axes.
Array argmin(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array argmax(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);

Array any(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array all(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array count_nonzero(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);

/// The type of a mean: float64 for bools and integers.
DType mean_type(DType type);

/// Integers give float64. The variance divides by the count less `correction`.
Array mean(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array var(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false, double correction = 0);
Array stddev(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false, double correction = 0);

/// Running results along one axis, with the types of `sum`, `prod`, `min` and `max`. `include_initial` puts
/// the result for no elements in front.
Array cumulative_sum(const Array& x, int axis, std::optional<DType> type = {}, bool include_initial = false);
Array cumulative_prod(const Array& x, int axis, std::optional<DType> type = {}, bool include_initial = false);
Array cumulative_min(const Array& x, int axis);
Array cumulative_max(const Array& x, int axis);

}  // namespace tempe::ops
