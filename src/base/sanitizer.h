#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace tempe {

#ifdef __SANITIZE_ADDRESS__
/// Whether AddressSanitizer is watching. Memory that we handed out again ourselves would hide faults from it.
inline constexpr bool kChecksAddresses = true;

/// Has it report any use of this part of an allocation.
inline void forbid_access(const void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
#else
inline constexpr bool kChecksAddresses = false;

inline void forbid_access(const void* /*start*/, size_t /*bytes*/) {}
#endif

}  // namespace tempe
