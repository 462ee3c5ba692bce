#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tempe {

/// From about here up, `malloc` would return freed memory to the system and fault it in again.
extern const int64_t kPooledFrom;

/// From this size up, new pages are aligned to a huge page and asked for as such.
inline constexpr int64_t kHugePage = int64_t{2} << 20;

/// Whole pages for at least `bytes`: some that were given back if there are enough in a row, else new ones.
/// Empty if the system has none. Idle pages are released before the process would hold much more than it ever
/// had in use. Once in ten seconds, a call also releases those that have lain idle for all that time, and
/// `malloc`'s free ones.
std::span<std::byte> take_pages(int64_t bytes,
                                std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now());

/// Keeps the pages for reuse. Idle pages are bounded by an eighth of the memory budget or 2 GiB, whichever is
/// more, and by half of the budget.
void give_back_pages(std::span<std::byte> pages);

/// The bytes that are kept for reuse.
int64_t idle_page_bytes();

}  // namespace tempe
