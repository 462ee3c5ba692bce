#include "compiler/codegen/emit_scalar.h"

#include <cmath>
#include <limits>

#include "base/error.h"
#include "compiler/codegen/math_builder.h"
#include "compiler/codegen/math_functions.h"

namespace tempe::compiler {
namespace {

using llvm::Value;
using Isa = Target::Isa;
namespace intrinsic = llvm::Intrinsic;

/// LLVM's saturating conversion goes lane by lane on x86, so there the plain one is guarded by hand.
Value* float_to_integer(const MathBuilder& m, Value* x, llvm::Type* type, bool is_signed) {
  llvm::IRBuilder<>& ir = m.ir;
  if (m.target.isa == Isa::Neon) {
    return ir.CreateIntrinsic(is_signed ? intrinsic::fptosi_sat : intrinsic::fptoui_sat, {type, x->getType()},
                              {x});
  }
  const unsigned bits = type->getScalarSizeInBits();
  const long double limit = std::ldexp(1.0L, static_cast<int>(is_signed ? bits - 1 : bits));
  Value* bounded = m.at_least(x, is_signed ? -limit : 0);
  Value* fits = ir.CreateFCmpOLT(bounded, m.real(x, limit));
  bounded = ir.CreateSelect(fits, bounded, m.real(x, 0));
  Value* y = is_signed ? ir.CreateFPToSI(bounded, type) : ir.CreateFPToUI(bounded, type);
  const llvm::APInt largest =
      is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits);
  return ir.CreateSelect(ir.CreateFCmpOGE(x, m.real(x, limit)), llvm::ConstantInt::get(type, largest), y);
}

Value* cast(const MathBuilder& m, Value* x, DType from, DType to) {
  llvm::IRBuilder<>& ir = m.ir;
  llvm::Type* type = x->getType()->getWithNewType(register_type(ir.getContext(), to));
  if (from == to) return x;
  if (to == DType::Bool) return is_float(from) ? ir.CreateFCmpUNE(x, m.real(x, 0)) : ir.CreateIsNotNull(x);
  if (is_float(from))
    return is_float(to) ? ir.CreateFPCast(x, type) : float_to_integer(m, x, type, is_signed(to));
  if (!is_float(to)) return ir.CreateIntCast(x, type, is_signed(from));
  if (from == DType::Bool) {
    return ir.CreateSelect(x, llvm::ConstantFP::get(type, 1.0), llvm::ConstantFP::get(type, 0.0));
  }
  return is_signed(from) ? ir.CreateSIToFP(x, type) : ir.CreateUIToFP(x, type);
}

// Floats

/// The comparison passes on a NaN in `x` and is one instruction with its select. The test of `y` is then off
/// the critical path of a reduction, whose accumulator is `x`.
Value* float_extreme(const MathBuilder& m, bool maximum, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = m.ir;
  if (m.target.isa == Isa::Neon) return maximum ? ir.CreateMaximum(x, y) : ir.CreateMinimum(x, y);
  Value* extreme = ir.CreateSelect(maximum ? ir.CreateFCmpOGT(y, x) : ir.CreateFCmpOLT(y, x), y, x);
  return ir.CreateSelect(ir.CreateFCmpORD(y, y), extreme, y);
}

/// C's `fmod`. While the quotient's whole part is exact, so is one `fma`, though the quotient may have been
/// rounded up.
Value* float_remainder(const MathBuilder& m, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = m.ir;
  const auto by_libm = [&] { return m.call_libm("fmod", {x, y}); };
  if (!m.has_fma()) return by_libm();
  Value* dividend = m.abs(x);
  Value* divisor = m.abs(y);
  Value* quotient = m.trunc(ir.CreateFDiv(dividend, divisor));
  Value* rest = m.fma(ir.CreateFNeg(quotient), divisor, dividend);
  rest = ir.CreateSelect(m.is_negative(rest), ir.CreateFAdd(rest, divisor), rest);
  Value* inexact = ir.CreateFCmpOGE(quotient, m.real(x, std::ldexp(1.0L, m.fraction_bits(x))));
  Value* infinite = ir.CreateFCmpOEQ(divisor, m.real(x, std::numeric_limits<double>::infinity()));
  return m.patch(m.copysign(rest, x), ir.CreateOr(inexact, infinite), by_libm);
}

/// `FloorDiv` or `Mod`, by Python's rule: both follow from the exact remainder, so 1 // 0.1 is 9.
Value* float_floored(const MathBuilder& m, ScalarOp op, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* rest = float_remainder(m, x, y);
  Value* wraps =
      ir.CreateAnd(ir.CreateFCmpONE(rest, m.real(x, 0)), ir.CreateXor(m.is_negative(rest), m.is_negative(y)));
  if (op == ScalarOp::Mod) return m.copysign(ir.CreateSelect(wraps, ir.CreateFAdd(rest, y), rest), y);

  Value* near = ir.CreateFDiv(ir.CreateFSub(x, rest), y);
  near = ir.CreateSelect(wraps, ir.CreateFSub(near, m.real(x, 1)), near);
  Value* whole = m.floor(near);
  Value* rounds_up = ir.CreateFCmpOGT(ir.CreateFSub(near, whole), m.real(x, 0.5));
  whole = ir.CreateSelect(rounds_up, ir.CreateFAdd(whole, m.real(x, 1)), whole);
  Value* ratio = ir.CreateFDiv(x, y);
  // A zero divisor or an infinite dividend leaves no remainder. The Array API then asks for the ratio.
  return ir.CreateSelect(ir.CreateFCmpUNO(rest, rest), ratio, m.copysign(whole, ratio));
}

Value* float_sign(const MathBuilder& m, Value* x) {
  Value* sign = m.ir.CreateSelect(m.ir.CreateFCmpONE(x, m.real(x, 0)), m.copysign(m.real(x, 1), x), x);
  return m.ir.CreateSelect(m.is_zero(x), m.real(x, 0), sign);
}

Value* emit_float(const MathBuilder& m, ScalarOp op, Values operands) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* x = operands.front();
  Value* y = operands.back();
  switch (op) {
    case ScalarOp::Neg: return ir.CreateFNeg(x);
    case ScalarOp::Abs: return m.abs(x);
    case ScalarOp::Sign: return float_sign(m, x);
    case ScalarOp::SignBit: return ir.CreateIsNeg(m.to_bits(x));
    case ScalarOp::Floor: return m.floor(x);
    case ScalarOp::Ceil: return ir.CreateUnaryIntrinsic(intrinsic::ceil, x);
    case ScalarOp::Trunc: return m.trunc(x);
    case ScalarOp::Rint: return ir.CreateUnaryIntrinsic(intrinsic::rint, x);
    case ScalarOp::Round: return ir.CreateUnaryIntrinsic(intrinsic::round, x);
    case ScalarOp::Sqrt: return ir.CreateUnaryIntrinsic(intrinsic::sqrt, x);
    case ScalarOp::Add: return ir.CreateFAdd(x, y);
    case ScalarOp::Sub: return ir.CreateFSub(x, y);
    case ScalarOp::Mul: return ir.CreateFMul(x, y);
    case ScalarOp::Div: return ir.CreateFDiv(x, y);
    case ScalarOp::Rem: return float_remainder(m, x, y);
    case ScalarOp::FloorDiv:
    case ScalarOp::Mod: return float_floored(m, op, x, y);
    case ScalarOp::Min:
    case ScalarOp::Max: return float_extreme(m, op == ScalarOp::Max, x, y);
    case ScalarOp::CopySign: return m.copysign(x, y);
    case ScalarOp::NextAfter: return m.call_libm("nextafter", operands);
    case ScalarOp::Eq: return ir.CreateFCmpOEQ(x, y);
    case ScalarOp::Ne: return ir.CreateFCmpUNE(x, y);
    case ScalarOp::Lt: return ir.CreateFCmpOLT(x, y);
    case ScalarOp::Le: return ir.CreateFCmpOLE(x, y);
    default: return emit_function(m, op, operands);
  }
}

