#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "data/dense.h"

namespace tempe {

/// A row-major copy.
template <class T>
Dense dense_of(const std::vector<T>& values, Shape shape) {
  Dense dense = Dense::allocate(dtype_of<T>(), std::move(shape));
  std::ranges::copy(values, dense.as<T>());
  return dense;
}

template <class T>
std::vector<T> values_of(const Dense& row_major) {
  return {row_major.as<T>(), row_major.as<T>() + row_major.size()};
}

/// The values at which arithmetic tends to go wrong.
template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {T(0), T(1), Limits::max(), Limits::min()};
  if constexpr (std::is_floating_point_v<T>) {
    for (const double x : {0.1,        0.5,    1.5,    2.0,        2.5,    3.0,    7.0,   88.5,   89.3,
                           103.0,      127.5,  255.5,  256.0,      709.5,  710.3,  745.0, 1000.0, 32768.0,
                           0x1p23 + 1, 0x1p31, 0x1p32, 0x1p52 + 1, 0x1p63, 0x1p64, 1e30}) {
      values.push_back(T(x));
    }
    values.insert(values.end(),
                  {Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(),
                   std::nextafter(T(0.5), T(0)), std::nextafter(T(1), T(0)), std::nextafter(T(1), T(2))});
  } else {
    for (const int64_t x :
         {2L, 3L, 7L, 8L, 15L, 16L, 31L, 32L, 63L, 64L, 100L, (1L << 53) - 1, (1L << 53) + 1}) {
      values.push_back(T(x));
    }
  }
  for (size_t i = 0, count = values.size(); i < count; ++i) {
    values.push_back(std::is_floating_point_v<T> ? T(-values[i]) : T(-uint64_t(values[i])));
  }
  return values;
}

/// Of every magnitude and both signs.
template <class T>
T random_value(std::mt19937_64& random) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>(random()));
  } else {
    const auto bits = static_cast<int64_t>(random());
    return T(bits >> random() % 64);
  }
}

/// Tells the zeros apart, but not the NaNs.
template <class T>
bool same_value(T a, T b) {
  return Scalar(a) == Scalar(b) || (std::isnan(a) && std::isnan(b));
}

}  // namespace tempe
