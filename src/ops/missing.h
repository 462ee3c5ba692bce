#pragma once

#include "ops/axes.h"
#include "ops/operand.h"

/// Reductions that skip NaN. Each is otherwise as its namesake in `reductions.h`.
namespace tempe::ops {

Array nansum(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false,
             std::optional<DType> type = {});
Array nanprod(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false,
              std::optional<DType> type = {});

/// NaN where there are no numbers, or no more than `correction`.
Array nanmean(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array nanvar(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false, double correction = 0);
Array nanstd(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false, double correction = 0);

/// They are computed at once, since reducing nothing but NaN is an error.
Array nanargmin(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);
Array nanargmax(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false);

Array nancumsum(const Array& x, int axis, std::optional<DType> type = {});
Array nancumprod(const Array& x, int axis, std::optional<DType> type = {});

/// Replaces NaN and the infinities, these by default with the greatest and least finite numbers.
Array nan_to_num(const Array& x, const Operand& nan = 0.0, const std::optional<Operand>& positive = {},
                 const std::optional<Operand>& negative = {});

}  // namespace tempe::ops
