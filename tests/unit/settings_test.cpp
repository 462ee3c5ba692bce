#include "base/settings.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "base/error.h"
#include "base/machine.h"
#include "forked.h"

namespace tempe {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

/// What a machine of 32 CPUs and 100 GiB offers a process that sees these files.
std::pair<int, int64_t> offered(const std::string& groups, const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "cgroup-" + std::to_string(getpid());
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [path, text] : files) write(root / "sys/fs/cgroup" / path, text);
  const Resources resources = within_cgroup({.cpus = 32, .memory = 100 * kGiB}, root);
  std::filesystem::remove_all(root);
  return {resources.cpus, resources.memory};
}

TEST(Machine, FollowsTheTightestAncestorInCgroupV2) {
  EXPECT_EQ(offered("0::/a/b:c", {{"a/memory.max", "17179869184"},
                                  {"a/cpu.max", "800000 100000"},
                                  {"a/b:c/memory.max", "max"},
                                  {"a/b:c/cpu.max", "250000 100000"}}),
            std::pair(3, 16 * kGiB));
}

TEST(Machine, FindsAContainersOwnGroupAtTheMountInCgroupV1) {
  EXPECT_EQ(offered("5:cpuset:/\n4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n0::/",
                    {{"memory/memory.limit_in_bytes", "2147483648"},
                     {"cpu/cpu.cfs_quota_us", "300000"},
                     {"cpu/cpu.cfs_period_us", "100000"}}),
            std::pair(3, 2 * kGiB));
}

TEST(Machine, NoLimitLeavesTheHost) {
  const std::pair host(32, 100 * kGiB);
  EXPECT_EQ(offered("", {}), host);
  EXPECT_EQ(offered("0::/", {{"cpu.max", "max 100000"}, {"memory.max", "max"}}), host);
  EXPECT_EQ(offered("4:memory:/job\n2:cpu:/job", {{"memory/job/memory.limit_in_bytes", "9223372036854771712"},
                                                  {"cpu/job/cpu.cfs_quota_us", "-1"},
                                                  {"cpu/job/cpu.cfs_period_us", "100000"}}),
            host);
}

TEST(Machine, FollowsAffinity) {
  EXPECT_TRUE(holds_in_child([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 && host_resources().cpus == 1;
  }));
}

TEST(Settings, ParsesSizes) {
  EXPECT_EQ(parse_bytes("2G"), 2 * kGiB);
  EXPECT_EQ(parse_bytes("512 MiB"), kGiB / 2);
  EXPECT_EQ(parse_bytes(" 1.5gb "), 3 * kGiB / 2);
  EXPECT_EQ(parse_bytes("4Ki"), 4096);
  EXPECT_EQ(parse_bytes("1000000"), 1000000);
  EXPECT_EQ(parse_bytes("1e3 B"), 1000);
  for (const char* text : {"", "G", "-1", "2 apples", "2GG", "2ib", "nan", "inf", "1e30", "1,5G"}) {
    EXPECT_THROW(parse_bytes(text), Error) << text;
  }
}

TEST(Settings, ABadValueChangesNothing) {
  const Settings before = settings();
  EXPECT_THROW(configure({.num_threads = 0, .memory = kGiB}), Error);
  EXPECT_THROW(configure({.num_threads = kMaxThreads + 1, .memory = kGiB}), Error);
  EXPECT_THROW(configure({.num_threads = 7, .memory = 0}), Error);
  EXPECT_EQ(settings().num_threads, before.num_threads);
  EXPECT_EQ(settings().memory, before.memory);
}

/// Prints the settings, or the error, of a process that starts with this variable.
[[noreturn]] void start_with(const char* name, const char* value) {
  setenv(name, value, 1);
  try {
    const Settings found = settings();
    fmt::print(stderr, "threads {} memory {} fuse {}", found.num_threads, found.memory, found.fuse);
  } catch (const Error& error) {
    fmt::print(stderr, "{}", error.what());
  }
  std::exit(0);
}

TEST(Settings, StartFromTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has not read its settings yet.
  const testing::ExitedWithCode exits(0);
  EXPECT_EXIT(start_with("TEMPE_NUM_THREADS", "37"), exits, "threads 37 ");
  EXPECT_EXIT(start_with("TEMPE_MEMORY", "1M"), exits, "memory 1048576 ");
  EXPECT_EXIT(start_with("TEMPE_FUSE", "0"), exits, "fuse false");
  EXPECT_EXIT(start_with("TEMPE_NUM_THREADS", "2x"), exits, "TEMPE_NUM_THREADS: `2x` is not");
  EXPECT_EXIT(start_with("TEMPE_NUM_THREADS", "0"), exits, "TEMPE_NUM_THREADS: .* from 1 to 1024, not 0");
  EXPECT_EXIT(start_with("TEMPE_MEMORY", "lots"), exits, "TEMPE_MEMORY: `lots` is not");
}

}  // namespace
}  // namespace tempe
