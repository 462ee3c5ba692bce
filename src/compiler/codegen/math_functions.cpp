#include "compiler/codegen/math_functions.h"

#include <fmt/format.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

namespace tempe::compiler {
namespace {

using llvm::Value;
using Isa = Target::Isa;
using Wide = long double;

constexpr Wide kLn2 = std::numbers::ln2_v<Wide>;
constexpr Wide kPi = std::numbers::pi_v<Wide>;
constexpr Wide kInfinity = std::numeric_limits<Wide>::infinity();

template <class T>
T by_type(Value* x, T for_float, T for_double) {
  return MathBuilder::is_double(x) ? for_double : for_float;
}

// Polynomials

/// The coefficients, lowest first, of the polynomial with `count` of them that meets a power series at the
/// Chebyshev nodes of [low, high]. Its error is within a small factor of the least possible.
std::vector<Wide> fit(Wide (*term)(int), Wide low, Wide high, int count) {
  constexpr int kTerms = 20;
  std::vector<Wide> nodes(count);
  std::vector<Wide> c(count);
  for (int i = 0; i < count; ++i)
    nodes[i] = std::lerp(low, high, (1 + std::cos(kPi * (i + 0.5L) / count)) / 2);
  for (int k = kTerms - 1; k >= 0; --k) {
    const Wide coefficient = term(k);
    for (int i = 0; i < count; ++i) c[i] = c[i] * nodes[i] + coefficient;
  }
  // Newton's divided differences, then multiplied out.
  for (int order = 1; order < count; ++order) {
    for (int i = count - 1; i >= order; --i) c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - order]);
  }
  for (int order = count - 2; order >= 0; --order) {
    for (int i = order; i < count - 1; ++i) c[i] -= nodes[order] * c[i + 1];
  }
  return c;
}

Wide inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }
Wide alternating(int k) { return k % 2 == 0 ? -1 : 1; }

/// The series of what is left of each function after its leading terms, which are added exactly.
Wide exp_tail(int k) { return inverse_factorial(k + 2); }  // (exp r - 1 - r) / r^2
Wide log_tail(int k) { return alternating(k) / (k + 2); }  // (log(1 + r) - r) / r^2
Wide atanh_tail(int k) { return 2.0L / (2 * k + 3); }      // 2 (atanh s - s) / s^3, in s^2
Wide sin_tail(int k) { return alternating(k) * inverse_factorial(2 * k + 3); }  // (sin r - r) / r^3, in r^2
Wide cos_tail(int k) { return alternating(k) * inverse_factorial(2 * k + 2); }  // (cos r - 1) / r^2, in r^2
Wide sinh_tail(int k) { return inverse_factorial(2 * k + 3); }                  // (sinh r - r) / r^3, in r^2

Value* polynomial(const MathBuilder& m, Value* x, const std::vector<Wide>& coefficients) {
  Value* sum = m.real(x, coefficients.back());
  for (const Wide c : llvm::drop_begin(llvm::reverse(coefficients))) sum = m.fma(sum, x, m.real(x, c));
  return sum;
}

// Numbers of twice the precision. They need a true `fma`.

struct Pair {
  Value* high;
  Value* low;
};

Pair exact_product(const MathBuilder& m, Value* x, Value* y) {
  Value* product = m.ir.CreateFMul(x, y);
  return {product, m.fma(x, y, m.ir.CreateFNeg(product))};
}

/// The first term is zero, or at least as large as the second.
Pair exact_sum(const MathBuilder& m, Value* larger, Value* smaller) {
  Value* sum = m.ir.CreateFAdd(larger, smaller);
  return {sum, m.ir.CreateFAdd(m.ir.CreateFSub(larger, sum), smaller)};
}

// Reduction of the argument

struct Rounded {
  Value* value;
  Value* bits;  ///< The low bits count the steps in `value`, plus the offset.
};

