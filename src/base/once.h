#pragma once

#include <atomic>
#include <mutex>

namespace tempe {

/// `std::call_once` for work that may throw. That would leave later callers waiting for ever under
/// ThreadSanitizer, and on some systems (GCC's bug 66146).
class Once {
 public:
  template <class Work>
  void operator()(const Work& work) {
    if (is_done_) return;
    const std::scoped_lock lock(mutex_);
    if (is_done_) return;
    work();
    is_done_ = true;
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> is_done_ = false;
};

}  // namespace tempe
