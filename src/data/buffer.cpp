#include "data/buffer.h"

#include <cstdlib>

#include "base/shape.h"

namespace tempe {

std::shared_ptr<Buffer> Buffer::allocate(int64_t bytes) {
  struct Owned : Buffer {
    explicit Owned(int64_t bytes)
        : Buffer(static_cast<std::byte*>(std::aligned_alloc(64, round_up(bytes + 1, 64))), false) {}
    ~Owned() override { std::free(data()); }
  };
  return std::make_shared<Owned>(bytes);
}

}  // namespace tempe