/// `x * factor` to the nearest multiple of `step`, by adding a number so large that the rest falls off.
Rounded round_product(const MathBuilder& m, Value* x, Wide factor, Wide step = 1, int offset = 0) {
  Value* large = m.real(x, (std::ldexp(1.5L, m.fraction_bits(x)) + offset) * step);
  Value* sum = m.fma(x, m.real(x, factor), large);
  return {m.ir.CreateFSub(sum, large), m.to_bits(sum)};
}

/// Two parts of ln 2. The first is short enough that its product with any exponent is exact.
std::array<Wide, 2> split_ln2(Value* like) {
  constexpr Wide kHigh = 0x1.62e42feep-1L;
  constexpr Wide kLow = 0x1.a39ef35793c76p-33L;
  constexpr Wide kShort = 0x1.62e4p-1L;
  return by_type<std::array<Wide, 2>>(like, {kShort, kLn2 - kShort}, {kHigh, kLow});
}

Value* subtract_ln2s(const MathBuilder& m, Value* x, Value* count) {
  for (const Wide part : split_ln2(x)) x = m.fma(count, m.real(x, -part), x);
  return x;
}

// AVX-512: tables in registers, and instructions that take floats apart and scale them, special values
// included

constexpr int kTableSize = 16;
using Table = std::array<Wide, kTableSize>;

/// By the low four bits of `index`.
Value* look_up(const MathBuilder& m, const Table& table, Value* index) {
  llvm::Type* element = m.width(index) == 64 ? m.ir.getDoubleTy() : m.ir.getFloatTy();
  llvm::SmallVector<llvm::Constant*> entries;
  for (const Wide entry : table)
    entries.push_back(llvm::ConstantFP::get(element, static_cast<double>(entry)));
  const llvm::ArrayRef<llvm::Constant*> all = entries;
  return m.per_register(index, [&](Values piece) {
    if (element->isFloatTy()) {
      return m.ir.CreateIntrinsic(llvm::Intrinsic::x86_avx512_permvar_sf_512,
                                  {llvm::ConstantVector::get(all), piece[0]});
    }
    return m.ir.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_pd_512,
                                {llvm::ConstantVector::get(all.take_front(8)), piece[0],
                                 llvm::ConstantVector::get(all.take_back(8))});
  });
}

/// An instruction on every lane. Only this step goes register by register: LLVM interleaves the other steps
/// of a long vector, which hides their latency.
Value* unmasked(const MathBuilder& m, llvm::Intrinsic::ID for_float, llvm::Intrinsic::ID for_double,
                Values operands, Values immediates = {}) {
  constexpr int kCurrentRounding = 4;
  return m.per_register(operands, [&](Values pieces) {
    Value* x = pieces[0];
    llvm::SmallVector<Value*> all(pieces);
    llvm::append_range(all, immediates);
    all.append({m.real(x, 0), m.ir.getInt(llvm::APInt::getAllOnes(512 / m.width(x))),
                m.ir.getInt32(kCurrentRounding)});
    return m.ir.CreateIntrinsic(by_type(x, for_float, for_double), all);
  });
}

/// What rounding the entries to double leaves of them.
Table low_parts(Table table) {
  for (Wide& entry : table) entry -= static_cast<double>(entry);
  return table;
}

