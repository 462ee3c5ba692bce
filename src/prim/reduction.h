#pragma once

#include <optional>
#include <string_view>

#include "base/scalar.h"
#include "prim/scalar_op.h"

namespace tempe {

enum class Reduction : uint8_t {
  Sum,         ///< Of numbers. float32 gives float64; other types are kept.
  Prod,        ///< Of numbers.
  Min,         ///< NaN if any element is. On bool, "all".
  Max,         ///< NaN if any element is. On bool, "any".
  ArgMin,      ///< int64: the first NaN or else the first least, counted row-major over the reduced axes.
  ArgMax,      ///< Likewise.
  Deviations,  ///< Of floats, as float64: the sum of squared deviations from the mean.
};

std::string_view name_of(Reduction kind);
std::optional<Reduction> reduction_named(std::string_view name);

constexpr bool finds_position(Reduction kind) {
  return kind == Reduction::ArgMin || kind == Reduction::ArgMax;
}

bool accepts(Reduction kind, DType operand);
DType result_type(Reduction kind, DType operand);

/// The operation that folds the elements themselves: `Add` for `Sum` and `Deviations`, `Min` for `Min` and
/// `ArgMin`.
ScalarOp combiner(Reduction kind);

/// The value that `Add`, `Mul`, `Min` or `Max` leaves every other value unchanged with.
Scalar identity(ScalarOp combiner, DType type);

}  // namespace tempe
