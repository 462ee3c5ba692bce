#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "array/array.h"

namespace tempe::ops {

/// Multiplies up to 64 operands, and sums over the labels that the output lacks:
///
///     einsum("...ij,...jk->...ik", {x, y})   is   matmul(x, y)
///     einsum("ii", {x})                      is   trace(x)
///
/// An extent of 1 broadcasts against the label's other uses. The work is in `type`, or else the promoted
/// type. It is recorded as products of two at a time, picked greedily to keep the intermediate values small.
Array einsum(std::string_view subscripts, std::span<const Array> operands, std::optional<DType> type = {});

}  // namespace tempe::ops