// Integers and bool

/// The truncated quotient, for a divisor that is neither 0 nor, if signed, -1. No CPU divides vectors of
/// integers, but a quotient of floats has the right whole part as long as they hold the dividend exactly.
Value* safe_quotient(const MathBuilder& m, Value* x, Value* y, bool is_signed) {
  llvm::IRBuilder<>& ir = m.ir;
  const auto by_lane = [&] { return is_signed ? ir.CreateSDiv(x, y) : ir.CreateUDiv(x, y); };
  const bool converts_64_bits = m.target.isa == Isa::Avx512;
  if (!x->getType()->isVectorTy() || llvm::isa<llvm::Constant>(y) ||
      (m.width(x) == 64 && !converts_64_bits)) {
    return by_lane();
  }

  llvm::Type* real = x->getType()->getWithNewType(m.width(x) <= 16 ? ir.getFloatTy() : ir.getDoubleTy());
  const auto to_real = [&](Value* v) {
    return is_signed ? ir.CreateSIToFP(v, real) : ir.CreateUIToFP(v, real);
  };
  Value* dividend = to_real(x);
  Value* ratio = ir.CreateFDiv(dividend, to_real(y));
  Value* quotient = is_signed ? ir.CreateFPToSI(ratio, x->getType()) : ir.CreateFPToUI(ratio, x->getType());
  if (m.width(x) < 64) return quotient;
  return m.patch(quotient, ir.CreateFCmpOGE(m.abs(dividend), m.real(dividend, 0x1p53)), by_lane);
}

