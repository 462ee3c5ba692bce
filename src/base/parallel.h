#pragma once

#include <cstdint>
#include <functional>

namespace tempe {

/// Runs `task(index, worker)` for each index below `count`, on at most `workers` threads of the one pool, the
/// caller's among them. `worker` is below `workers`, and no two running tasks share one, so it can pick
/// scratch space.
///
/// Indices are handed out in rising order. After an exception no more start, and that of the lowest index is
/// rethrown. The calling thread checks for an interrupt before each of its tasks. Works in a forked child,
/// and from several threads at once.
void parallel_for(int64_t count, int workers, const std::function<void(int64_t index, int worker)>& task);

/// The same, on as many threads as the settings allow.
void parallel_for(int64_t count, const std::function<void(int64_t index)>& task);

/// About as many elements as are worth a task.
inline constexpr int64_t kTaskElements = 1 << 16;

/// Calls `task(begin, end)` in parallel on runs of the `count` items, each of which is `elements` large.
void parallel_runs(int64_t count, int64_t elements, const std::function<void(int64_t, int64_t)>& task);

/// Sets what `check_interrupt` calls. The hook throws to stop the work.
void set_interrupt_hook(void (*hook)());

/// For long loops; takes nanoseconds. Calls the hook at most every 50 ms, and never on one of the pool's own
/// threads. Inside a task of `parallel_for` it also throws once the calling thread has been interrupted, to
/// end long tasks.
void check_interrupt();

/// Makes the exception in flight the result of the loops that this thread works for, and ends their other
/// tasks as an interrupt would.
void abandon_loops();

/// While it lives, this thread is not interrupted. For short work that must not be left half done.
class InterruptPause {
 public:
  InterruptPause();
  ~InterruptPause();
  InterruptPause(const InterruptPause&) = delete;
  InterruptPause& operator=(const InterruptPause&) = delete;
};

}  // namespace tempe
