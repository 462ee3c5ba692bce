#include "data/page_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/arenas.h"
#include "base/mutex.h"
#include "base/sanitizer.h"
#include "base/settings.h"
#include "base/shape.h"
#include "base/thread_pool.h"

namespace tempe {
namespace {

using Pages = std::span<std::byte>;
using Time = std::chrono::steady_clock::time_point;

/// How far idle pages may raise the peak. Without it, two small sizes that take turns would evict each other.
constexpr int64_t kSlack = int64_t{32} << 20;

/// Faulting in again what was released too soon takes a few tenths of a second for each GB.
constexpr std::chrono::seconds kPeriod(10);

int64_t whole_pages(int64_t bytes) { return round_up(bytes, getpagesize()); }

void unmap(Pages pages) {
  if (!pages.empty()) munmap(pages.data(), pages.size());
}

Pages map_new(int64_t bytes) {
  const int64_t spare = bytes >= kHugePage ? kHugePage : 0;
  void* start = mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return {};
  const Pages mapped(static_cast<std::byte*>(start), bytes + spare);
  if (spare == 0) return mapped;

  const size_t skip = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  unmap(mapped.first(skip));
  unmap(mapped.subspan(skip + bytes));
  madvise(&mapped[skip], bytes, MADV_HUGEPAGE);
  return mapped.subspan(skip, bytes);
}

/// Idle runs of pages. Taking splits a run and adding joins neighbours, so sizes that take turns share their
/// pages.
class FreeList {
 public:
  int64_t bytes() const { return bytes_; }

  /// The start of the shortest run that is long enough; empty if there is none.
  Pages take(int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, nullptr});
    if (fit == by_size_.end()) return {};
    const Pages run = remove(by_address_.find(fit->second));
    insert(run.subspan(bytes));
    return run.first(bytes);
  }

  void add(Pages run) {
    if (const auto next = by_address_.find(run.data() + run.size()); next != by_address_.end()) {
      run = {run.data(), run.size() + remove(next).size()};
    }
    if (auto previous = by_address_.lower_bound(run.data()); previous != by_address_.begin()) {
      --previous;
      if (previous->first + previous->second == run.data()) {
        const Pages before = remove(previous);
        run = {before.data(), before.size() + run.size()};
      }
    }
    insert(run);
  }

  /// Releases pages until at most `limit` bytes are left, from the shortest runs, which are the least use.
  void shrink_to(int64_t limit, const auto& release) {
    while (bytes_ > std::max<int64_t>(limit, 0)) {
      const int64_t excess = whole_pages(bytes_ - limit);
      const Pages run = remove(by_address_.find(by_size_.begin()->second));
      const int64_t kept = std::max<int64_t>(std::ssize(run) - excess, 0);
      insert(run.first(kept));
      release(run.subspan(kept));
    }
  }

 private:
  using ByAddress = std::map<std::byte*, int64_t>;

  void insert(Pages run) {
    if (run.empty()) return;
    by_address_.emplace(run.data(), run.size());
    by_size_.emplace(run.size(), run.data());
    bytes_ += std::ssize(run);
  }

  Pages remove(ByAddress::iterator run) {
    const auto [start, size] = *run;
    by_address_.erase(run);
    by_size_.erase({size, start});
    bytes_ -= size;
    return {start, static_cast<size_t>(size)};
  }

  ByAddress by_address_;
  std::set<std::pair<int64_t, std::byte*>> by_size_;
  int64_t bytes_ = 0;
};

class PagePool {
 public:
  Pages take(int64_t bytes, int64_t budget, Time now) {
    const std::scoped_lock lock(mutex_);
    const int64_t in_use = in_use_ + bytes;
    const int64_t most_in_use = std::max(most_in_use_, in_use);
    Pages pages = list_for(bytes).take(bytes);
    if (pages.empty()) {
      shrink_to(std::min(most_in_use + kSlack, budget) - in_use);
      if (bytes < kHugePage) pages = blank_.take(bytes);
    }
    if (pages.empty()) pages = map_new(bytes);
    if (pages.empty()) {
      shrink_to(0);
      blank_.shrink_to(0, unmap);
      pages = map_new(bytes);
    }
    if (!pages.empty()) {
      in_use_ = in_use;
      most_in_use_ = most_in_use;
    }
    release_unneeded(now);
    return pages;
  }

  void give_back(Pages pages, int64_t budget) {
    const std::scoped_lock lock(mutex_);
    in_use_ -= std::ssize(pages);
    list_for(std::ssize(pages)).add(pages);
    shrink_to(std::min(std::max(budget / 8, int64_t{2} << 30), budget / 2));
  }

  int64_t idle_bytes() {
    const std::scoped_lock lock(mutex_);
    return idle();
  }

 private:
  int64_t idle() const { return medium_.bytes() + large_.bytes(); }

  /// Two lists, so that a medium buffer that lives long never spoils a large run.
  FreeList& list_for(int64_t bytes) { return bytes >= kHugePage ? large_ : medium_; }

  /// Releases as much as has lain idle for a whole period.
  void release_unneeded(Time now) {
    least_idle_ = std::min(least_idle_, idle());
    if (now < period_end_) return;
    shrink_to(idle() - least_idle_);
    least_idle_ = idle();
    period_end_ = now + kPeriod;
  }

  void shrink_to(int64_t limit) {
    // A little of the medium list is spared: every pipeline needs it again for scratch space.
    large_.shrink_to(limit - std::min(medium_.bytes(), kSlack / 2), unmap);
    medium_.shrink_to(limit - large_.bytes(), [&](Pages run) {
      madvise(run.data(), run.size(), MADV_DONTNEED);
      blank_.add(run);
    });
  }

  ForkSafeMutex mutex_;
  FreeList medium_;
  FreeList large_;
  /// Addresses of medium runs without their memory. Unmapping them could leave more mappings than Linux
  /// allows.
  FreeList blank_;
  int64_t in_use_ = 0;
  int64_t most_in_use_ = 0;
  int64_t least_idle_ = 0;  ///< In this period.
  Time period_end_ = std::chrono::steady_clock::now() + kPeriod;
};

PagePool& pool = *new PagePool;

}  // namespace

// A sanitizer cannot see into the pool, but would end the process where it should refuse a huge size.
const int64_t kPooledFrom = kChecksAddresses ? 512 << 20 : 64 << 10;

Pages take_pages(int64_t bytes, Time now) {
  if (trim_malloc(now)) wake_pool();
  finish_trim();
  return pool.take(whole_pages(bytes), settings().memory, now);
}

void give_back_pages(Pages pages) { pool.give_back(pages, settings().memory); }

int64_t idle_page_bytes() { return pool.idle_bytes(); }

}  // namespace tempe