/// `Div`, `Rem`, `FloorDiv` or `Mod`.
Value* divide(const MathBuilder& m, ScalarOp op, Value* x, Value* y, bool is_signed) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* traps = ir.CreateIsNull(y);
  if (is_signed) traps = ir.CreateOr(traps, ir.CreateICmpEQ(y, m.integer(y, ~uint64_t{0})));
  Value* divisor = ir.CreateSelect(traps, m.integer(y, 1), y);
  Value* quotient = safe_quotient(m, x, divisor, is_signed);
  const auto rest = [&] { return ir.CreateSub(x, ir.CreateMul(quotient, divisor)); };
  // Dividing by 0 or -1 gives what multiplying does.
  const auto truncated = [&] { return ir.CreateSelect(traps, ir.CreateMul(x, y), quotient); };

  if (op == ScalarOp::Div || (op == ScalarOp::FloorDiv && !is_signed)) return truncated();
  Value* remainder = rest();
  if (op == ScalarOp::Rem || !is_signed) return remainder;
  Value* wraps = ir.CreateAnd(ir.CreateIsNotNull(remainder), ir.CreateIsNeg(ir.CreateXor(remainder, y)));
  if (op == ScalarOp::Mod) return ir.CreateSelect(wraps, ir.CreateAdd(remainder, y), remainder);
  return ir.CreateAdd(truncated(), ir.CreateSExt(wraps, x->getType()));
}

/// By squaring, until every lane's exponent is used up.
Value* integer_power(const MathBuilder& m, Value* x, Value* y, bool is_signed) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* one = m.integer(x, 1);
  if (is_signed) {
    // To a negative power, 1 and -1 depend on its parity, and all else gives 0.
    Value* negative = ir.CreateIsNeg(y);
    Value* vanishes = ir.CreateAnd(negative, ir.CreateICmpUGT(ir.CreateAdd(x, one), m.integer(x, 2)));
    x = ir.CreateSelect(vanishes, m.integer(x, 0), x);
    y = ir.CreateSelect(negative, ir.CreateOr(ir.CreateAnd(y, 1), 2), y);
  }

  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* after = m.add_block();
  llvm::BasicBlock* loop = m.add_block();
  ir.CreateBr(loop);
  ir.SetInsertPoint(loop);
  const auto carried = [&](Value* first) {
    llvm::PHINode* phi = ir.CreatePHI(x->getType(), 2);
    phi->addIncoming(first, before);
    return phi;
  };
  llvm::PHINode* base = carried(x);
  llvm::PHINode* exponent = carried(y);
  llvm::PHINode* partial = carried(one);
  Value* result =
      ir.CreateSelect(ir.CreateIsNull(ir.CreateAnd(exponent, 1)), partial, ir.CreateMul(partial, base));
  Value* left = ir.CreateLShr(exponent, 1);
  base->addIncoming(ir.CreateMul(base, base), loop);
  exponent->addIncoming(left, loop);
  partial->addIncoming(result, loop);
  ir.CreateCondBr(m.any(ir.CreateIsNotNull(left)), loop, after);
  ir.SetInsertPoint(after);
  return result;
}

/// A negative count is a huge one.
Value* shift(const MathBuilder& m, ScalarOp op, Value* x, Value* count, bool is_signed) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* most = m.integer(x, m.width(x) - 1);
  if (op == ScalarOp::Shr && is_signed)
    return ir.CreateAShr(x, ir.CreateBinaryIntrinsic(intrinsic::umin, count, most));
  Value* shifted = op == ScalarOp::Shl ? ir.CreateShl(x, count) : ir.CreateLShr(x, count);
  return ir.CreateSelect(ir.CreateICmpULE(count, most), shifted, m.integer(x, 0));
}

