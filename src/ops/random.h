#pragma once

#include "ops/operand.h"

namespace tempe::ops {

/// A stream of random arrays. An element is a function of the seed, the number of its draw and its position,
/// so it is made where it is used, on any thread, and is the same each time it is read.
class RandomGenerator {
 public:
  explicit RandomGenerator(uint64_t seed) : seed_(seed) {}

  /// Seeded by the operating system.
  RandomGenerator();

  /// Takes one draw, as the seed of an independent stream.
  RandomGenerator split() { return RandomGenerator(next_key()); }

  /// uint64, with every bit random.
  Array bits(const Shape& shape);

  /// In [0, 1), as float32 or float64.
  Array uniform(const Shape& shape, DType type = DType::F64);

  /// With mean 0 and deviation 1, as float32 or float64.
  Array normal(const Shape& shape, DType type = DType::F64);

  /// From `low` to `high`, both included. They are integers that `type` can hold.
  Array integers(Scalar low, Scalar high, const Shape& shape, DType type = DType::I64);

  /// 0, 1, ... `count - 1` in a random order, as int64.
  Array permutation(int64_t count);

 private:
  uint64_t next_key();

  uint64_t seed_;
  uint64_t draws_ = 0;
};

}  // namespace tempe::ops
