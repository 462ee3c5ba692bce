#include "base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "base/shape.h"

namespace tempe {
namespace {

/// None for "max" and -1, which mean no limit, and for a file that is not there.
std::optional<int64_t> next_limit(std::istream& file) {
  int64_t value = 0;
  if (file >> value && value > 0) return value;
  return std::nullopt;
}

std::optional<int64_t> read_limit(const std::string& path) {
  std::ifstream file(path);
  return next_limit(file);
}

void limit_cpus(Resources& resources, std::optional<int64_t> quota, std::optional<int64_t> period) {
  if (!quota || !period) return;
  resources.cpus = static_cast<int>(std::min<int64_t>(resources.cpus, ceil_div(*quota, *period)));
}

void limit_memory(Resources& resources, const std::string& path) {
  if (const auto bytes = read_limit(path)) resources.memory = std::min(resources.memory, *bytes);
}

void apply_v2(Resources& resources, const std::string& folder) {
  std::ifstream cpu(folder + "/cpu.max");
  const auto quota = next_limit(cpu);
  limit_cpus(resources, quota, next_limit(cpu));
  limit_memory(resources, folder + "/memory.max");
}

void apply_v1_cpu(Resources& resources, const std::string& folder) {
  limit_cpus(resources, read_limit(folder + "/cpu.cfs_quota_us"), read_limit(folder + "/cpu.cfs_period_us"));
}

}  // namespace

Resources host_resources() {
  std::array<cpu_set_t, 8>
      mask{};  // The call fails unless the mask is as wide as the kernel's: at most 8192 CPUs.
  sched_getaffinity(0, sizeof mask, mask.data());
  return {.cpus = std::max(1, CPU_COUNT_S(sizeof mask, mask.data())),
          .memory = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE)};
}

Resources within_cgroup(Resources resources, const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup";
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const auto controls = [&](const std::string& name) {
      return ("," + controllers + ",").find("," + name + ",") != std::string::npos;
    };
    if (!path.ends_with('/')) path += '/';
    // Up to the mount itself: that is where a container finds its own group, whatever the host calls it.
    for (size_t slash = path.rfind('/'); slash != std::string::npos; slash = path.rfind('/')) {
      path.resize(slash);
      if (controllers.empty()) apply_v2(resources, mount + path);
      if (controls("cpu")) apply_v1_cpu(resources, mount + "/cpu" + path);
      if (controls("memory")) limit_memory(resources, mount + "/memory" + path + "/memory.limit_in_bytes");
    }
  }
  return resources;
}

}  // namespace tempe