/// exp x = 2^floor(n) * 2^(n - floor(n)) * exp r, with n in sixteenths. Given a low part of a double x, the
/// result is all but correctly rounded.
Value* exp_by_table(const MathBuilder& m, Value* x, Value* x_low = nullptr) {
  Table powers;
  for (int i = 0; i < kTableSize; ++i) powers[i] = std::exp2(Wide(i) / kTableSize);
  constexpr Wide kRadius = kLn2 / (2 * kTableSize);

  // No upper bound is needed: a polynomial of even degree stays positive however wrong `r` gets, and scaling
  // gives infinity. The cubic for floats does not, so they have one.
  x = m.at_least(x, -1000);
  if (!m.is_double(x)) x = m.at_most(x, 1000);
  const Rounded n = round_product(m, x, 1 / kLn2, 1.0L / kTableSize);
  Value* r = subtract_ln2s(m, x, n.value);
  Value* power = look_up(m, powers, n.bits);
  if (x_low != nullptr) r = m.ir.CreateFAdd(r, x_low);
  const int terms = x_low != nullptr ? 6 : by_type(x, 2, 5);
  Value* slope = m.fma(polynomial(m, r, fit(exp_tail, -kRadius, kRadius, terms)), r, m.real(x, 1));
  Value* step = m.ir.CreateFMul(power, r);
  Value* y = x_low != nullptr
                 ? m.ir.CreateFAdd(m.fma(step, slope, look_up(m, low_parts(powers), n.bits)), power)
                 : m.fma(step, slope, power);
  return unmasked(m, llvm::Intrinsic::x86_avx512_mask_scalef_ps_512,
                  llvm::Intrinsic::x86_avx512_mask_scalef_pd_512, {y, n.value});
}

/// A mantissa in [0.75, 1.5), times this and rounded, takes 16 values, one of which stands for exactly 1.
constexpr int kLogSteps = 20;

struct LogTables {
  Table inverses;
  Table logs;
};

/// Each inverse is moved up a little, to where its logarithm is all but exact in `T` (Gal's method).
template <class T>
const LogTables& log_tables() {
  static const LogTables tables = [] {
    LogTables made;
    for (int step = kLogSteps * 3 / 4; step <= kLogSteps * 3 / 2; ++step) {
      for (T inverse = T(kLogSteps) / T(step);; inverse *= T(1.000001)) {
        const Wide log = 0 - std::log(Wide(inverse));
        made.inverses[step % kTableSize] = inverse;
        made.logs[step % kTableSize] = log;
        if (std::abs(log - T(log)) <= std::abs(log) * std::numeric_limits<T>::epsilon() / 32) break;
      }
    }
    return made;
  }();
  return tables;
}

/// How far a mantissa times its inverse from the table lies from 1.
constexpr Wide kLogRadius = 1.0L / 30;

struct Decomposed {
  Value* mantissa;
  Value* exponent;
  Value* index;  ///< Into the tables.
};

Decomposed decompose(const MathBuilder& m, Value* x) {
  constexpr int kAroundOneAndNanIfNegative = 0b1111;
  const auto exponent_of = [&](Value* y) {
    return unmasked(m, llvm::Intrinsic::x86_avx512_mask_getexp_ps_512,
                    llvm::Intrinsic::x86_avx512_mask_getexp_pd_512, {y});
  };

  Value* mantissa =
      unmasked(m, llvm::Intrinsic::x86_avx512_mask_getmant_ps_512,
               llvm::Intrinsic::x86_avx512_mask_getmant_pd_512, x, m.ir.getInt32(kAroundOneAndNanIfNegative));
  Value* exponent = m.ir.CreateFSub(exponent_of(x), exponent_of(mantissa));
  return {mantissa, exponent, round_product(m, mantissa, kLogSteps).bits};
}

/// log x = exponent * ln 2 + log c + log(mantissa / c), with c from a table.
Value* log_by_table(const MathBuilder& m, Value* x) {
  const LogTables& tables = m.is_double(x) ? log_tables<double>() : log_tables<float>();
  const auto [mantissa, exponent, index] = decompose(m, x);
  Value* r = m.fma(mantissa, look_up(m, tables.inverses, index), m.real(x, -1));
  Value* tail = polynomial(m, r, fit(log_tail, -kLogRadius, kLogRadius, by_type(x, 4, 8)));
  Value* log = m.ir.CreateFAdd(look_up(m, tables.logs, index), m.fma(m.ir.CreateFMul(r, r), tail, r));
  return m.fma(exponent, m.real(x, kLn2), log);
}

