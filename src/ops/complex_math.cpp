#include "ops/complex_math.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "array/direct.h"
#include "array/plain.h"
#include "array/primitives.h"
#include "array/small_work.h"
#include "array/tape.h"
#include "ops/creation.h"
#include "ops/elementwise.h"

namespace tempe::ops {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// a + b i.
struct Parts {
  Array a;
  Array b;
};

Parts split(const Array& z) { return {prim::real(z), prim::imag(z)}; }
Array join(const Parts& z) { return prim::complex(z.a, z.b); }

struct Limits {
  template <class T>
  explicit Limits(std::numeric_limits<T> limits)
      : epsilon(limits.epsilon()), least(limits.min()), most(limits.max()) {}

  double epsilon;
  double least;
  double most;
};

Limits limits_of(const Parts& z) {
  return z.a.type() == DType::F32 ? Limits(std::numeric_limits<float>())
                                  : Limits(std::numeric_limits<double>());
}

/// One of two numbers, in the type of `like`.
Array either(const Array& condition, double yes, const Operand& no, const Array& like) {
  return where(condition, full({}, yes, like.type()), no);
}

Parts choose(const Array& condition, const Parts& z, const Parts& w) {
  return {where(condition, z.a, w.a), where(condition, z.b, w.b)};
}

Parts scaled(const Parts& z, const Operand& factor) { return {z.a * factor, z.b * factor}; }
Parts times_i(const Parts& z) { return {-z.b, z.a}; }
Parts over_i(const Parts& z) { return {z.b, -z.a}; }

/// The larger part's size: infinite if either is, and otherwise NaN if either is.
Array extent(const Parts& z) {
  return where(isinf(z.a) | isinf(z.b), kInfinity, maximum(abs(z.a), abs(z.b)));
}

Parts product(const Parts& z, const Parts& w) {
  return {(z.a * w.a) - (z.b * w.b), (z.a * w.b) + (z.b * w.a)};
}

/// Smith's method: dividing through by the divisor's larger part keeps the squares from overflowing.
Parts quotient(const Parts& dividend, const Parts& divisor) {
  const Array largest =
      maximum(maximum(abs(dividend.a), abs(dividend.b)), maximum(abs(divisor.a), abs(divisor.b)));
  const Array scale = either(largest > limits_of(divisor).most / 2, 0.5, 1, largest);
  const Array upright = abs(divisor.a) < abs(divisor.b);
  const Parts z = scaled(choose(upright, over_i(dividend), dividend), scale);
  const Parts w = scaled(choose(upright, over_i(divisor), divisor), scale);
  const Array ratio = w.b / w.a;
  const Array by_zero = equal(w.a, 0) & equal(w.b, 0);
  const Parts numerator = choose(by_zero, z, {z.a + (z.b * ratio), z.b - (z.a * ratio)});
  const Array denominator = where(by_zero, 0, w.a + (w.b * ratio));
  return {numerator.a / denominator, numerator.b / denominator};
}

Parts direction(const Parts& z) {
  const Array size = extent(z);
  // An infinite part outweighs a finite one.
  const auto relative = [&](const Array& x, const Array& other) {
    return where(isinf(x) & isfinite(other), sign(x), x / size);
  };
  const Parts w = {relative(z.a, z.b), relative(z.b, z.a)};
  const Array length = sqrt(square(w.a) + square(w.b));
  const Array zero = equal(size, 0);
  return {where(zero, 0, w.a / length), where(zero, 0, w.b / length)};
}

Parts root(const Parts& z) {
  const Limits limits = limits_of(z);
  const Array size = maximum(abs(z.a), abs(z.b));
  const Array scale =
      where(size > limits.most / 4, 0.5, either(size < limits.least * 4, 1 / limits.epsilon, 1, size));
  const Parts w = scaled(z, square(scale));
  const Array larger = sqrt((abs(w.a) + hypot(w.a, w.b)) * 0.5) / scale;
  const Array smaller = where(equal(larger, 0), 0, abs(z.b) / (larger * 2));
  const Array left = z.a < 0;
  const Array infinite = isinf(z.b);
  return {where(infinite, kInfinity, where(left, smaller, larger)),
          where(infinite, z.b, copysign(where(left, larger, smaller), z.b))};
}

/// Beyond this, e^x is taken as the square of e^(x/2): its product with a sine may still be finite.
constexpr double kLargeExponent = 80;

/// `size * turn * rest`, where a `turn` of zero outweighs a `size` that is infinite or NaN.
Array turned(const Array& size, const Array& turn, const Array& rest) {
  return where(equal(turn, 0), turn * copysign(1, size), size * turn * rest);
}

Parts exponential(const Parts& z) {
  const Array large = z.a > kLargeExponent;
  const Array size = exp(where(large, z.a * 0.5, z.a));
  const Array rest = where(large, size, 1);
  const Array no_angle = !isfinite(z.b);
  const Array vanishes = no_angle & equal(z.a, -kInfinity);
  return {where(no_angle & isinf(z.a), size, size * cos(z.b) * rest),
          where(vanishes, copysign(0, z.b), where(equal(z.b, 0), z.b, size * sin(z.b) * rest))};
}

Parts exponential_less_one(const Parts& z) {
  const Parts whole = exponential(z);
  const Array near_zero = (expm1(z.a) * cos(z.b)) - (square(sin(z.b * 0.5)) * 2);
  return {where(abs(z.a) < 1, near_zero + 0, whole.a - 1), whole.b};
}

Array log_size(const Parts& z) {
  const Array larger = extent(z);
  const Array ratio = minimum(abs(z.a), abs(z.b)) / larger;
  return log(larger) + (log1p(where(isnan(ratio), 0, square(ratio))) * 0.5);
}

Parts logarithm(const Parts& z) { return {log_size(z), atan2(z.b, z.a)}; }

Parts logarithm_of_one_plus(const Parts& z) {
  const Parts whole = logarithm({z.a + 1, z.b});
  return {where(extent(z) < 0.5, log1p((z.a * (z.a + 2)) + square(z.b)) * 0.5, whole.a), whole.b};
}

/// sinh(a) and cosh(a), each of which is still to be multiplied by `rest`.
struct Hyperbolic {
  Array sinh;
  Array cosh;
  Array rest;
};

Hyperbolic hyperbolic(const Array& a) {
  const Array large = abs(a) > kLargeExponent;
  const Array less_one = expm1(where(large, abs(a) * 0.5, abs(a)));
  const Array whole = less_one + 1;
  return {copysign(where(large, whole, less_one + (less_one / whole)) * 0.5, a), (whole + (1 / whole)) * 0.5,
          where(large, whole, 1)};
}

Parts hyperbolic_sine(const Parts& z) {
  const Hyperbolic h = hyperbolic(z.a);
  const Array no_angle = !isfinite(z.b);
  return {where(no_angle & (isinf(z.a) | equal(z.a, 0)), z.a, h.sinh * cos(z.b) * h.rest),
          where(equal(z.b, 0), z.b, h.cosh * sin(z.b) * h.rest)};
}

Parts hyperbolic_cosine(const Parts& z) {
  const Hyperbolic h = hyperbolic(z.a);
  const Array no_angle = !isfinite(z.b);
  return {where(no_angle & isinf(z.a), kInfinity, h.cosh * cos(z.b) * h.rest),
          where(no_angle & equal(z.a, 0), 0, turned(h.sinh, sin(z.b), h.rest))};
}

/// This and the inverse functions follow Kahan, "Branch cuts for complex elementary functions".
Parts hyperbolic_tangent(const Parts& z) {
  const Array t = tan(z.b);
  const Array secant_squared = square(t) + 1;
  const Array s = sinh(z.a);
  const Array denominator = (secant_squared * square(s)) + 1;
  const Parts near = {secant_squared * sqrt(square(s) + 1) * s / denominator, t / denominator};
  const Parts far = {copysign(1, z.a), t / secant_squared * 4 * exp(abs(z.a) * -2)};
  const Array saturated = abs(z.a) > 1 - (std::log(limits_of(z).epsilon) / 2);
  const Array no_angle = !isfinite(z.b);
  const Parts w = choose(saturated & (isinf(z.a) | !no_angle), far, near);
  return {where(equal(z.a, 0), z.a, w.a),
          where(equal(z.b, 0) | (isinf(z.a) & no_angle), copysign(0, z.b), w.b)};
}

/// What the inverse sine and cosine share.
struct Arc {
  explicit Arc(const Parts& z)
      : below(root({1 - z.a, -z.b})),
        above(root({1 + z.a, z.b})),
        far(extent(z) > 1 / limits_of(z).epsilon),
        height(
            copysign(where(far, log_size(z) + ln2, asinh((below.a * above.b) - (below.b * above.a))), z.b)) {}

