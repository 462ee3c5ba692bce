#include "base/stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <exception>
#include <utility>

#include "base/error.h"

namespace tempe {
namespace {

constexpr size_t kUsualBytes = size_t{8} << 20;
constexpr size_t kReserveBytes = size_t{2} << 20;

struct Stack {
  void* lowest = nullptr;
  size_t bytes = kUsualBytes;
};

Stack& stack_in_use() {
  thread_local Stack stack = [] {
    Stack own;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return own;
    pthread_attr_getstack(&attributes, &own.lowest, &own.bytes);
    pthread_attr_destroy(&attributes);
    return own;
  }();
  return stack;
}

class SpareStack {
 public:
  SpareStack()
      : memory_(mmap(nullptr, kGuardBytes + kUsualBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0)) {
    if (memory_ == MAP_FAILED)
      fail(ErrorKind::Memory, "this thread's stack is small, and no other can be had");
    mprotect(memory_, kGuardBytes, PROT_NONE);
  }
  ~SpareStack() { munmap(memory_, kGuardBytes + kUsualBytes); }
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;

  Stack stack() const { return {static_cast<char*>(memory_) + kGuardBytes}; }

 private:
  static constexpr size_t kGuardBytes = 64 << 10;
  void* memory_;
};

/// An exception cannot unwind from one stack into another.
struct Errand {
  const std::function<void()>& work;
  std::exception_ptr failure;
};
thread_local Errand* errand = nullptr;

void run_errand() {
  try {
    errand->work();
  } catch (...) {
    errand->failure = std::current_exception();
  }
}

/// `ulimit -s` also sets the stacks of the threads that Tempe and its libraries start.
[[gnu::constructor]] void enlarge_new_stacks() {
  pthread_attr_t attributes;
  size_t bytes = 0;
  if (pthread_getattr_default_np(&attributes) != 0) return;
  pthread_attr_getstacksize(&attributes, &bytes);
  if (bytes < kUsualBytes && pthread_attr_setstacksize(&attributes, kUsualBytes) == 0)
    pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

uintptr_t stack_floor() { return reinterpret_cast<uintptr_t>(stack_in_use().lowest) + kReserveBytes; }

bool detail::has_small_stack() { return stack_in_use().bytes < 3 * kReserveBytes; }

void detail::run_on_spare_stack(const std::function<void()>& work) {
  const SpareStack spare;
  Errand own{work};
  ucontext_t here{};
  ucontext_t there{};
  getcontext(&there);
  there.uc_stack = {.ss_sp = spare.stack().lowest, .ss_size = spare.stack().bytes};
  there.uc_link = &here;
  makecontext(&there, run_errand, 0);
  const Stack small = std::exchange(stack_in_use(), spare.stack());
  errand = &own;
  swapcontext(&here, &there);
  errand = nullptr;
  stack_in_use() = small;
  if (own.failure) std::rethrow_exception(own.failure);
}

}  // namespace tempe
