#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "emit/lowered.h"
#include "tempe/base/error.h"

namespace tempe::device {

/// Memory on a device: CUDA's address, or OpenCL's handle.
using Memory = uintptr_t;

/// Where a buffer starts.
struct Address {
  Memory memory = 0;
  int64_t offset = 0;  ///< In bytes.
};

/// The driver or a library has found no memory for its own needs, such as a kernel's code.
struct Full : Error {
  explicit Full(const std::string& message) : Error(ErrorKind::Memory, message) {}
};

/// Pinned host memory, with a queue that copies to and from it while kernels run. One thread uses it at a
/// time.
class Channel {
 public:
  static constexpr int64_t kBytes = 4 << 20;

  virtual ~Channel() = default;
  virtual std::byte* data() = 0;
  /// It returns at once.
  virtual void copy(Address there, int64_t bytes, bool to_device) = 0;
  virtual void wait() = 0;
};

/// All that differs between CUDA and OpenCL. Kernels run one after another in the order of their launches,
/// which one thread makes at a time. Any thread may call the rest. A driver lives as long as the process.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const Traits& traits() = 0;
  /// The bytes that are free, and the most that one allocation can have.
  virtual std::pair<int64_t, int64_t> memory() = 0;

  /// 0 if there is no room.
  virtual Memory allocate(int64_t bytes) = 0;
  virtual void release(Memory memory) = 0;
  virtual std::unique_ptr<Channel> open_channel() = 0;

  /// From the prelude and the launch's text. Raises `Declined` if it cannot have that kernel.
  virtual void* load(const Launch& launch, const std::string& source) = 0;
  virtual void launch(void* kernel, int64_t groups, int threads, std::span<Memory> buffers,
                      std::span<int64_t> numbers) = 0;
  /// Returns when all that has been launched is done.
  virtual void finish() = 0;
  /// Likewise for the work of other libraries, on any queue. Only a driver that lends its memory needs it.
  virtual void finish_others() {}

  std::string name;  ///< As `--device` takes it.
  std::string description;
  int ordinal = 0;
  int rank = 0;  ///< 2 for a GPU, 0 for the host's own processor, and 1 for anything else.
};

/// What a driver also is if its traits promise BLAS or LAPACK. The calls take their turn among the launches.
class Libraries {
 public:
  virtual ~Libraries() = default;
  virtual void multiply(const Product& product, Address a, Address b, Address c) = 0;
  /// The bytes of room that `factor` needs. Their first four then hold an int, which is 0 if it has
  /// succeeded. 0 if the library cannot count so many.
  virtual int64_t factor_room(const Factorisation& work, Address matrix) = 0;
  virtual void factor(const Factorisation& work, Address matrix, Address solutions, Address room) = 0;
};

/// At least one, or else an error that says why there is none.
std::vector<Driver*> open_cuda();
std::vector<Driver*> open_opencl();

/// `TEMPE_KERNELS`, where kernels are written as source, and found as binaries.
std::optional<std::filesystem::path> kernel_folder();

}  // namespace tempe::device
