#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace tempe::jit {

/// The symbol that an object file's one function must have.
inline constexpr const char* kKernelSymbol = "tempe_kernel";

/// Loaded machine code. It is unloaded with its last owner.
class Kernel {
 public:
  using Function = void (*)(const int64_t* arguments);

  virtual ~Kernel() = default;
  void operator()(const int64_t* arguments) const { function_(arguments); }

 protected:
  Function function_ = nullptr;
};

/// The kernel for `key`: from memory, else from the cache on disk, else from the object file that `compile`
/// returns. The key must fix the code, given this build; so it includes the CPU. Safe from several threads
/// and processes. A cache that is corrupt, full or read-only only costs time.
std::shared_ptr<const Kernel> find_kernel(const std::string& key,
                                          const std::function<std::string()>& compile);

struct KernelCounts {
  int64_t compiled = 0;
  int64_t read_from_disk = 0;
};

/// Since the process started.
KernelCounts kernel_counts();

}  // namespace tempe::jit
