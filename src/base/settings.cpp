#include "base/settings.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <string>

#include "base/environment.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/mutex.h"
#include "base/text.h"

namespace tempe {
namespace {

std::atomic<bool> initialised;
std::atomic<int> num_threads;
std::atomic<int64_t> memory;
std::atomic<bool> fuse;
std::atomic<bool> optimise;
ForkSafeMutex& writers = *new ForkSafeMutex;

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

int parse_threads(std::string_view text) {
  if (const std::optional<int> threads = parse_all<int>(text)) return *threads;
  fail(ErrorKind::Value, "`{}` is not a number of threads from 1 to {}", text, kMaxThreads);
}

bool parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "1" || word == "true" || word == "on") return true;
  if (word == "0" || word == "false" || word == "off") return false;
  fail(ErrorKind::Value, "`{}` is neither 1 nor 0", text);
}

void check(const Settings& settings) {
  if (settings.num_threads < 1 || settings.num_threads > kMaxThreads) {
    fail(ErrorKind::Value, "the number of threads must be from 1 to {}, not {}", kMaxThreads,
         settings.num_threads);
  }
  if (settings.memory < 1)
    fail(ErrorKind::Value, "the memory limit must be positive, not {}", settings.memory);
}

/// An empty variable counts as unset.
template <class T>
void read_variable(const char* name, Settings& settings, T Settings::* field, T (*parse)(std::string_view)) {
  with_environment_variable(name, [&](std::string_view text) {
    if (text.empty()) return;
    settings.*field = parse(trim(text));
    check(settings);
  });
}

void store(const Settings& settings) {
  num_threads = settings.num_threads;
  memory = settings.memory;
  fuse = settings.fuse;
  optimise = settings.optimise;
  initialised = true;
}

[[gnu::noinline]] void initialise() {
  const std::scoped_lock lock(writers);
  if (initialised) return;
  const Resources available = within_cgroup(host_resources());
  Settings settings{.num_threads = std::min(available.cpus, kMaxThreads), .memory = available.memory};
  read_variable("TEMPE_NUM_THREADS", settings, &Settings::num_threads, parse_threads);
  read_variable("TEMPE_MEMORY", settings, &Settings::memory, parse_bytes);
  read_variable("TEMPE_FUSE", settings, &Settings::fuse, parse_switch);
  read_variable("TEMPE_OPTIMISE", settings, &Settings::optimise, parse_switch);
  store(settings);
}

}  // namespace

Settings settings() {
  if (!initialised) initialise();
  return {.num_threads = num_threads, .memory = memory, .fuse = fuse, .optimise = optimise};
}

void configure(const Settings& settings) {
  check(settings);
  const std::scoped_lock lock(writers);
  store(settings);
}

int64_t parse_bytes(std::string_view text) {
  constexpr std::string_view kPrefixes = "kmgtp";
  const std::string_view size = trim(text);
  double bytes = 0;
  const auto [end, error] = std::from_chars(size.begin(), size.end(), bytes);
  std::string unit = lower_case(trim({end, size.end()}));
  if (const size_t prefix = unit.empty() ? std::string::npos : kPrefixes.find(unit[0]);
      prefix != std::string::npos) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit.substr(1) == "i" || unit.substr(1) == "ib" ? 2 : 1);
  }
  const bool in_range = bytes >= 0 && bytes < 0x1p63;
  if (error != std::errc() || !in_range || (!unit.empty() && unit != "b")) {
    throw Error(ErrorKind::Value, fmt::format("`{}` is not a size in bytes", text),
                "write it like 512M or 2G");
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace tempe
