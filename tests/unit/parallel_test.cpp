#include "base/parallel.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <latch>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "forked.h"

namespace tempe {
namespace {

/// Returns only if `threads` tasks run at the same time.
bool meet(int threads) {
  std::latch everyone(threads);
  parallel_for(threads, threads, [&](int64_t, int) { everyone.arrive_and_wait(); });
  return true;
}

int64_t sum_below(int64_t count, int workers) {
  std::atomic<int64_t> sum = 0;
  parallel_for(count, workers, [&](int64_t index, int) { sum += index; });
  return sum;
}

TEST(Parallel, RunsEachIndexOnceAndNeverSharesAWorker) {
  std::vector<int> runs(20000);
  std::array<std::atomic<int>, 4> running{};
  parallel_for(std::ssize(runs), 4, [&](int64_t index, int worker) {
    EXPECT_EQ(++running.at(worker), 1);
    ++runs[index];
    --running.at(worker);
  });
  EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
  EXPECT_EQ(sum_below(0, 4), 0);
}

TEST(Parallel, OneTaskOrOneWorkerStaysOnTheCaller) {
  const auto on_caller = [caller = std::this_thread::get_id()](int64_t, int) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
  };
  parallel_for(1, 8, on_caller);
  parallel_for(100, 1, on_caller);
}

TEST(Parallel, UsesMoreThreadsThanCores) {
  EXPECT_TRUE(meet(static_cast<int>(std::thread::hardware_concurrency()) + 5));
}

TEST(Parallel, RethrowsTheLowestFailure) {
  for (int round = 0; round < 200; ++round) {
    try {
      parallel_for(int64_t{1} << 60, 4, [](int64_t index, int) {
        if (index >= 50) throw std::runtime_error(std::to_string(index));
      });
      FAIL();
    } catch (const std::runtime_error& error) {
      ASSERT_STREQ(error.what(), "50");
    }
  }
}

TEST(Parallel, NestsAndServesSeveralCallers) {
  std::vector<std::jthread> callers(3);
  for (auto& caller : callers) {
    caller =
        std::jthread([] { parallel_for(200, 3, [](int64_t, int) { EXPECT_EQ(sum_below(100, 4), 4950); }); });
  }
}

TEST(Parallel, AnInterruptEndsLongTasksAndLeavesThePoolUsable) {
  struct Interrupt {};
  static const auto caller = std::this_thread::get_id();
  for (const bool caller_is_busy : {true, false}) {
    std::latch everyone(3);
    const auto task = [&](int64_t, int worker) {
      everyone.arrive_and_wait();
      if (worker == 0) {
        set_interrupt_hook([] {
          EXPECT_EQ(std::this_thread::get_id(), caller);
          throw Interrupt();
        });
        if (!caller_is_busy) return;
      }
      parallel_for(2, 5, [](int64_t, int) {
        for (;;) check_interrupt();
      });
    };
    EXPECT_THROW(parallel_for(3, 3, task), Interrupt);
    set_interrupt_hook(nullptr);
    EXPECT_EQ(sum_below(100, 3), 4950);
  }
}

TEST(Parallel, AChildForkedDuringWorkRunsInParallel) {
  meet(3);
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) sum_below(100, 3);
  });
  for (int round = 0; round < 5; ++round) {
    EXPECT_TRUE(holds_in_child([] { return meet(3) && holds_in_child([] { return meet(4); }); }));
  }
}

TEST(ForkSafeMutex, AChildFindsThemFreeWhateverTheOrderOfLocking) {
  static auto& inner = *new ForkSafeMutex;
  static auto& outer = *new ForkSafeMutex;
  static auto& innermost = *new ForkSafeMutex;
  const std::jthread locker([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::this_thread::yield();
      const std::scoped_lock first(outer);
      const std::scoped_lock second(inner);
      const std::scoped_lock third(innermost);
    }
  });
  for (int round = 0; round < 20; ++round) {
    EXPECT_TRUE(holds_in_child([] { return std::try_lock(inner, outer, innermost) == -1; }));
  }
}

}  // namespace
}  // namespace tempe
