#include "base/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/arenas.h"
#include "base/settings.h"

namespace tempe {
namespace {

/// Loops come in quick succession, and waking a thread takes about as long as a small one.
constexpr std::chrono::microseconds kSpinTime(200);

/// Not TBB's, which aborts if the system refuses a thread, and cannot be restarted in a forked child.
class Pool {
 public:
  void offer(int threads, const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    // While every thread is busy, offers pile up. Those who made the oldest have finished alone.
    if (offers_.size() == kMaxThreads) offers_.pop_front();
    offers_.push_back(work);
    const int waiting = waiting_ = static_cast<int>(offers_.size());
    if (waiting > spinning_ + sleeping_ && started_ < threads - 1) start_thread();
    const bool wake = waiting > spinning_;
    lock.unlock();
    if (wake) offered_.notify_one();
  }

  void wake_all() { offered_.notify_all(); }

 private:
  void start_thread() {
    try {
      std::thread([this] {
        for (;;) next_offer()();
      }).detach();
      ++started_;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): those that there are do the work.
    }
  }

  std::function<void()> next_offer() {
    ++spinning_;
    const auto start = std::chrono::steady_clock::now();
    while (waiting_ == 0 && std::chrono::steady_clock::now() - start < kSpinTime) std::this_thread::yield();

    std::unique_lock lock(mutex_);
    --spinning_;
    ++sleeping_;
    while (offers_.empty()) {
      offered_.wait(lock);
      if (!offers_.empty()) break;
      lock.unlock();
      finish_trim();
      lock.lock();
    }
    --sleeping_;
    std::function<void()> work = std::move(offers_.front());
    offers_.pop_front();
    --waiting_;
    return work;
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::deque<std::function<void()>> offers_;
  std::atomic<int> waiting_ = 0;  ///< The number of offers, for those who do not hold the lock.
  std::atomic<int> spinning_ = 0;
  int sleeping_ = 0;
  int started_ = 0;
};

/// Never destroyed, so that the process can exit whatever its threads are doing.
Pool* pool = nullptr;

void make_pool() { pool = new Pool; }

/// A forked child has none of its parent's threads, so it starts again.
[[gnu::constructor]] void set_up_pool() {
  make_pool();
  pthread_atfork(nullptr, nullptr, make_pool);
}

}  // namespace

void offer_to_pool(int threads, const std::function<void()>& work) { pool->offer(threads, work); }

void wake_pool() { pool->wake_all(); }

}  // namespace tempe