/// Likewise for a double, to 63 bits. NaN unless x is positive and finite.
Pair long_log_by_table(const MathBuilder& m, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  const LogTables& tables = log_tables<double>();
  const auto [mantissa, exponent, index] = decompose(m, x);
  const Pair ratio = exact_product(m, mantissa, look_up(m, tables.inverses, index));
  Value* r = ir.CreateFSub(ratio.high, m.real(x, 1));
  const Pair second = exact_product(m, r, ir.CreateFMul(r, m.real(x, -0.5)));
  Value* tail = polynomial(m, r, fit([](int k) { return log_tail(k + 1); }, -kLogRadius, kLogRadius, 9));

  const auto [ln2_high, ln2_low] = split_ln2(x);
  Value* high = ir.CreateFMul(exponent, m.real(x, ln2_high));
  Value* low = m.fma(exponent, m.real(x, ln2_low), look_up(m, low_parts(tables.logs), index));
  low = ir.CreateFAdd(low, ir.CreateFAdd(second.low, ir.CreateFDiv(ratio.low, ratio.high)));
  for (Value* term : {look_up(m, tables.logs, index), r, second.high}) {
    const Pair sum = exact_sum(m, high, term);
    high = sum.high;
    low = ir.CreateFAdd(low, sum.low);
  }
  return exact_sum(m, high, m.fma(ir.CreateFMul(ir.CreateFMul(r, r), r), tail, low));
}

/// exp(y log x) for x >= 0, in enough precision that a power that fits the type is exact. NaN in some special
/// cases.
Value* power_by_table(const MathBuilder& m, Value* x, Value* y) {
  llvm::IRBuilder<>& ir = m.ir;
  if (!m.is_double(x)) {
    llvm::Type* wide = x->getType()->getWithNewType(ir.getDoubleTy());
    Value* log = log_by_table(m, ir.CreateFPExt(x, wide));
    return ir.CreateFPTrunc(exp_by_table(m, ir.CreateFMul(ir.CreateFPExt(y, wide), log)), x->getType());
  }
  const Pair log = long_log_by_table(m, x);
  const Pair z = exact_product(m, y, ir.CreateSelect(m.is_zero(x), m.real(x, -kInfinity), log.high));
  Value* in_range = ir.CreateFCmpOLT(m.abs(z.high), m.real(x, 1000));
  return exp_by_table(m, m.at_most(z.high, 1000),
                      ir.CreateSelect(in_range, m.fma(y, log.low, z.low), m.real(x, 0)));
}

// Every target

/// exp x = 2^n exp r. The power is applied in two halves, so that the result can overflow or be denormal.
Value* exp_by_series(const MathBuilder& m, Value* x) {
  const Wide bound = by_type(x, 110, 750);
  x = m.at_most(m.at_least(x, -bound), bound);
  const Rounded n = round_product(m, x, 1 / kLn2, 1, 2 * m.exponent_bias(x));
  Value* r = subtract_ln2s(m, x, n.value);
  Value* tail = polynomial(m, r, fit(exp_tail, -kLn2 / 2, kLn2 / 2, by_type(r, 5, 10)));
  Value* y = m.fma(m.fma(tail, r, m.real(x, 1)), r, m.real(x, 1));
  Value* half = m.ir.CreateShl(m.ir.CreateLShr(n.bits, 1), m.fraction_bits(x));
  Value* other_half = m.ir.CreateSub(m.ir.CreateShl(n.bits, m.fraction_bits(x)), half);
  return m.ir.CreateFMul(m.ir.CreateFMul(y, m.from_bits(half)), m.from_bits(other_half));
}

