#pragma once

#include <mutex>

namespace tempe {

/// A mutex for process-wide state. `fork` waits until it is free, so a child never inherits it locked.
/// It must never be destroyed: keep it in an object that is made once with `new`.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
};

}  // namespace tempe
