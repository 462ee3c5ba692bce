#include "data/buffer.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "base/sanitizer.h"
#include "base/settings.h"
#include "data/page_pool.h"

namespace tempe {
namespace {

constexpr int64_t kMiB = 1 << 20;

class Buffers : public testing::Test {
 protected:
  void SetUp() override { set_budget(8192 * kMiB); }
  void TearDown() override { configure(before_); }

  void set_budget(int64_t bytes) const { configure({.num_threads = before_.num_threads, .memory = bytes}); }

 private:
  Settings before_ = settings();
};

int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

TEST_F(Buffers, AreAlignedAndCounted) {
  const int64_t before = memory_use().current;
  for (const int64_t bytes : std::vector<int64_t>{0, 1, 8, 1000, 65535, 65536, 2 * kMiB - 1, 5 * kMiB}) {
    reset_peak_memory();
    auto buffer = Buffer::allocate(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer->data()) % 64, 0);
    std::memset(buffer->data(), 1, bytes);
    EXPECT_EQ(memory_use().current, before + bytes);
    buffer.reset();
    EXPECT_EQ(memory_use().current, before);
    EXPECT_EQ(memory_use().peak, before + bytes);
  }
}

TEST_F(Buffers, NeverOverlap) {
  parallel_for(3, 3, [](int64_t seed, int) {
    std::mt19937 random(seed);
    std::vector<std::pair<std::shared_ptr<Buffer>, int64_t>> live(8);
    for (int round = 0; round < 200; ++round) {
      const size_t slot = random() % live.size();
      const int mark = static_cast<int>(seed * live.size() + slot);
      auto& [buffer, bytes] = live[slot];
      for (int64_t i = bytes - 1; i >= 0; i -= 1021) ASSERT_EQ(static_cast<int>(buffer->data()[i]), mark);
      bytes = static_cast<int64_t>(random() % (6 * kMiB) >> random() % 8);
      buffer = Buffer::allocate(bytes);
      std::memset(buffer->data(), mark, bytes);
    }
  });
}

TEST_F(Buffers, SizesThatTakeTurnsReuseTheirPages) {
  if (kChecksAddresses) GTEST_SKIP() << "these come from the sanitizer's allocator";
  const auto round = [] {
    for (const int64_t bytes : {kMiB / 4, 100 * kMiB, kMiB, 60 * kMiB}) {
      std::memset(Buffer::allocate(bytes)->data(), 1, bytes);
    }
  };
  round();
  round();
  const int64_t before = page_faults();
  round();
  EXPECT_LT(page_faults() - before, 25);  // New pages would be at least 400 faults.
}

TEST_F(Buffers, IdlePagesMakeWayForNewOnes) {
  Buffer::allocate(1024 * kMiB);
  EXPECT_GE(idle_page_bytes(), 1024 * kMiB);
  const auto larger = Buffer::allocate(3072 * kMiB);
  EXPECT_LE(idle_page_bytes(), 32 * kMiB);
}

/// For a minute and a half, by a clock of its own.
void use_for_a_while(int64_t bytes) {
  static auto ahead = std::chrono::seconds(0);
  for (int i = 0; i < 30; ++i)
    give_back_pages(take_pages(bytes, std::chrono::steady_clock::now() + (ahead += std::chrono::seconds(3))));
}

TEST_F(Buffers, IdlePagesStayOnlyWhileTheyAreNeeded) {
  use_for_a_while(256 * kMiB);
  EXPECT_EQ(idle_page_bytes(), 256 * kMiB);
  use_for_a_while(4 * kMiB);
  EXPECT_EQ(idle_page_bytes(), 4 * kMiB);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They have their own `malloc`.
TEST_F(Buffers, WhatAnotherThreadFreedIsReleasedToo) {
  const auto fill = [](int64_t bytes) { EXPECT_EQ(std::string(bytes, 'x').find('y'), std::string::npos); };
  const auto resident = [] {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * getpagesize();
  };
  fill(30 * kMiB);  // From now on, `malloc` keeps twice as much.
  std::thread(use_for_a_while, 4 * kMiB).join();
  const int64_t before = resident();
  std::thread(fill, 28 * kMiB).join();
  EXPECT_GT(resident() - before, 16 * kMiB);
  std::thread(use_for_a_while, 4 * kMiB).join();
  EXPECT_LT(resident() - before, 8 * kMiB);
}
#endif

TEST_F(Buffers, ReleasingScatteredOnesLeavesFewMappings) {
  if (kChecksAddresses) GTEST_SKIP() << "these come from the sanitizer's allocator";
  const auto mappings = [] {
    std::ifstream maps("/proc/self/maps");
    return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  };
  const auto before = mappings();
  std::vector<std::shared_ptr<Buffer>> buffers(4000);
  for (auto& buffer : buffers) buffer = Buffer::allocate(kMiB / 8);
  set_budget(kMiB);
  for (size_t i = 0; i < buffers.size(); i += 2) buffers[i] = nullptr;
  EXPECT_LE(idle_page_bytes(), kMiB);
  EXPECT_LT(mappings() - before, 100);
}

TEST_F(Buffers, IdlePagesAreBounded) {
  if (kChecksAddresses) GTEST_SKIP() << "small buffers come from the sanitizer's allocator";
  Buffer::allocate(3072 * kMiB);
  EXPECT_LE(idle_page_bytes(), 2048 * kMiB);
  set_budget(100 * kMiB);
  Buffer::allocate(kMiB);
  EXPECT_LE(idle_page_bytes(), 50 * kMiB);
}

TEST_F(Buffers, OfEqualSizeStartInDifferentCacheSets) {
  if (kChecksAddresses) GTEST_SKIP() << "these come from the sanitizer's allocator";
  std::vector<std::shared_ptr<Buffer>> buffers(8);
  std::set<uintptr_t> offsets;
  for (auto& buffer : buffers) {
    buffer = Buffer::allocate(4 * kMiB);
    offsets.insert(reinterpret_cast<uintptr_t>(buffer->data()) % 4096);
  }
  EXPECT_EQ(offsets.size(), buffers.size());
}

TEST_F(Buffers, ARefusalStatesTheSizes) {
  const auto refusal = [](int64_t bytes) -> std::string {
    try {
      Buffer::allocate(bytes);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind, ErrorKind::Memory);
      return error.what();
    }
    return "";
  };
  const auto held = Buffer::allocate(768 * kMiB);
  const int64_t before = memory_use().current;
  set_budget(1024 * kMiB);
  EXPECT_EQ(refusal(512 * kMiB),
            "cannot allocate 512.0 MiB: 768.0 MiB is in use and the memory limit is 1.0 GiB");
  set_budget(int64_t{1} << 62);
  EXPECT_EQ(refusal(int64_t{1} << 60),
            "cannot allocate 1.0 EiB: 768.0 MiB is in use and the system has no more to give");
  EXPECT_EQ(memory_use().current, before);
}

TEST_F(Buffers, BorrowingKeepsTheOwnerAliveAndIsFree) {
  const int64_t before = memory_use().current;
  const auto owner = std::make_shared<double>(1.5);
  const auto buffer = Buffer::borrow(owner.get(), owner);
  EXPECT_TRUE(buffer->borrowed());
  EXPECT_EQ(owner.use_count(), 2);
  EXPECT_EQ(memory_use().current, before);
}

}  // namespace
}  // namespace tempe
