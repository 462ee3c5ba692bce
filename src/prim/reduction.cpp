#include "prim/reduction.h"

#include <array>
#include <limits>

namespace tempe {
namespace {

struct Row {
  std::string_view name;
  ScalarOp combiner;
};

constexpr std::array kReductions = {
    Row{"sum", ScalarOp::Add},        Row{"prod", ScalarOp::Mul},   Row{"min", ScalarOp::Min},
    Row{"max", ScalarOp::Max},        Row{"argmin", ScalarOp::Min}, Row{"argmax", ScalarOp::Max},
    Row{"deviations", ScalarOp::Add},
};

}  // namespace

std::string_view name_of(Reduction kind) { return kReductions[static_cast<size_t>(kind)].name; }

ScalarOp combiner(Reduction kind) { return kReductions[static_cast<size_t>(kind)].combiner; }

std::optional<Reduction> reduction_named(std::string_view name) {
  for (size_t i = 0; i < kReductions.size(); ++i) {
    if (kReductions[i].name == name) return static_cast<Reduction>(i);
  }
  return std::nullopt;
}

bool accepts(Reduction kind, DType operand) {
  return kind == Reduction::Deviations ? is_float(operand) : info(combiner(kind)).accepts(operand);
}

DType result_type(Reduction kind, DType operand) {
  if (finds_position(kind)) return DType::I64;
  return combiner(kind) == ScalarOp::Add && is_float(operand) ? DType::F64 : operand;
}

Scalar identity(ScalarOp combiner, DType type) {
  return visit(type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if (combiner == ScalarOp::Add || combiner == ScalarOp::Mul) return Scalar(T(combiner == ScalarOp::Mul));
    if constexpr (Limits::has_infinity) {
      return Scalar(combiner == ScalarOp::Min ? Limits::infinity() : -Limits::infinity());
    } else {
      return Scalar(combiner == ScalarOp::Min ? Limits::max() : Limits::min());
    }
  });
}

}  // namespace tempe
