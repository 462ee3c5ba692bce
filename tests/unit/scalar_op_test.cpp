// The generated code of each scalar operation against C++ and libm. CTest repeats these for each `TEMPE_ISA`.

#include <gtest/gtest.h>

#include <numbers>
#include <numeric>
#include <set>

#include "array/primitives.h"
#include "dense_values.h"

namespace tempe {
namespace {

using Wide = long double;

template <class T>
Array array_of(const std::vector<T>& values) {
  return Array(dense_of(values, {std::ssize(values)}));
}

/// A unary operation ignores `y`.
template <class T>
Dense evaluate(ScalarOp op, const std::vector<T>& x, const std::vector<T>& y) {
  return (info(op).arity == 1 ? prim::map(op, array_of(x)) : prim::map(op, array_of(x), array_of(y)))
      .row_major();
}

template <class T>
struct Operands {
  /// Every pair of special values, then random ones.
  explicit Operands(int random_pairs) {
    const std::vector<T> special = special_values<T>();
    for (const T a : special) {
      for (const T b : special) add(a, b);
    }
    for (int i = 0; i < random_pairs; ++i) add(random_value<T>(random), random_value<T>(random));
  }

  void add(T a, T b) {
    x.push_back(a);
    y.push_back(b);
  }

  void add_uniform(double bound, int count) {
    std::uniform_real_distribution<double> uniform(-bound, bound);
    for (int i = 0; i < count; ++i) add(T(uniform(random)), T(uniform(random)));
  }

