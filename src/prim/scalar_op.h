#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/dtype.h"

namespace tempe {

/// What an element-wise map can compute. `scalar_ops.def` is the table.
enum class ScalarOp : uint8_t {
#define TEMPE_SCALAR_OP(op, ...) op,
#include "prim/scalar_ops.def"
};

struct ScalarOpInfo {
  enum class Operands : uint8_t { Any, Number, Float, Integer, Bits };  ///< `Bits`: integers and bool.
  enum class Result : uint8_t { Same, Bool, Given };

  std::string_view name;
  int arity;
  Operands operands;
  Result result;
  int cost;

  constexpr bool accepts(DType type) const {
    switch (operands) {
      case Operands::Any: return true;
      case Operands::Number: return type != DType::Bool;
      case Operands::Float: return is_float(type);
      case Operands::Integer: return is_integer(type);
      case Operands::Bits: break;
    }
    return !is_float(type);
  }

  /// For every operation but a cast.
  constexpr DType result_type(DType operand) const { return result == Result::Bool ? DType::Bool : operand; }
};

inline constexpr std::array kScalarOps = {
#define TEMPE_SCALAR_OP(op, name, arity, operands, result, cost) \
  ScalarOpInfo{name, arity, ScalarOpInfo::Operands::operands, ScalarOpInfo::Result::result, cost},
#include "prim/scalar_ops.def"
};

constexpr const ScalarOpInfo& info(ScalarOp op) { return kScalarOps[static_cast<size_t>(op)]; }

constexpr std::optional<ScalarOp> scalar_op_named(std::string_view name) {
  for (size_t i = 0; i < kScalarOps.size(); ++i) {
    if (kScalarOps[i].name == name) return static_cast<ScalarOp>(i);
  }
  return std::nullopt;
}

}  // namespace tempe