/// log x = k ln 2 + log(1 + f), with 1 + f near 1, and log(1 + f) = 2 atanh s for s = f / (2 + f).
Value* log_by_series(const MathBuilder& m, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  constexpr Wide kRoot2 = std::numbers::sqrt2_v<Wide>;
  constexpr Wide kLargestS = (kRoot2 - 1) / (kRoot2 + 1);
  const int fraction = m.fraction_bits(x);
  const Wide unit = std::ldexp(1.0L, fraction);

  Value* denormal = ir.CreateFCmpOLT(x, m.real(x, std::ldexp(1.0L, 1 - m.exponent_bias(x))));
  Value* normal = ir.CreateSelect(denormal, ir.CreateFMul(x, m.real(x, unit)), x);
  // The sum carries into the exponent from a mantissa of root 2 on.
  Value* lowest = m.to_bits(m.real(x, kRoot2 / 2));
  Value* bits = ir.CreateAdd(m.to_bits(normal), ir.CreateSub(m.to_bits(m.real(x, 1)), lowest));
  Value* mantissa = m.from_bits(ir.CreateAdd(ir.CreateAnd(bits, (uint64_t{1} << fraction) - 1), lowest));
  Value* biased = m.from_bits(ir.CreateOr(ir.CreateLShr(bits, fraction), m.to_bits(m.real(x, unit))));
  const Wide bias = unit + m.exponent_bias(x);
  Value* k = ir.CreateFSub(biased, ir.CreateSelect(denormal, m.real(x, bias + fraction), m.real(x, bias)));

  Value* f = ir.CreateFSub(mantissa, m.real(x, 1));
  Value* s = ir.CreateFDiv(f, ir.CreateFAdd(mantissa, m.real(x, 1)));
  Value* z = ir.CreateFMul(s, s);
  Value* tail = polynomial(m, z, fit(atanh_tail, 0, kLargestS * kLargestS, by_type(x, 3, 7)));
  Value* log = m.fma(s, m.fma(z, tail, ir.CreateFNeg(f)), f);  // 2 s is f - s f.
  const auto [high, low] = split_ln2(x);
  log = m.fma(k, m.real(x, high), m.fma(k, m.real(x, low), log));

  log = ir.CreateSelect(ir.CreateFCmpOLT(x, m.real(x, kInfinity)), log, x);
  log = ir.CreateSelect(m.is_zero(x), m.real(x, -kInfinity), log);
  return ir.CreateSelect(m.is_negative(x), llvm::ConstantFP::getNaN(x->getType()), log);
}

Value* exp(const MathBuilder& m, Value* x) {
  return m.target.isa == Isa::Avx512 ? exp_by_table(m, x) : exp_by_series(m, x);
}

Value* log(const MathBuilder& m, Value* x) {
  return m.target.isa == Isa::Avx512 ? log_by_table(m, x) : log_by_series(m, x);
}

/// exp x - 1 = (2^n - 1) + 2^n (exp r - 1), for an x whose 2^n is normal.
Value* bounded_expm1(const MathBuilder& m, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  const Rounded n = round_product(m, x, 1 / kLn2, 1, m.exponent_bias(x));
  const auto [high, low] = split_ln2(x);
  Value* r_high = m.fma(n.value, m.real(x, -high), x);
  Value* r_low = ir.CreateFMul(n.value, m.real(x, -low));
  Value* r = ir.CreateFAdd(r_high, r_low);
  Value* tail = polynomial(m, r, fit(exp_tail, -kLn2 / 2, kLn2 / 2, by_type(r, 6, 11)));
  Value* power = m.from_bits(ir.CreateShl(n.bits, m.fraction_bits(x)));
  Value* leading = m.fma(power, r_high, ir.CreateFSub(power, m.real(x, 1)));
  return m.fma(power, m.fma(ir.CreateFMul(r, r), tail, r_low), leading);
}

Value* expm1(const MathBuilder& m, Value* x) {
  const Wide bound = by_type(x, 88, 709);
  Value* y = m.copysign(bounded_expm1(m, m.at_least(x, -50)), x);
  return m.patch(y, m.ir.CreateFCmpOGT(x, m.real(x, bound)), [&] { return exp(m, x); });
}

