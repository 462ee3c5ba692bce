#include "ops/random.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "array/primitives.h"
#include "base/error.h"
#include "base/mix.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "ops/searching.h"

namespace tempe::ops {
namespace {

constexpr uint64_t kLowHalf = std::numeric_limits<uint32_t>::max();

uint64_t entropy() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

Array high_half(const Array& x) { return bitwise_right_shift(x, 32); }

/// The upper 64 bits of the 128-bit product.
Array high_product(const Array& x, uint64_t y) {
  const Array high = high_half(x);
  const Array low = x & kLowHalf;
  const Array middle = (high * (y & kLowHalf)) + high_half(low * (y & kLowHalf));
  if (y <= kLowHalf) return high_half(middle);
  return (high * (y >> 32)) + high_half(middle) + high_half((low * (y >> 32)) + (middle & kLowHalf));
}

Operand bare(Scalar integer) {
  return is_signed(integer.type()) ? Operand(integer.as<int64_t>()) : Operand(integer.as<uint64_t>());
}

}  // namespace

RandomGenerator::RandomGenerator() : seed_(entropy()) {}

uint64_t RandomGenerator::next_key() { return mix(mix(seed_) + draws_++); }

Array RandomGenerator::bits(const Shape& shape) {
  check_shape(shape);
  const Array key{Scalar(next_key())};
  return prim::map(ScalarOp::Random, astype(reshape(prim::iota(element_count(shape)), shape), DType::U64),
                   key);
}

Array RandomGenerator::uniform(const Shape& shape, DType type) {
  if (!is_float(type)) fail(ErrorKind::Type, "random reals are float32 or float64, not {}", name_of(type));
  const bool single = type == DType::F32;
  const int digits = single ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
  // Signed integers convert to floats with one instruction on more CPUs.
  const Array whole = astype(bitwise_right_shift(bits(shape), 64 - digits), single ? DType::I32 : DType::I64);
  return astype(whole, type) * std::ldexp(1.0, -digits);
}

Array RandomGenerator::normal(const Shape& shape, DType type) {
  // Box and Muller's transform.
  const Array radius = sqrt(-2 * log(1 - uniform(shape, type)));
  return radius * cos(2 * std::numbers::pi * uniform(shape, type));
}

Array RandomGenerator::integers(Scalar low, Scalar high, const Shape& shape, DType type) {
  if (is_float(type) || is_float(low.type()) || is_float(high.type())) {
    fail(ErrorKind::Type, "random integers need an integer type and integer bounds");
  }
  const auto fits = [&](Scalar bound) {
    return type == DType::Bool ? bound.as<uint64_t>() <= 1 : bare(bound).fits(type);
  };
  if (low.as<long double>() > high.as<long double>() || !fits(low) || !fits(high)) {
    fail(ErrorKind::Value, "{:.0f} to {:.0f} is not a range of {}", low.as<long double>(),
         high.as<long double>(), name_of(type));
  }
  const uint64_t count = high.as<uint64_t>() - low.as<uint64_t>() + 1;  // 0 for 2^64.
  const Array fraction = bits(shape);
  Array offset = count == 0 ? fraction : high_product(fraction, count);
  if (count > kLowHalf) {
    // 64 more bits of the fraction keep so wide a range even; they can only add a carry.
    const Array below = fraction * count;
    offset = offset + (below + high_product(bits(shape), count) < below);
  }
  return astype(offset + low.as<uint64_t>(), type);
}

Array RandomGenerator::permutation(int64_t count) { return argsort(bits({count})); }

}  // namespace tempe::ops
