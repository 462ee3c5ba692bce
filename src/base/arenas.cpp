#include "base/arenas.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace tempe {
namespace {

/// An arena grows by ranges of this size, which are aligned to it.
constexpr size_t kArena = size_t{64} << 20;

using Clock = std::chrono::steady_clock;
using Block = std::unique_ptr<std::byte[]>;

constexpr Clock::duration kShortestPause = std::chrono::seconds(10);
constexpr Clock::duration kLongestPause = std::chrono::minutes(1);

std::atomic<Clock::time_point> next_trim = Clock::now() + kShortestPause;
std::atomic<int64_t> trims;

/// The last trim in which this thread's arena took part. A new thread inherits the arena of one that ended.
std::atomic<int64_t>& last_trim_of_arena() {
  static std::array<std::atomic<int64_t>, 1024> by_address;
  const Block sample(new (std::nothrow) std::byte[4096]);  // Smaller ones may come from another thread.
  return by_address[reinterpret_cast<uintptr_t>(sample.get()) / kArena % by_address.size()];
}

/// Takes all the room that the arena can have at its end, and hands it back without its pages.
void release_end_of_arena() {
  constexpr size_t kBytes = 1 << 20;
  const size_t page = getpagesize();
  std::array<Block, kArena / kBytes> blocks;
  for (Block& block : blocks) {
    block.reset(new (std::nothrow) std::byte[kBytes]);
    if (!block) return;
    madvise(&block[-reinterpret_cast<uintptr_t>(block.get()) % page], kBytes - page, MADV_DONTNEED);
  }
}

}  // namespace

bool trim_malloc(Clock::time_point now) {
  Clock::time_point due = next_trim;
  if (now < due || !next_trim.compare_exchange_strong(due, now + kLongestPause)) return false;
  const Clock::time_point start = Clock::now();
  malloc_trim(0);
  next_trim = now + std::clamp(1000 * (Clock::now() - start), kShortestPause, kLongestPause);
  ++trims;
  return true;
}

void finish_trim() {
  thread_local int64_t seen = 0;
  const int64_t last = trims;
  if (std::exchange(seen, last) != last && last_trim_of_arena().exchange(last) != last)
    release_end_of_arena();
}

}  // namespace tempe
