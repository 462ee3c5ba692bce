#pragma once

#include <cstdint>
#include <string>

namespace tempe {

/// How much of the machine a process may use.
struct Resources {
  int cpus = 1;
  int64_t memory = 0;  ///< In bytes.
};

/// The CPUs in this process's affinity mask, and physical memory.
Resources host_resources();

/// Lowers `resources` to the tightest limits of the process's control groups, v1 or v2, and of their
/// ancestors. A fraction of a CPU counts as one. `/proc` and `/sys` are looked up under `root`.
Resources within_cgroup(Resources resources, const std::string& root = {});

}  // namespace tempe