/// tanh x = t / (t + 2) for t = expm1(2 x).
Value* tanh(const MathBuilder& m, Value* x) {
  Value* magnitude = m.at_most(m.abs(x), 20);
  Value* t = bounded_expm1(m, m.ir.CreateFAdd(magnitude, magnitude));
  return m.copysign(m.ir.CreateFDiv(t, m.ir.CreateFAdd(t, m.real(x, 2))), x);
}

/// The logarithm of the rounded 1 + x, plus the first-order effect of that rounding.
Value* log1p(const MathBuilder& m, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* sum = ir.CreateFAdd(x, m.real(x, 1));
  Value* effect = ir.CreateFDiv(ir.CreateFSub(x, ir.CreateFSub(sum, m.real(x, 1))), sum);
  effect =
      ir.CreateSelect(ir.CreateFCmpORD(effect, effect), effect, m.real(x, 0));  // NaN at -1 and infinity.
  return m.copysign(ir.CreateFAdd(log(m, sum), effect), x);
}

/// log(x + sqrt(x^2 + c)) for x >= 0 and c = 1, or x >= 1 and c = -1, with the effects of rounding added.
Value* asinh_or_acosh(const MathBuilder& m, Value* x, int c) {
  llvm::IRBuilder<>& ir = m.ir;
  const Pair square = exact_product(m, x, x);
  const Pair sum = c < 0 ? exact_sum(m, square.high, m.real(x, c))
                         : exact_sum(m, m.at_least(square.high, 1), m.at_most(square.high, 1));
  Value* root = ir.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, sum.high);
  Value* rest = ir.CreateFAdd(m.fma(ir.CreateFNeg(root), root, sum.high), ir.CreateFAdd(sum.low, square.low));
  const Pair total = c < 0 ? exact_sum(m, x, root) : exact_sum(m, root, x);
  Value* twice_root =
      m.at_least(ir.CreateFAdd(root, root), 0x1p-60L);  // 0 for acosh(1), where `rest` is too.
  Value* effect = ir.CreateFDiv(m.fma(total.low, twice_root, rest), ir.CreateFMul(total.high, twice_root));
  return ir.CreateFAdd(log(m, total.high), effect);
}

/// log((1 + x) / (1 - x)) / 2 for x in [0, 1), likewise.
Value* bounded_atanh(const MathBuilder& m, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  const Pair above = exact_sum(m, m.real(x, 1), x);
  const Pair below = exact_sum(m, m.real(x, 1), ir.CreateFNeg(x));
  Value* ratio = ir.CreateFDiv(above.high, below.high);
  Value* minus = ir.CreateFNeg(ratio);
  Value* rest = ir.CreateFAdd(m.fma(minus, below.high, above.high), m.fma(minus, below.low, above.low));
  return ir.CreateFMul(ir.CreateFAdd(log(m, ratio), ir.CreateFDiv(rest, above.high)), m.real(x, 0.5));
}

/// For x >= 0 whose exponential is finite.
Value* bounded_sinh_or_cosh(const MathBuilder& m, ScalarOp op, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* t = bounded_expm1(m, x);
  Value* share = ir.CreateFDiv(t, ir.CreateFAdd(t, m.real(x, 1)));
  if (op == ScalarOp::Cosh) return m.fma(ir.CreateFSub(t, share), m.real(x, 0.5), m.real(x, 1));
  Value* z = ir.CreateFMul(x, x);
  Value* tail = polynomial(m, z, fit(sinh_tail, 0, 1, by_type(x, 4, 7)));
  return ir.CreateSelect(ir.CreateFCmpOLT(x, m.real(x, 1)), m.fma(ir.CreateFMul(x, z), tail, x),
                         ir.CreateFMul(ir.CreateFAdd(t, share), m.real(x, 0.5)));
}

// Libraries