  Parts below;   ///< sqrt(1 - z).
  Parts above;   ///< sqrt(1 + z).
  Array far;     ///< Where 1 is nothing beside z.
  Array height;  ///< The imaginary part of asin(z).
};

Parts inverse_sine(const Parts& z) {
  const Arc arc(z);
  const Array adjacent = where(arc.far, abs(z.b), (arc.below.a * arc.above.a) - (arc.below.b * arc.above.b));
  return {where(equal(z.a, 0), z.a, atan2(z.a, adjacent)), arc.height};
}

Parts inverse_cosine(const Parts& z) {
  const Arc arc(z);
  const Array angle = atan2(where(arc.far, abs(z.b), arc.below.a), where(arc.far, z.a, arc.above.a));
  return {where(equal(z.a, 0), pi / 2, where(arc.far, angle, angle * 2)), -arc.height};
}

Parts inverse_hyperbolic_cosine(const Parts& z) {
  const Parts w = inverse_cosine(z);
  return {abs(w.b), copysign(w.a, z.b)};
}

Parts inverse_hyperbolic_tangent(const Parts& z) {
  const double epsilon = limits_of(z).epsilon;
  const Array x = abs(z.a);
  const Array y = abs(z.b);
  const Array gap = 1 - x;
  // Next to the pole, the square of y may underflow.
  const Array near_pole = equal(gap, 0) & (y < epsilon);
  const Parts near = {where(near_pole, (ln2 - log(y)) * 0.5, log1p(x * 4 / (square(gap) + square(y))) * 0.25),
                      atan2(y * 2, (gap * (x + 1)) - square(y)) * 0.5};
  const Array size = extent(z);
  const Parts unit = {x / size, y / size};
  const Parts far = {where(isinf(size), 0, unit.a / (square(unit.a) + square(unit.b)) / size),
                     where(isnan(y), y, pi / 2)};
  const Parts w = choose(size > 1 / epsilon, far, near);
  return {where(equal(x, 0), z.a, copysign(w.a, z.a)), copysign(w.b, z.b)};
}

Array whole_power(const Array& z, int power) {
  if (power == 1) return z;
  const Array half = whole_power(z, power / 2);
  return power % 2 == 0 ? half * half : half * half * z;
}

Array power(const Array& base, const Array& exponents) {
  const Parts z = split(base);
  const Parts w = split(exponents);
  const auto constant = [&](double a, double b) {
    return Parts{full({}, a, z.a.type()), full({}, b, z.a.type())};
  };
  // As for real numbers, a single exponent is computed to pick the cheap and exact powers.
  if (w.a.rank() == 0 && w.b.item().as<double>() == 0) {
    constexpr double kMostFactors = 100;
    const auto exponent = w.a.item().as<double>();
    if (exponent == 0.5) return join(root(z));
    if (exponent != 0 && exponent == std::trunc(exponent) && std::abs(exponent) < kMostFactors) {
      const Array result = whole_power(base, static_cast<int>(std::abs(exponent)));
      return exponent > 0 ? result : join(quotient(constant(1, 0), split(result)));
    }
  }
  const Parts of_zero = choose(w.a > 0, constant(0, 0), constant(kNaN, kNaN));
  return join(choose(equal(w.a, 0) & equal(w.b, 0), constant(1, 0),
                     choose(equal(z.a, 0) & equal(z.b, 0), of_zero, exponential(product(w, logarithm(z))))));
}

/// The formulas above treat the axes as special cases, and so have wrong slopes there. A function that has a
/// complex derivative goes on the tape whole.
bool has_own_derivative(ScalarOp op) {
  using enum ScalarOp;
  constexpr std::array kOps = {Sqrt, Exp,  Expm1, Log,  Log1p, Log2, Log10, Sin,   Cos, Tan,
                               Asin, Acos, Atan,  Sinh, Cosh,  Tanh, Acosh, Atanh, Div, Pow};
  return std::ranges::find(kOps, op) != kOps.end();
}

/// Small sums and products take one loop, and not one for each step on the parts. The bits are the same.
std::optional<Array> at_once(ScalarOp op, const Array& x, const Array& y) {
  const std::array operands = {plain_elements(x), plain_elements(y)};
  if (op != ScalarOp::Add && op != ScalarOp::Sub && op != ScalarOp::Mul) return std::nullopt;
  if (operands[0] == nullptr || operands[1] == nullptr || std::max(x.size(), y.size()) > kSmallWork)
    return std::nullopt;
  Shape shape = x.shape();
  widen(shape, y.shape());
  if (element_count(shape) == 0 || element_count(shape) > kSmallWork) return std::nullopt;
  Dense result = Dense::allocate(x.type(), std::move(shape));
  direct::map(op, operands, result);
  return Array(std::move(result));
}

[[noreturn]] void refuse(ScalarOp op, DType type) {
  using enum ScalarOp;
  if (op == Lt || op == Le || op == Min || op == Max) refuse_complex(type, "comparing by size");
  refuse_complex(type, info(op).name);
}

}  // namespace