/// SplitMix64's finaliser: a bijection in which each bit flips about half of the result's.
Value* mix(const MathBuilder& m, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  x = ir.CreateMul(ir.CreateXor(x, ir.CreateLShr(x, 30)), m.integer(x, 0xbf58476d1ce4e5b9));
  x = ir.CreateMul(ir.CreateXor(x, ir.CreateLShr(x, 27)), m.integer(x, 0x94d049bb133111eb));
  return ir.CreateXor(x, ir.CreateLShr(x, 31));
}

/// The key goes in twice, so that the streams of two keys are not one stream at two offsets. It is mixed
/// first, outside the loop, since users pick keys such as 1, 2 and 3.
Value* random_bits(const MathBuilder& m, Value* counter, Value* key) {
  llvm::IRBuilder<>& ir = m.ir;
  expect(m.width(counter) == 64, "a counter of 64 bits");
  Value* golden = m.integer(key, 0x9e3779b97f4a7c15);
  Value* first = mix(m, ir.CreateAdd(key, golden));
  Value* second = mix(m, ir.CreateAdd(first, golden));
  return mix(m, ir.CreateXor(mix(m, ir.CreateAdd(counter, first)), second));
}

Value* emit_integer(const MathBuilder& m, ScalarOp op, Values operands, bool is_signed) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* x = operands.front();
  Value* y = operands.back();
  switch (op) {
    case ScalarOp::Neg: return ir.CreateNeg(x);
    case ScalarOp::Abs: return is_signed ? ir.CreateBinaryIntrinsic(intrinsic::abs, x, ir.getFalse()) : x;
    case ScalarOp::Sign: {
      Value* nonzero = ir.CreateZExt(ir.CreateIsNotNull(x), x->getType());
      return is_signed ? ir.CreateOr(nonzero, ir.CreateAShr(x, m.width(x) - 1)) : nonzero;
    }
    case ScalarOp::Not: return ir.CreateNot(x);
    case ScalarOp::Add: return ir.CreateAdd(x, y);
    case ScalarOp::Sub: return ir.CreateSub(x, y);
    case ScalarOp::Mul: return ir.CreateMul(x, y);
    case ScalarOp::Div:
    case ScalarOp::Rem:
    case ScalarOp::FloorDiv:
    case ScalarOp::Mod: return divide(m, op, x, y, is_signed);
    case ScalarOp::Pow: return integer_power(m, x, y, is_signed);
    case ScalarOp::Min: return ir.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, x, y);
    case ScalarOp::Max: return ir.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, x, y);
    case ScalarOp::And: return ir.CreateAnd(x, y);
    case ScalarOp::Or: return ir.CreateOr(x, y);
    case ScalarOp::Xor: return ir.CreateXor(x, y);
    case ScalarOp::Shl:
    case ScalarOp::Shr: return shift(m, op, x, y, is_signed);
    case ScalarOp::Eq: return ir.CreateICmpEQ(x, y);
    case ScalarOp::Ne: return ir.CreateICmpNE(x, y);
    case ScalarOp::Lt: return is_signed ? ir.CreateICmpSLT(x, y) : ir.CreateICmpULT(x, y);
    case ScalarOp::Le: return is_signed ? ir.CreateICmpSLE(x, y) : ir.CreateICmpULE(x, y);
    case ScalarOp::Random: return random_bits(m, x, y);
    default: throw InternalError(fmt::format("no `{}` for integers", info(op).name));
  }
}

}  // namespace

llvm::Type* register_type(llvm::LLVMContext& context, DType type) {
  if (type == DType::F32) return llvm::Type::getFloatTy(context);
  if (type == DType::F64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, type == DType::Bool ? 1 : 8 * size_of(type));
}

Value* emit_scalar(llvm::IRBuilder<>& builder, const Target& target, ScalarOp op, DType operand_type,
                   DType result_type, llvm::ArrayRef<Value*> operands) {
  expect(std::ssize(operands) == info(op).arity, "as many operands as the operation takes");
  const MathBuilder math(builder, target);
  if (op == ScalarOp::Copy) return operands[0];
  if (op == ScalarOp::Select) return builder.CreateSelect(operands[0], operands[1], operands[2]);
  if (op == ScalarOp::Cast) return cast(math, operands[0], operand_type, result_type);
  expect(info(op).accepts(operand_type), "operands of a type that the operation takes");
  return is_float(operand_type) ? emit_float(math, op, operands)
                                : emit_integer(math, op, operands, is_signed(operand_type));
}

}  // namespace tempe::compiler
