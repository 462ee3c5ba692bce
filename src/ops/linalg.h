#pragma once

#include "array/array.h"
#include "ops/axes.h"

/// Products and diagonals. Matrices are the last two axes, and the axes before them broadcast.
namespace tempe::ops {

/// A vector counts as a row on the left and as a column on the right.
Array matmul(const Array& x, const Array& y);

/// Sums the products over `x_axes` paired with `y_axes`. The result has the other axes of `x`, then those of
/// `y`.
Array tensordot(const Array& x, const Array& y, const Axes& x_axes, const Axes& y_axes);

/// Sums the products along one axis of each; their other axes broadcast.
Array vecdot(const Array& x, const Array& y, int axis = -1);

/// Each element of `x` times each of `y`, as a matrix.
Array outer(const Array& x, const Array& y);

/// The diagonal `offset` places above the main one, as the last axis.
Array diagonal(const Array& x, int64_t offset = 0, int row_axis = -2, int column_axis = -1);
Array trace(const Array& x, int64_t offset = 0, int row_axis = -2, int column_axis = -1,
            std::optional<DType> type = {});

}  // namespace tempe::ops
