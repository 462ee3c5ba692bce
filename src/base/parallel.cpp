#include "base/parallel.h"

#include <cxxabi.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/progress.h"
#include "base/settings.h"
#include "base/shape.h"
#include "base/spans.h"
#include "base/thread_pool.h"

namespace tempe {
namespace {

using Task = std::function<void(int64_t index, int worker)>;

constexpr std::chrono::milliseconds kInterruptInterval(50);
/// Waking a sleeping thread takes about as long as a small task, so the caller stays awake this long for the
/// others.
constexpr std::chrono::microseconds kSpinTime(500);

/// Ends a helper's task after an interrupt. The caller of the outermost loop throws the hook's exception
/// instead.
struct Abandoned {};

class Loop;

struct ThreadState {
  Loop* outermost = nullptr;  ///< Of the loops that this thread is working for.
  bool is_helper = false;
  int pauses = 0;
  std::chrono::nanoseconds next_hook_call{};
};

thread_local ThreadState this_thread;
std::atomic<void (*)()> interrupt_hook;

/// One call of `parallel_for`. The caller works through it and waits only for helpers that have joined, so a
/// helper that wakes late costs nothing, and loops may nest or run side by side however busy the pool is.
class Loop {
 public:
  Loop(int64_t count, const Task& task)
      : count_(count), task_(task), outermost_(this_thread.outermost ? this_thread.outermost : this) {}

  /// The caller's part.
  void lead() {
    Loop* const enclosing = std::exchange(this_thread.outermost, outermost_);
    try {
      work(0);
      while (!wait_for_helpers()) record_failure(kLast, check_interrupt);
    } catch (const abi::__forced_unwind&) {
      // Python ends a daemon thread like this at exit. The helpers still use its stack.
      next_ = count_;
      interrupted_ = true;
      while (!wait_for_helpers()) continue;
      throw;
    }
    this_thread.outermost = enclosing;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// A pool thread's part. The caller may have returned long ago.
  void help() {
    ++helping_;
    if (next_ < count_) {
      this_thread = {.outermost = outermost_, .is_helper = true};
      ++outermost_->threads_;
      const Span span(span_);
      work(++last_worker_);
      --outermost_->threads_;
      this_thread = {};
    }
    if (--helping_ == 0) {
      const std::scoped_lock lock(mutex_);
      idle_.notify_one();
    }
  }

  /// The threads at work on this loop and those inside it.
  int threads() const { return threads_; }
  bool interrupted() const { return interrupted_; }

  /// Makes the exception in flight this loop's result, whatever its tasks throw.
  void interrupt() {
    fail_at(-1);
    interrupted_ = true;
  }

 private:
  static constexpr int64_t kLast = std::numeric_limits<int64_t>::max();

  void work(int worker) {
    for (;;) {
      record_failure(kLast, check_interrupt);
      const int64_t index = next_++;
      if (index >= count_) return;
      record_failure(index, [&] { task_(index, worker); });
    }
  }

  template <class Action>
  void record_failure(int64_t index, const Action& action) {
    try {
      action();
    } catch (const abi::__forced_unwind&) {
      throw;
    } catch (...) {
      fail_at(index);
    }
  }

  void fail_at(int64_t index) {
    next_ = count_;
    const std::scoped_lock lock(mutex_);
    if (failure_ && failed_index_ <= index) return;
    failure_ = std::current_exception();
    failed_index_ = index;
  }

  /// False if it is time to check for an interrupt.
  bool wait_for_helpers() {
    const auto done = [&] { return helping_ == 0; };
    const auto start = std::chrono::steady_clock::now();
    while (!done() && std::chrono::steady_clock::now() - start < kSpinTime) std::this_thread::yield();
    if (done()) return true;
    std::unique_lock lock(mutex_);
    return idle_.wait_for(lock, kInterruptInterval, done);
  }

  const int64_t count_;
  const Task& task_;
  Loop* const outermost_;
  const Span* const span_ = Span::current();
  std::atomic<int64_t> next_ = 0;
  std::atomic<int> last_worker_ = 0;
  std::atomic<int> helping_ = 0;
  std::atomic<int> threads_ = 1;

  std::mutex mutex_;
  std::condition_variable idle_;
  std::exception_ptr failure_;
  int64_t failed_index_ = 0;
  std::atomic<bool> interrupted_ = false;  ///< Polled by long tasks, so kept a cache line away from `next_`.
};

/// Good to a few milliseconds, and read in a few nanoseconds.
std::chrono::nanoseconds coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void parallel_for(int64_t count, int workers, const Task& task) {
  workers = std::min(workers, kMaxThreads);
  const int pool_size = std::max(workers, settings().num_threads);
  const int idle_threads = pool_size - (this_thread.outermost ? this_thread.outermost->threads() : 1);
  const int64_t helpers = std::min<int64_t>({count - 1, workers - 1, idle_threads});
  if (helpers <= 0) {
    for (int64_t index = 0; index < count; ++index) {
      check_interrupt();
      task(index, 0);
    }
    return;
  }
  const auto loop = std::make_shared<Loop>(count, task);
  const std::function<void()> help = [loop] { loop->help(); };
  for (int64_t i = 0; i < helpers; ++i) offer_to_pool(pool_size, help);
  loop->lead();
}

void parallel_for(int64_t count, const std::function<void(int64_t index)>& task) {
  parallel_for(count, settings().num_threads, [&](int64_t index, int /*worker*/) { task(index); });
}

void parallel_runs(int64_t count, int64_t elements, const std::function<void(int64_t, int64_t)>& task) {
  const int64_t run = ceil_div(kTaskElements, std::max<int64_t>(elements, 1));
  parallel_for(ceil_div(count, run), [&](int64_t i) { task(i * run, std::min(count, (i + 1) * run)); });
}

void set_interrupt_hook(void (*hook)()) { interrupt_hook = hook; }

void abandon_loops() {
  if (this_thread.outermost) this_thread.outermost->interrupt();
}

InterruptPause::InterruptPause() { ++this_thread.pauses; }

InterruptPause::~InterruptPause() { --this_thread.pauses; }

void check_interrupt() {
  ThreadState& state = this_thread;
  if (state.outermost && state.outermost->interrupted()) throw Abandoned();
  const auto hook = interrupt_hook.load();
  if (state.is_helper || state.pauses > 0 || hook == nullptr) return;

  const auto now = coarse_time();
  if (now < state.next_hook_call) return;
  state.next_hook_call = now + kInterruptInterval;
  try {
    hook();
    Progress::tick(now);
  } catch (...) {
    abandon_loops();
    throw;
  }
}

}  // namespace tempe
