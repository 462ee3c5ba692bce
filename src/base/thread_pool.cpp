#include "base/thread_pool.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <atomic>
#include <map>
#include <new>
#include <system_error>
#include <thread>

#include "base/mutex.h"
#include "base/settings.h"

namespace tempe {
namespace {

std::atomic<bool> tbb_started;
bool tbb_lost = false;

/// At exit TBB signs off the exiting thread, under locks that a child may have inherited locked. So the
/// thread that forks signs off beforehand. That is all `finalize` can do while the arenas live, and the next
/// offer undoes it.
void sign_off_from_tbb() {
  if (!tbb_started || tbb_lost) return;
  tbb::task_scheduler_handle scheduler{tbb::attach{}};
  tbb::finalize(scheduler, std::nothrow);
}

[[gnu::constructor]] void install_fork_handlers() {
  pthread_atfork(sign_off_from_tbb, nullptr, [] { tbb_lost = tbb_started; });
}

/// Never destroyed, so that the process can exit whatever its workers are doing.
class Arenas {
 public:
  tbb::task_arena& of_size(int threads) {
    const std::scoped_lock lock(mutex_);
    tbb::task_arena& arena = arenas_.try_emplace(threads, threads).first->second;
    arena.initialize();
    return arena;
  }

 private:
  // TBB would stop at the number of cores. It starts only as many threads as an arena asks for.
  tbb::global_control limit_{tbb::global_control::max_allowed_parallelism, kMaxThreads};
  ForkSafeMutex mutex_;
  std::map<int, tbb::task_arena> arenas_;
};

/// A forked child inherits TBB's record of its workers, but not the workers, and TBB cannot be restarted
/// while another thread of the parent has used it. A thread per offer costs some 30 microseconds.
void offer_to_new_thread(const std::function<void()>& work) {
  try {
    std::thread(work).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the caller finishes alone.
  }
}

}  // namespace

void offer_to_pool(int threads, const std::function<void()>& work) {
  if (tbb_lost) {
    offer_to_new_thread(work);
    return;
  }
  tbb_started = true;
  static auto& arenas = *new Arenas;
  arenas.of_size(threads).enqueue(work);
}

}  // namespace tempe
