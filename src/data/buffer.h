#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tempe {

/// Memory that holds elements: ours, counted against the memory budget, or borrowed from the user.
class Buffer {
 public:
  /// Uninitialised and aligned to 64 bytes. Large buffers that were freed are handed out again, since new
  /// pages cost as much as a copy. Raises an error that states the size if the budget or the system cannot
  /// give it.
  static std::shared_ptr<Buffer> allocate(int64_t bytes);

  /// Memory that `owner` keeps alive. Tempe never writes to it.
  static std::shared_ptr<Buffer> borrow(const void* data, std::shared_ptr<void> owner);

  virtual ~Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::byte* data() const { return data_; }
  bool borrowed() const { return borrowed_; }

 protected:
  Buffer(std::byte* data, bool borrowed) : data_(data), borrowed_(borrowed) {}

 private:
  std::byte* data_;
  bool borrowed_;
};

struct MemoryUse {
  int64_t current = 0;  ///< Bytes in live buffers.
  int64_t peak = 0;     ///< The most since `reset_peak_memory`.
};

MemoryUse memory_use();
void reset_peak_memory();

}  // namespace tempe