  std::mt19937_64 random{1};
  std::vector<T> x;
  std::vector<T> y;
};

/// `expected` is converted to the result's type.
template <class T>
void expect_exact(ScalarOp op, const Operands<T>& operands, std::type_identity_t<T (*)(T, T)> expected) {
  if (!info(op).accepts(dtype_of<T>())) return;
  const Dense result = evaluate(op, operands.x, operands.y);
  for (size_t i = 0; i < operands.x.size(); ++i) {
    const T x = operands.x[i];
    const T y = operands.y[i];
    const T actual = result.type == DType::Bool ? T(result.as<bool>()[i]) : result.as<T>()[i];
    ASSERT_TRUE(same_value(actual, expected(x, y)))
        << info(op).name << "(" << +x << ", " << +y << ") in " << name_of(dtype_of<T>()) << " is " << +actual
        << ", not " << +expected(x, y);
  }
}

#define EXPECT_OP(op, expression)      \
  expect_exact(ScalarOp::op, operands, \
               []([[maybe_unused]] T x, [[maybe_unused]] T y) { return T(expression); })

template <class T>
void expect_comparisons(const Operands<T>& operands) {
  EXPECT_OP(Eq, x == y);
  EXPECT_OP(Ne, x != y);
  EXPECT_OP(Lt, x < y);
  EXPECT_OP(Le, x <= y);
  EXPECT_OP(Sign, x != x ? x : T((x > T(0)) - (x < T(0))));
}

// Integers

/// Holds every quotient and remainder of 64-bit integers.
using Exact = __int128;

Exact floored_quotient(Exact x, Exact y) { return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0); }

uint64_t wrapped_power(Exact x, Exact y) {
  if (y < 0) return x == 1 || x == -1 ? wrapped_power(x, -y) : 0;
  if (y == 0) return 1;
  const uint64_t root = wrapped_power(x, y / 2);
  return root * root * (y % 2 == 1 ? uint64_t(x) : 1);
}

template <class T>
void expect_integer_operations() {
  const Operands<T> operands(2000);
  expect_comparisons(operands);
  EXPECT_OP(Min, std::min(x, y));
  EXPECT_OP(Max, std::max(x, y));
  EXPECT_OP(And, x & y);
  EXPECT_OP(Or, x | y);
  EXPECT_OP(Xor, x ^ y);
  EXPECT_OP(Not, x ^ T(-1));
  if constexpr (!std::is_same_v<T, bool>) {
    EXPECT_OP(Neg, -Exact(x));
    EXPECT_OP(Abs, std::max(Exact(x), -Exact(x)));
    EXPECT_OP(Add, Exact(x) + y);
    EXPECT_OP(Sub, Exact(x) - y);
    EXPECT_OP(Mul, uint64_t(x) * uint64_t(y));
    EXPECT_OP(Div, y == 0 ? 0 : Exact(x) / y);
    EXPECT_OP(Rem, y == 0 ? 0 : Exact(x) % y);
    EXPECT_OP(FloorDiv, y == 0 ? 0 : floored_quotient(x, y));
    EXPECT_OP(Mod, y == 0 ? 0 : x - floored_quotient(x, y) * y);
    EXPECT_OP(Pow, wrapped_power(x, y));
    EXPECT_OP(Shl, uint64_t(y) < 64 ? uint64_t(x) << y : 0);
    EXPECT_OP(Shr, Exact(x) >> std::min<uint64_t>(y, 64));
  }
}

TEST(ScalarOp, IntegersWrapAndNeverTrap) {
  for (const DType type : kDTypes) {
    visit(type, []<class T>(T) {
      if constexpr (std::is_integral_v<T>) expect_integer_operations<T>();
    });
  }
}

TEST(ScalarOp, RandomBitsAreEvenAndUnrelated) {
  constexpr int kCount = 1 << 14;
  std::vector<uint64_t> counters(kCount + 1);
  std::iota(counters.begin(), counters.end(), 0);
  const auto stream = [&](uint64_t key) {
    return values_of<uint64_t>(evaluate(ScalarOp::Random, counters, std::vector(kCount + 1, key)));
  };
  const std::vector<uint64_t> first = stream(0);
  const std::vector<uint64_t> second = stream(1);
  for (int bit = 0; bit < 64; ++bit) {
    std::array<double, 3> ones{};
    for (int i = 0; i < kCount; ++i) {
      ones[0] += double(first[i] >> bit & 1);
      ones[1] += double((first[i] ^ first[i + 1]) >> bit & 1);
      ones[2] += double((first[i] ^ second[i]) >> bit & 1);
    }
    for (const double count : ones) EXPECT_NEAR(count, kCount / 2.0, 2 * std::sqrt(kCount)) << "bit " << bit;
  }
  std::set<uint64_t> distinct(first.begin(), first.end());
  distinct.insert(second.begin(), second.end());
  EXPECT_EQ(distinct.size(), 2 * counters.size());
}

// Casts

Scalar saturated(Wide x, DType type) {
  return visit(type, [&]<class T>(T) {
    if constexpr (is_integer(dtype_of<T>())) {
      x = std::isnan(x) ? 0
                        : std::clamp<Wide>(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    }
    return Scalar(T(x));
  });
}

void expect_cast(const Array& x, DType to) {
  const Dense source = x.row_major();
  const Dense result = prim::cast(x, to).row_major();
  for (int64_t i = 0; i < source.size(); ++i) {
    const Scalar value = Scalar::load(source.type, source.data + i * size_of(source.type));
    const Scalar expected = is_float(source.type) ? saturated(value.as<Wide>(), to) : value.to(to);
    const Scalar actual = Scalar::load(to, result.data + i * size_of(to));
    ASSERT_TRUE(actual == expected || (std::isnan(actual.as<double>()) && std::isnan(expected.as<double>())))
        << value.as<Wide>() << " from " << name_of(source.type) << " to " << name_of(to) << " is "
        << actual.as<Wide>();
  }
}

TEST(ScalarOp, CastsSaturateFloatsAndWrapIntegers) {
  for (const DType from : kDTypes) {
    const Array x = visit(from, []<class T>(T) { return array_of(Operands<T>(500).x); });
    for (const DType to : kDTypes) expect_cast(x, to);
  }
}

// Floats

template <class T>
class ScalarOpOnFloats : public testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(ScalarOpOnFloats, Floats);

/// Python's `%`.
template <class T>
T floored_remainder(T x, T y) {
  const T rest = std::fmod(x, y);
  if (rest == 0) return std::copysign(T(0), y);
  return (rest < 0) != (y < 0) ? rest + y : rest;
}

TYPED_TEST(ScalarOpOnFloats, ExactOperationsAreExact) {
  using T = TypeParam;
  Operands<T> operands(2000);
  operands.add_uniform(100, 2000);
  for (int i = 1; i < 500; ++i) operands.add(T(i) * T(0.1), T(0.1));
  expect_comparisons(operands);
  EXPECT_OP(Neg, -x);
  EXPECT_OP(Abs, std::abs(x));
  EXPECT_OP(SignBit, std::signbit(x));
  EXPECT_OP(Floor, std::floor(x));
  EXPECT_OP(Ceil, std::ceil(x));
  EXPECT_OP(Trunc, std::trunc(x));
  EXPECT_OP(Rint, std::rint(x));
  EXPECT_OP(Round, std::round(x));
  EXPECT_OP(Sqrt, std::sqrt(x));
  EXPECT_OP(Add, x + y);
  EXPECT_OP(Sub, x - y);
  EXPECT_OP(Mul, x * y);
  EXPECT_OP(Div, x / y);
  EXPECT_OP(Rem, std::fmod(x, y));
  EXPECT_OP(Mod, floored_remainder(x, y));
  EXPECT_OP(CopySign, std::copysign(x, y));
  EXPECT_OP(NextAfter, std::nextafter(x, y));

  // Either zero may stand for both, as in NumPy.
  for (size_t i = 0; i < operands.x.size(); ++i) {
    if (operands.x[i] == 0 && operands.y[i] == 0) operands.y[i] = operands.x[i];
  }
  EXPECT_OP(Min, std::isnan(y) ? y : std::min(x, y));
  EXPECT_OP(Max, std::isnan(y) ? y : std::max(x, y));
}

TYPED_TEST(ScalarOpOnFloats, FloorDivisionFollowsTheExactQuotient) {
  using T = TypeParam;
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  const std::vector<std::array<T, 3>> cases = {{1, T(0.1), 9},
                                               {-1, T(0.1), -10},
                                               {7, -2, -4},
                                               {-6, 3, -2},
                                               {-0.0, 2, -0.0},
                                               {0, -2, -0.0},
                                               {-1, -2, 0},
                                               {1, 0, kInfinity},
                                               {1, -0.0, -kInfinity},
                                               {0, 0, NAN},
                                               {kInfinity, 2, kInfinity},
                                               {-1, kInfinity, -1},
                                               {1, kInfinity, 0},
                                               {NAN, 1, NAN}};
  for (const auto& [x, y, expected] : cases) {
    EXPECT_PRED2(same_value<T>, values_of<T>(evaluate<T>(ScalarOp::FloorDiv, {x}, {y}))[0], expected)
        << x << " // " << y;
  }
}

TYPED_TEST(ScalarOpOnFloats, AProductIsRoundedBeforeItIsSubtracted) {
  const Array x = array_of(std::vector<TypeParam>(100'000, TypeParam(0.1)));
  const Array y = array_of(std::vector<TypeParam>(100'000, TypeParam(0.1)));
  const Array difference =
      prim::map(ScalarOp::Sub, prim::map(ScalarOp::Mul, x, x), prim::map(ScalarOp::Mul, y, y));
  EXPECT_EQ(values_of<TypeParam>(difference.row_major()), std::vector<TypeParam>(100'000));
}

/// glibc's long double form takes -2^63 for odd.
Wide power(Wide x, Wide y) { return y == -0x1p63L ? std::pow(double(x), double(y)) : std::pow(x, y); }

struct Function {
  ScalarOp op;
  Wide (*reference)(Wide, Wide);
  double ulps;
};

#define FUNCTION(op, expression, ulps)                                             \
  Function {                                                                       \
    ScalarOp::op, [](Wide x, [[maybe_unused]] Wide y) { return expression; }, ulps \
  }

constexpr std::array kFunctions = {
    FUNCTION(Exp, std::exp(x), 1.5),      FUNCTION(Expm1, std::expm1(x), 2),
    FUNCTION(Log, std::log(x), 1.5),      FUNCTION(Log1p, std::log1p(x), 2),
    FUNCTION(Log2, std::log2(x), 1),      FUNCTION(Log10, std::log10(x), 2),
    FUNCTION(Sin, std::sin(x), 2),        FUNCTION(Cos, std::cos(x), 2),
    FUNCTION(Tan, std::tan(x), 2),        FUNCTION(Asin, std::asin(x), 1),
    FUNCTION(Acos, std::acos(x), 1),      FUNCTION(Atan, std::atan(x), 1),
    FUNCTION(Sinh, std::sinh(x), 2),      FUNCTION(Cosh, std::cosh(x), 2),
    FUNCTION(Tanh, std::tanh(x), 3),      FUNCTION(Asinh, std::asinh(x), 2),
    FUNCTION(Acosh, std::acosh(x), 2),    FUNCTION(Atanh, std::atanh(x), 2),
    FUNCTION(Erf, std::erf(x), 1.5),      FUNCTION(Pow, power(x, y), 1.5),
    FUNCTION(Atan2, std::atan2(x, y), 2), FUNCTION(Hypot, std::hypot(x, y), 1.1),
};

/// In units of the last place. Zeros must have the right sign, and NaNs and infinities must match.
template <class T>
Wide error_in_ulps(T actual, Wide exact) {
  using Limits = std::numeric_limits<T>;
  if (same_value(actual, T(exact))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(T(exact)) || exact == 0 ||
      std::signbit(actual) != std::signbit(exact)) {
    return INFINITY;
  }
  return std::abs(actual - exact) /
         std::max<Wide>(std::ldexp(Wide(Limits::epsilon()), std::ilogb(exact)), Limits::denorm_min());
}

TYPED_TEST(ScalarOpOnFloats, FunctionsAreCloseToLibmEverywhere) {
  using T = TypeParam;
  constexpr int kEach = 2000;
  Operands<T> operands(kEach);
  for (const double bound : {0.05, 1.0, 3.0, 20.0, 110.0, 760.0, 3e4, 1e9})
    operands.add_uniform(bound, kEach);
  for (int i = 0; i < kEach; ++i) operands.add(T(i * i * std::numbers::pi / 2), T(i % 9 - 4));

  for (const Function& function : kFunctions) {
    const std::vector<T> result = values_of<T>(evaluate(function.op, operands.x, operands.y));
    std::pair<Wide, size_t> worst;
    for (size_t i = 0; i < result.size(); ++i) {
      worst =
          std::max(worst, {error_in_ulps(result[i], function.reference(operands.x[i], operands.y[i])), i});
    }
    const size_t i = worst.second;
    EXPECT_LE(worst.first, function.ulps)
        << info(function.op).name << "(" << operands.x[i] << ", " << operands.y[i] << ") is " << result[i];
  }
}

TYPED_TEST(ScalarOpOnFloats, LogarithmsOfPowersOfTheBaseAreWhole) {
  using T = TypeParam;
  const std::vector<T> exponents = {0, 1, 2, 3, 5, 9};
  EXPECT_EQ(values_of<T>(evaluate<T>(ScalarOp::Log2, {1, 2, 4, 8, 32, 512}, {})), exponents);
  EXPECT_EQ(values_of<T>(evaluate<T>(ScalarOp::Log10, {1, 10, 100, 1e3, 1e5, 1e9}, {})), exponents);
  EXPECT_EQ(values_of<T>(evaluate<T>(ScalarOp::Exp, {0}, {}))[0], 1);
  EXPECT_EQ(values_of<T>(evaluate<T>(ScalarOp::Log, {1}, {}))[0], 0);
}

TYPED_TEST(ScalarOpOnFloats, PowersThatFitAreExact) {
  using T = TypeParam;
  std::vector<T> bases;
  std::vector<T> exponents;
  std::vector<T> powers;
  for (int base = -300; base <= 300; ++base) {
    Wide power = 1;
    for (int exponent = 0; exponent < 100 && T(power) == power; ++exponent, power *= base) {
      bases.push_back(T(base));
      exponents.push_back(T(exponent));
      powers.push_back(T(power));
    }
  }
  EXPECT_EQ(values_of<T>(evaluate(ScalarOp::Pow, bases, exponents)), powers);
}

TYPED_TEST(ScalarOpOnFloats, BitsDependOnNeitherLengthNorNeighbours) {
  using T = TypeParam;
  std::mt19937_64 random(2);
  std::vector<T> x(100'000);
  for (T& value : x) value = random() % 16 == 0 ? random_value<T>(random) : T(random() % 9999) / 1000;
  for (const Function& function : kFunctions) {
    const Dense whole = evaluate(function.op, x, x);
    for (int length = 1, first = 0; length <= 70; first += length++) {
      const std::vector<T> piece(&x[first], &x[first + length]);
      const Dense part = evaluate(function.op, piece, piece);
      ASSERT_TRUE(std::equal(part.as<T>(), part.as<T>() + length, whole.as<T>() + first, same_value<T>))
          << info(function.op).name << " of " << length;
    }
  }
}

}  // namespace
}  // namespace tempe