Array complex_map(ScalarOp op, const Array& x) {
  using enum ScalarOp;
  if (tape::is_traced(x) && has_own_derivative(op))
    return tape::Note({.kind = Primitive::Kind::Map, .op = op}, {&x, 1}).of(complex_map(op, x));
  const Parts z = split(x);
  switch (op) {
    case Neg: return join({-z.a, -z.b});
    case Abs: return hypot(z.a, z.b);
    case Sign: return join(direction(z));
    case Rint: return join({round(z.a), round(z.b)});
    case Sqrt: return join(root(z));
    case Exp: return join(exponential(z));
    case Expm1: return join(exponential_less_one(z));
    case Log: return join(logarithm(z));
    case Log1p: return join(logarithm_of_one_plus(z));
    case Log2: return join(scaled(logarithm(z), 1 / ln2));
    case Log10: return join(scaled(logarithm(z), 1 / ln10));
    case Sin: return join(over_i(hyperbolic_sine(times_i(z))));
    case Cos: return join(hyperbolic_cosine(times_i(z)));
    case Tan: return join(over_i(hyperbolic_tangent(times_i(z))));
    case Asin: return join(inverse_sine(z));
    case Acos: return join(inverse_cosine(z));
    case Atan: return join(over_i(inverse_hyperbolic_tangent(times_i(z))));
    case Sinh: return join(hyperbolic_sine(z));
    case Cosh: return join(hyperbolic_cosine(z));
    case Tanh: return join(hyperbolic_tangent(z));
    case Asinh: return join(over_i(split(complex_map(Asin, join(times_i(z))))));
    case Acosh: return join(inverse_hyperbolic_cosine(z));
    case Atanh: return join(inverse_hyperbolic_tangent(z));
    default: refuse(op, x.type());
  }
}

Array complex_map(ScalarOp op, const Array& x, const Array& y) {
  using enum ScalarOp;
  if ((tape::is_traced(x) || tape::is_traced(y)) && has_own_derivative(op))
    return tape::Note({.kind = Primitive::Kind::Map, .op = op}, std::array{x, y}).of(complex_map(op, x, y));
  if (std::optional<Array> result = at_once(op, x, y)) return *std::move(result);
  if (op == Pow) return power(x, y);
  const Parts z = split(x);
  const Parts w = split(y);
  switch (op) {
    case Add: return join({z.a + w.a, z.b + w.b});
    case Sub: return join({z.a - w.a, z.b - w.b});
    case Mul: return join(product(z, w));
    case Div: return join(quotient(z, w));
    case Eq: return equal(z.a, w.a) & equal(z.b, w.b);
    case Ne: return not_equal(z.a, w.a) | not_equal(z.b, w.b);
    default: refuse(op, x.type());
  }
}

}  // namespace tempe::ops
