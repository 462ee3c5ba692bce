#pragma once

#include <cstdint>

namespace tempe {

/// The step between the states of SplitMix64.
inline constexpr uint64_t kGoldenStep = 0x9e3779b97f4a7c15;

/// Its output function: neighbouring arguments give results that share nothing.
constexpr uint64_t mix(uint64_t x) {
  x += kGoldenStep;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace tempe
