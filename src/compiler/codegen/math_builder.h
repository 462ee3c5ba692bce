#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/codegen/target.h"

namespace tempe::compiler {

using Values = llvm::ArrayRef<llvm::Value*>;

/// An IR builder with what mathematical functions are made of. Values are scalars or vectors, and keep their
/// length.
class MathBuilder {
 public:
  using Value = llvm::Value;

  MathBuilder(llvm::IRBuilder<>& ir, const Target& target) : ir(ir), target(target) {}

  static bool is_double(Value* x) { return x->getType()->getScalarType()->isDoubleTy(); }
  static int width(Value* x) { return static_cast<int>(x->getType()->getScalarSizeInBits()); }
  static int fraction_bits(Value* x) { return is_double(x) ? 52 : 23; }
  static int exponent_bias(Value* x) { return is_double(x) ? 1023 : 127; }

  /// Constants of the type of `like`.
  static Value* real(Value* like, long double value) {
    return llvm::ConstantFP::get(like->getType(), static_cast<double>(value));
  }
  static Value* integer(Value* like, uint64_t value) {
    return llvm::ConstantInt::get(like->getType(), llvm::APInt(64, value).trunc(width(like)));
  }

  /// Whether `fma` rounds once.
  bool has_fma() const { return target.isa != Target::Isa::Portable; }

  Value* fma(Value* a, Value* b, Value* c) const {
    return ir.CreateIntrinsic(llvm::Intrinsic::fmuladd, {a->getType()}, {a, b, c});
  }
  Value* abs(Value* x) const { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x); }
  Value* floor(Value* x) const { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::floor, x); }
  Value* trunc(Value* x) const { return ir.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x); }
  Value* copysign(Value* x, Value* sign) const {
    return ir.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, x, sign);
  }
  Value* is_zero(Value* x) const { return ir.CreateFCmpOEQ(x, real(x, 0)); }
  Value* is_negative(Value* x) const { return ir.CreateFCmpOLT(x, real(x, 0)); }

  /// NaN stays NaN.
  Value* at_least(Value* x, long double bound) const {
    return ir.CreateSelect(ir.CreateFCmpOGT(real(x, bound), x), real(x, bound), x);
  }
  Value* at_most(Value* x, long double bound) const {
    return ir.CreateSelect(ir.CreateFCmpOLT(real(x, bound), x), real(x, bound), x);
  }

  Value* to_bits(Value* x) const {
    return ir.CreateBitCast(x, x->getType()->getWithNewType(ir.getIntNTy(width(x))));
  }
  Value* from_bits(Value* bits) const {
    return ir.CreateBitCast(
        bits, bits->getType()->getWithNewType(width(bits) == 64 ? ir.getDoubleTy() : ir.getFloatTy()));
  }

  /// Whether the condition holds in some lane.
  Value* any(Value* condition) const;

  /// Applies `f` to whole registers: shorter operands are repeated to fill one, and longer ones split.
  Value* per_register(Values operands, llvm::function_ref<Value*(Values)> f) const;

  /// Calls a function of the C library, named by its form for `double`, on each lane.
  Value* call_libm(llvm::StringRef name, Values operands) const;

  /// Calls an external function whose operands and result all have one type.
  Value* call(const llvm::Twine& name, Values operands) const;

  /// `usual`, but in the lanes where `rare` holds, the value that `fallback` emits. That runs only if there
  /// is one.
  Value* patch(Value* usual, Value* rare, llvm::function_ref<Value*()> fallback) const;

  /// A new block, after the current one.
  llvm::BasicBlock* add_block() const;

  llvm::IRBuilder<>& ir;
  const Target& target;
};

}  // namespace tempe::compiler
