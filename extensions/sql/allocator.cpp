// Gives DuckDB its buffers from Tempe's page pool. With `malloc`, each of the threads that come and go would
// keep up to 64 MB of its largest query for good, and fault in the rest anew for every query.
//
// The C interface has no way to set an allocator. This library is searched before DuckDB's, so these three
// functions replace the default one's, unless something else has loaded that library before.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

#include "tempe/data/page_pool.h"

namespace tempe::sql {

#pragma GCC visibility push(default)
std::byte* allocate(void* own,
                    uint64_t bytes) asm("_ZN6duckdb9Allocator15DefaultAllocateEPNS_20PrivateAllocatorDataEm");
void release(void* own, std::byte* data,
             uint64_t bytes) asm("_ZN6duckdb9Allocator11DefaultFreeEPNS_20PrivateAllocatorDataEPhm");
std::byte* reallocate(void* own, std::byte* data, uint64_t old_bytes, uint64_t bytes) asm(
    "_ZN6duckdb9Allocator17DefaultReallocateEPNS_20PrivateAllocatorDataEPhmm");
#pragma GCC visibility pop

namespace {

/// Stands before each buffer. DuckDB's own allocators ignore the old size that it passes, so nothing checks
/// it.
struct alignas(std::max_align_t) Header {
  int64_t bytes;  ///< With the header's.
};

std::span<std::byte> block_of(std::byte* data) {
  std::byte* const start = data - sizeof(Header);
  return {start, static_cast<size_t>(reinterpret_cast<Header*>(start)->bytes)};
}

}  // namespace

std::byte* allocate(void* /*own*/, uint64_t bytes) {
  const size_t size = sizeof(Header) + bytes;
  const std::span<std::byte> block =
      size < kPooledFrom ? std::span(static_cast<std::byte*>(::operator new(size, std::nothrow)), size)
                         : take_pages(static_cast<int64_t>(size));
  if (block.data() == nullptr) return nullptr;
  new (block.data()) Header{std::ssize(block)};
  return block.data() + sizeof(Header);
}

void release(void* /*own*/, std::byte* data, uint64_t /*bytes*/) {
  const std::span<std::byte> block = block_of(data);
  if (block.size() < kPooledFrom) return ::operator delete(block.data());
  give_back_pages(block);
}

std::byte* reallocate(void* own, std::byte* data, uint64_t old_bytes, uint64_t bytes) {
  std::byte* const moved = allocate(own, bytes);
  if (moved == nullptr) return nullptr;
  std::copy_n(data, std::min(bytes, block_of(data).size() - sizeof(Header)), moved);
  release(own, data, old_bytes);
  return moved;
}

}  // namespace tempe::sql
