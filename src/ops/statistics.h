#pragma once

#include <string>
#include <vector>

#include "ops/axes.h"
#include "ops/operand.h"

namespace tempe::ops {

/// The middle element, or the mean of the two. It is NaN if any element is, unless `skip_nan`.
Array median(const Array& x, const OptionalAxes& axes = {}, bool keepdims = false, bool skip_nan = false);

/// The values below which the fractions `q` of the elements lie, by one of NumPy's methods. The axes of `q`
/// come first. A bare `q` keeps float32.
Array quantile(const Array& x, const Operand& q, const OptionalAxes& axes = {}, bool keepdims = false,
               const std::string& method = "linear", bool skip_nan = false);

/// The weighted mean and the sum of the weights, which have the shape of `x` or of its `axes`.
std::vector<Array> average(const Array& x, const OptionalAxes& axes, const std::optional<Array>& weights,
                           bool keepdims = false);

/// The covariances of the rows of a matrix. `frequencies` repeat its columns, and `weights` weigh them.
Array cov(const Array& rows, double correction = 1, const std::optional<Array>& frequencies = {},
          const std::optional<Array>& weights = {});

/// Likewise Pearson's correlations.
Array corrcoef(const Array& rows);

}  // namespace tempe::ops
