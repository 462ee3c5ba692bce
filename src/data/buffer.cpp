#include "data/buffer.h"

#include <atomic>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/sanitizer.h"
#include "base/settings.h"
#include "base/shape.h"
#include "data/page_pool.h"
#include "data/reclaim.h"
#include "data/residence.h"

namespace tempe {
namespace {

constexpr int64_t kAlignment = 64;

std::atomic<int64_t> current_bytes;
std::atomic<int64_t> peak_bytes;
std::atomic<void (*)()> reclaim_hook;

std::string describe(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// Counts `bytes` against the budget.
void charge(int64_t bytes) {
  const int64_t limit = settings().memory;
  if (const auto reclaim = reclaim_hook.load(); reclaim != nullptr && bytes > limit - current_bytes)
    reclaim();
  int64_t in_use = current_bytes;
  do {
    if (bytes > limit - in_use) {
      throw Error(
          ErrorKind::Memory,
          fmt::format("cannot allocate {}: {} is in use and the memory limit is {}", describe(bytes),
                      describe(in_use), describe(limit)),
          "keep fewer or smaller arrays, or raise the limit with --memory, TEMPE_MEMORY or tp.config");
    }
  } while (!current_bytes.compare_exchange_weak(in_use, in_use + bytes));
}

void raise_peak() {
  const int64_t in_use = current_bytes;
  int64_t peak = peak_bytes;
  while (peak < in_use && !peak_bytes.compare_exchange_weak(peak, in_use)) continue;
}

/// A buffer that was charged to the budget.
class OwnedBuffer : public Buffer {
 public:
  OwnedBuffer(std::byte* data, int64_t bytes) : Buffer(data, false), residence{bytes} {}
  ~OwnedBuffer() override { current_bytes -= residence.bytes; }

  Residence residence;
};

/// Lets `allocate_shared` make room for the elements behind its control block, and says where that room is.
template <class T>
struct WithRoom {
  using value_type = T;

  WithRoom(int64_t bytes, std::byte** room) : bytes(bytes), room(room) {}
  template <class U>
  explicit WithRoom(const WithRoom<U>& other) : bytes(other.bytes), room(other.room) {}

  T* allocate(size_t count) {
    auto* block = static_cast<std::byte*>(::operator new(size_with(count)));
    std::byte* end = block + count * sizeof(T);
    *room = end + -reinterpret_cast<uintptr_t>(end) % kAlignment;
    forbid_access(end, *room - end);
    forbid_access(*room + bytes, block + size_with(count) - (*room + bytes));
    return reinterpret_cast<T*>(block);
  }

  void deallocate(T* block, size_t count) { ::operator delete(block, size_with(count)); }

  /// Of the sizes that `base/small_blocks.cpp` keeps.
  size_t size_with(size_t count) const {
    constexpr int64_t kKilobyte = 1024;
    const int64_t size = static_cast<int64_t>(count * sizeof(T)) + kAlignment + round_up(bytes, kAlignment);
    return size <= kKilobyte ? size : round_up(size, kKilobyte);
  }

  int64_t bytes;
  std::byte** room;
};

std::shared_ptr<Buffer> allocate_small(int64_t bytes) {
  std::byte* room = nullptr;  // Passed on by reference, and set before the constructor reads it.
  return std::allocate_shared<OwnedBuffer>(WithRoom<OwnedBuffer>(bytes, &room), room, bytes);
}

class PooledBuffer : public OwnedBuffer {
 public:
  PooledBuffer(std::span<std::byte> pages, int64_t offset, int64_t bytes)
      : OwnedBuffer(pages.data() + offset, bytes), pages_(pages) {}
  ~PooledBuffer() override {
    residence.copy = nullptr;  // First, since its device may be writing it back.
    give_back_pages(pages_);
  }

 private:
  std::span<std::byte> pages_;
};

/// Equal elements of arrays that all start on a page would compete for one cache set, so each buffer starts
/// at another offset: within the 4 KiB that pick a set in L1, or on huge pages within the 64 KiB that pick
/// one in L2.
std::shared_ptr<Buffer> allocate_pooled(int64_t bytes) {
  constexpr uint64_t kStep = 4096 + 9 * kAlignment;
  static std::atomic<uint64_t> turn;
  const int64_t window = bytes >= kHugePage ? 64 << 10 : 4 << 10;
  const auto offset = static_cast<int64_t>(turn++ * kStep % window);

  const std::span<std::byte> pages = take_pages(bytes + window);
  if (pages.empty()) throw std::bad_alloc();
  return std::make_shared<PooledBuffer>(pages, offset, bytes);
}

class BorrowedBuffer : public Buffer {
 public:
  BorrowedBuffer(const void* data, std::shared_ptr<void> owner)
      : Buffer(static_cast<std::byte*>(const_cast<void*>(data)), true), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<void> owner_;
};

}  // namespace

std::shared_ptr<Buffer> Buffer::allocate(int64_t bytes) {
  expect(bytes >= 0, "a size that is not negative");
  charge(bytes);
  try {
    auto buffer = bytes < kPooledFrom ? allocate_small(bytes) : allocate_pooled(bytes);
    raise_peak();
    return buffer;
  } catch (const std::bad_alloc&) {
    const int64_t in_use = current_bytes -= bytes;
    throw Error(ErrorKind::Memory,
                fmt::format("cannot allocate {}: {} is in use and the system has no more to give",
                            describe(bytes), describe(in_use)),
                "keep fewer or smaller arrays");
  }
}

std::shared_ptr<Buffer> Buffer::borrow(const void* data, std::shared_ptr<void> owner) {
  return std::make_shared<BorrowedBuffer>(data, std::move(owner));
}

std::atomic<bool> has_residents = false;

Residence* residence_of(const Dense& x) {
  auto* owned = dynamic_cast<OwnedBuffer*>(x.buffer.get());
  return owned != nullptr ? &owned->residence : nullptr;
}

void set_reclaim_hook(void (*hook)()) { reclaim_hook = hook; }

MemoryUse memory_use() { return {.current = current_bytes, .peak = peak_bytes}; }

void reset_peak_memory() { peak_bytes = current_bytes.load(); }

}  // namespace tempe
