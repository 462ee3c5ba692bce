#include "base/mutex.h"

#include <pthread.h>

#include <algorithm>
#include <vector>

namespace tempe {
namespace {

std::mutex registry_mutex;

/// Guarded by `registry_mutex`.
std::vector<std::mutex*>& registry() {
  static auto& mutexes = *new std::vector<std::mutex*>;
  return mutexes;
}

/// Other threads take these in any order, so this never waits while it holds one: it lets go of all, waits
/// for the one that was busy, and tries the rest again.
void lock_all() {
  std::mutex* first = &registry_mutex;
  for (;;) {
    std::vector<std::unique_lock<std::mutex>> held;
    held.emplace_back(*first);
    const auto is_busy = [&](std::mutex* mutex) {
      return mutex != first && !held.emplace_back(*mutex, std::try_to_lock).owns_lock();
    };
    if (is_busy(&registry_mutex)) {
      first = &registry_mutex;
    } else if (const auto busy = std::ranges::find_if(registry(), is_busy); busy != registry().end()) {
      first = *busy;
    } else {
      for (auto& lock : held) lock.release();
      return;
    }
  }
}

void unlock_all() {
  for (std::mutex* mutex : registry()) mutex->unlock();
  registry_mutex.unlock();
}

[[gnu::constructor]] void install_fork_handlers() { pthread_atfork(lock_all, unlock_all, unlock_all); }

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock lock(registry_mutex);
  registry().push_back(this);
}

}  // namespace tempe