Value* call_library(const MathBuilder& m, ScalarOp op, Values operands) {
  const std::string_view name = info(op).name;
  if (m.target.isa == Isa::Portable) return m.call_libm(name, operands);
  const char* isa = m.target.isa == Isa::Avx512 ? "avx512f" : m.target.isa == Isa::Avx2 ? "avx2" : "advsimd";
  const std::string symbol = fmt::format("Sleef_{}{}{}_{}{}", name, by_type(operands[0], 'f', 'd'),
                                         8 * m.target.vector_bytes / m.width(operands[0]),
                                         op == ScalarOp::Hypot ? "u05" : "u10", isa);
  return m.per_register(operands, [&](Values pieces) { return m.call(symbol, pieces); });
}

/// For functions that are x itself near 0, where SLEEF loses the smallest denormals, and their sign.
Value* keep_tiny(const MathBuilder& m, Value* x, Value* y) {
  return m.ir.CreateSelect(m.ir.CreateFCmpOLT(m.abs(x), m.real(x, 0x1p-100)), x, y);
}

/// x = n pi / 2 + r, and the quadrant n picks the sine or cosine of r, and the sign. Needs a true `fma`.
Value* sin_or_cos(const MathBuilder& m, ScalarOp op, Value* x) {
  llvm::IRBuilder<>& ir = m.ir;
  using Parts = std::array<Wide, 3>;
  const Parts half_pi =
      by_type(x, Parts{0x1.921fb6p0L, -0x1.777a5cp-25L, -0x1.ee59dap-50L},
              Parts{0x1.921fb54442d18p0L, 0x1.1a62633145c07p-54L, -0x1.f1976b7ed8fbcp-110L});
  constexpr Wide kLargestSquare = 1.01L * kPi * kPi / 16;
  const Wide bound = by_type(x, 0x1p15L, 0x1p30L);

  Value* magnitude = m.abs(x);
  const Rounded n = round_product(m, magnitude, 2 / kPi, 1, op == ScalarOp::Cos ? 1 : 0);
  Value* r = m.fma(n.value, m.real(x, -half_pi[0]), magnitude);
  r = m.fma(n.value, m.real(x, -half_pi[1]), r);
  Value* r_low = ir.CreateFMul(n.value, m.real(x, -half_pi[2]));

  Value* z = ir.CreateFMul(r, r);
  Value* sine = polynomial(m, z, fit(sin_tail, 0, kLargestSquare, by_type(x, 4, 7)));
  sine = ir.CreateFAdd(r, m.fma(ir.CreateFMul(r, z), sine, r_low));
  Value* cosine = polynomial(m, z, fit(cos_tail, 0, kLargestSquare, by_type(x, 4, 7)));
  cosine = m.fma(z, cosine, m.real(x, 1));

  const int top = m.width(x) - 1;
  Value* y = ir.CreateSelect(ir.CreateIsNeg(ir.CreateShl(n.bits, top)), cosine, sine);
  Value* sign = ir.CreateShl(n.bits, top - 1);
  if (op == ScalarOp::Sin) sign = ir.CreateXor(sign, m.to_bits(x));
  y = m.from_bits(ir.CreateXor(m.to_bits(y), ir.CreateAnd(sign, uint64_t{1} << top)));
  return m.patch(y, ir.CreateFCmpOGT(magnitude, m.real(x, bound)), [&] { return call_library(m, op, x); });
}

/// The plain formula is within 1.1 units wherever its squares neither overflow nor underflow. Needs a true
/// `fma`.
Value* hypot(const MathBuilder& m, Values operands) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* x = m.abs(operands[0]);
  Value* y = m.abs(operands[1]);
  Value* swap = ir.CreateFCmpOLT(x, y);
  Value* larger = ir.CreateSelect(swap, y, x);
  Value* smaller = ir.CreateSelect(swap, x, y);
  Value* sum = m.fma(larger, larger, ir.CreateFMul(smaller, smaller));
  const Wide bound = by_type(x, 0x1p100L, 0x1p960L);
  Value* tiny = ir.CreateAnd(ir.CreateFCmpOLT(sum, m.real(x, 1 / bound)), ir.CreateNot(m.is_zero(larger)));
  return m.patch(ir.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, sum),
                 ir.CreateOr(tiny, ir.CreateFCmpUGT(sum, m.real(x, bound))),
                 [&] { return call_library(m, ScalarOp::Hypot, operands); });
}

