// Recording a formula makes thousands of small objects, and computing it frees them all at once. `malloc`
// keeps only seven of a size at hand, and sorts and merges the rest. So each thread keeps its own freed
// blocks here.
//
// The linker sends the `new` and sized `delete` of the core library and of Python's module this way. A block
// comes from the process's own `new` and is reused only for its exact size, so any other library may make or
// free it.
#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "base/sanitizer.h"

namespace tempe {

void* plain_new(size_t bytes) asm("__real__Znwm");
void plain_delete(void* block, size_t bytes) noexcept asm("__real__ZdlPvm");
void* cached_new(size_t bytes) asm("__wrap__Znwm");
void cached_delete(void* block, size_t bytes) noexcept asm("__wrap__ZdlPvm");

namespace {

constexpr size_t kStep = 4;
constexpr size_t kLargest = 1024;
constexpr size_t kMostKilobytes = 72;  // Above that, whole kilobytes are kept: small arrays come in those.
constexpr size_t kMostKept = 1 << 20;  // Bytes, for each thread.

struct Block {
  Block* next;
};

constexpr size_t list_of(size_t bytes) {
  return bytes <= kLargest ? bytes / kStep : (kLargest / kStep) + (bytes / kLargest) - 1;
}

constexpr size_t size_of_list(size_t list) {
  return list <= kLargest / kStep ? list * kStep : (list - (kLargest / kStep) + 1) * kLargest;
}

/// It needs no constructor or destructor, so it works at any point of a thread's life.
struct Cache {
  void release() {
    for (size_t i = 0; i < lists.size(); ++i) {
      while (lists[i] != nullptr) plain_delete(std::exchange(lists[i], lists[i]->next), size_of_list(i));
    }
  }

  size_t room = 0;
  bool is_closed = false;
  std::array<Block*, (kLargest / kStep) + kMostKilobytes> lists{};
};

constinit thread_local Cache cache;

struct Closer {
  ~Closer() {
    cache.release();
    cache.room = 0;
    cache.is_closed = true;
  }
};

bool is_kept(size_t bytes) {
  if (kChecksAddresses) return false;
  if (bytes > kLargest) return bytes <= kMostKilobytes * kLargest && bytes % kLargest == 0;
  return bytes >= sizeof(Block) && bytes % kStep == 0;
}

/// A full cache starts afresh, or sizes that are no longer used would fill it for good.
[[gnu::noinline]] void delete_and_make_room(void* block, size_t bytes) {
  plain_delete(block, bytes);
  if (cache.is_closed) return;
  thread_local const Closer closer;
  cache.release();
  cache.room = kMostKept;
}

}  // namespace

void* cached_new(size_t bytes) {
  if (!is_kept(bytes)) return plain_new(bytes);
  Cache& own = cache;
  Block*& list = own.lists[list_of(bytes)];
  if (list == nullptr) return plain_new(bytes);
  own.room += bytes;
  return std::exchange(list, list->next);
}

void cached_delete(void* block, size_t bytes) noexcept {
  if (!is_kept(bytes) || block == nullptr) return plain_delete(block, bytes);
  Cache& own = cache;
  if (own.room < bytes) return delete_and_make_room(block, bytes);
  own.room -= bytes;
  Block*& list = own.lists[list_of(bytes)];
  list = new (block) Block{list};
}

}  // namespace tempe
