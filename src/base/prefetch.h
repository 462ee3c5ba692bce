#pragma once

namespace tempe {

/// Asks for memory to be brought into the second-level cache, which can wait for more than twice as many
/// lines at once as the first. The address need not be valid.
inline void prefetch(const void* address) {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");  // GCC drops the prefetches of a loop that it can vectorise or remove.
}

}  // namespace tempe