/// Any hyperbolic function but tanh. Near overflow, and outside the domain, libm takes over.
Value* hyperbolic(const MathBuilder& m, ScalarOp op, Value* x) {
  Value* magnitude = m.abs(x);
  const auto below = [&](Wide bound, Value* y) {
    Value* rare = m.ir.CreateFCmpOGE(magnitude, m.real(x, bound));
    if (op == ScalarOp::Acosh) rare = m.ir.CreateOr(rare, m.ir.CreateFCmpOLT(x, m.real(x, 1)));
    return m.patch(op == ScalarOp::Cosh ? y : m.copysign(y, x), rare,
                   [&] { return m.call_libm(info(op).name, x); });
  };
  switch (op) {
    case ScalarOp::Asinh: return below(1e18, asinh_or_acosh(m, magnitude, 1));
    case ScalarOp::Acosh: return below(1e18, asinh_or_acosh(m, magnitude, -1));
    case ScalarOp::Atanh: return below(1, bounded_atanh(m, magnitude));
    default: return below(by_type(x, 88, 709), bounded_sinh_or_cosh(m, op, magnitude));
  }
}

/// The library has the last word wherever this would give NaN.
Value* pow(const MathBuilder& m, Values operands) {
  llvm::IRBuilder<>& ir = m.ir;
  Value* x = operands[0];
  Value* y = operands[1];
  const auto is_fraction = [&](Value* v) { return ir.CreateFCmpONE(m.trunc(v), v); };
  Value* magnitude = power_by_table(m, m.abs(x), y);
  Value* is_odd = ir.CreateAnd(is_fraction(ir.CreateFMul(y, m.real(y, 0.5))), ir.CreateNot(is_fraction(y)));
  Value* rare =
      ir.CreateOr(ir.CreateFCmpUNO(magnitude, magnitude), ir.CreateAnd(m.is_negative(x), is_fraction(y)));
  return m.patch(ir.CreateSelect(is_odd, m.copysign(magnitude, x), magnitude), rare,
                 [&] { return call_library(m, ScalarOp::Pow, operands); });
}

}  // namespace

Value* emit_function(const MathBuilder& math, ScalarOp op, Values operands) {
  Value* x = operands[0];
  switch (op) {
    case ScalarOp::Exp: return exp(math, x);
    case ScalarOp::Log: return log(math, x);
    case ScalarOp::Expm1: return expm1(math, x);
    case ScalarOp::Log1p: return log1p(math, x);
    case ScalarOp::Tanh: return tanh(math, x);
    case ScalarOp::Sin:
    case ScalarOp::Cos: return math.has_fma() ? sin_or_cos(math, op, x) : call_library(math, op, x);
    case ScalarOp::Sinh:
    case ScalarOp::Cosh:
    case ScalarOp::Asinh:
    case ScalarOp::Acosh:
    case ScalarOp::Atanh: return math.has_fma() ? hyperbolic(math, op, x) : call_library(math, op, x);
    case ScalarOp::Pow:
      return math.target.isa == Isa::Avx512 ? pow(math, operands) : call_library(math, op, operands);
    case ScalarOp::Tan: return keep_tiny(math, x, call_library(math, op, x));
    case ScalarOp::Hypot: return math.has_fma() ? hypot(math, operands) : call_library(math, op, operands);
    default: return call_library(math, op, operands);
  }
}

}  // namespace tempe::compiler
