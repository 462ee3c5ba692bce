#pragma once

#include <bit>
#include <cstdint>

namespace tempe {

/// The value of an IEEE 754 float of 16 bits, which a `float` holds exactly.
inline float from_half(uint16_t bits) {
  constexpr uint32_t kInfinity = 0x7c00;
  const uint32_t magnitude = bits & 0x7fffU;
  const float value = magnitude >= kInfinity ? std::bit_cast<float>((magnitude << 13) | 0x7f800000U)
                                             : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -value : value;
}

}  // namespace tempe
