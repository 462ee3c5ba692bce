#include "forked.h"

namespace {

const pid_t kFirstProcess = getpid();

}  // namespace

/// To LeakSanitizer, a forked child has lost all that its parent's other threads held.
extern "C" int __lsan_is_turned_off() {  // NOLINT: the name is the sanitizer's.
  return static_cast<int>(getpid() != kFirstProcess);
}
