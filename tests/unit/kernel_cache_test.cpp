#include "jit/kernel_cache.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "forked.h"
#include "jit/disk_cache.h"

namespace tempe::jit {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

bool works(const Kernel& kernel) {
  double x = 8;
  const auto address = reinterpret_cast<int64_t>(&x);
  kernel(&address);
  return x == 2.25;
}

std::shared_ptr<const Kernel> find(const std::string& key) {
  return find_kernel(key, [] { return contents_of(KERNEL_OBJECT); });
}

/// Each check runs in a new process, which has loaded nothing, on a cache of this test's own.
class KernelCache : public testing::Test {
 protected:
  void SetUp() override { fs::create_directory(root_); }
  void TearDown() override { fs::remove_all(root_); }

  bool holds(const std::function<bool()>& check) const {
    return holds_in_child([&] { return setenv("XDG_CACHE_HOME", root_.c_str(), 1) == 0 && check(); });
  }

  /// Whether a new process gets a working kernel, with this many compilations.
  bool compiles(int64_t times, const std::string& key = "key") const {
    return holds([&] {
      const int64_t before = kernel_counts().compiled;
      return works(*find(key)) && find(key) == find(key) && kernel_counts().compiled == before + times;
    });
  }

  const fs::path root_ = fs::temp_directory_path() / fmt::format("tempe-kernel-cache-{}", getpid());
  const fs::path folder_ = root_ / "tempe/kernels";
  const fs::path entry_ = folder_ / entry_name("key");
};

TEST_F(KernelCache, ASecondProcessCompilesNothing) {
  EXPECT_TRUE(compiles(1));
  EXPECT_TRUE(compiles(0));
  EXPECT_TRUE(compiles(1, "another key"));
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(KernelCache, ADamagedEntryIsReplaced) {
  ASSERT_TRUE(compiles(1) && compiles(1, "another key"));
  const std::string whole = contents_of(entry_);
  std::string flipped = whole;
  flipped[100] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() / 2), flipped,
                                     contents_of(folder_ / entry_name("another key"))}) {
    std::ofstream(entry_) << damaged;
    EXPECT_TRUE(compiles(1));
    EXPECT_TRUE(compiles(0));
  }
}

TEST_F(KernelCache, AnEntryThatOthersCanWriteIsNotRun) {
  ASSERT_TRUE(compiles(1));
  fs::permissions(entry_, fs::perms::others_write, fs::perm_options::add);
  EXPECT_TRUE(compiles(1));
}

TEST_F(KernelCache, ACacheThatCannotBeWrittenOnlyCostsTime) {
  std::ofstream(root_ / "tempe") << "not a folder";
  EXPECT_TRUE(compiles(1));
  EXPECT_TRUE(compiles(1));
}

TEST_F(KernelCache, ManyThreadsAndProcessesFillItAtOnce) {
  const auto fill = [] {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (int key = 0; key < 50; ++key) {
          if (!works(*find(std::to_string(key)))) std::abort();
        }
      });
    }
    return true;
  };
  EXPECT_TRUE(holds([&] {
    const pid_t other = fork();
    fill();
    int status = 0;
    return other == 0 || (waitpid(other, &status, 0) == other && status == 0);
  }));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 50);
  EXPECT_TRUE(compiles(0, "49"));
}

TEST_F(KernelCache, MemoryAndDiskAreBounded) {
  ASSERT_TRUE(compiles(1));
  // Two entries that fill the cache, and are newer than the first.
  for (const char* name : {"a", "b"}) {
    std::ofstream(folder_ / name).close();
    fs::resize_file(folder_ / name, kDiskCacheBytes / 2);
    fs::last_write_time(folder_ / name, fs::last_write_time(entry_) + std::chrono::minutes(1));
  }
  EXPECT_TRUE(holds([] {
    const std::weak_ptr<const Kernel> dropped = find("dropped");
    const std::shared_ptr<const Kernel> held = find("held");
    for (int key = 0; key < 4200; ++key) find(std::to_string(key));
    return dropped.expired() && works(*held);
  }));
  EXPECT_FALSE(fs::exists(entry_));
}

}  // namespace
}  // namespace tempe::jit
