#include "ops/user_memory.h"

#include <utility>

#include "base/error.h"

namespace tempe::ops {

Array borrow_elements(const void* data, DType type, int64_t count, const Shape& shape,
                      std::shared_ptr<void> owner) {
  check_shape({count});
  if (data == nullptr && count > 0)
    fail(ErrorKind::Value, "cannot read {} elements at a null pointer", count);
  Dense elements{.buffer = Buffer::borrow(data, std::move(owner)),
                 .type = type,
                 .shape = checked_reshape({count}, shape)};
  elements.data = elements.buffer->data();
  elements.strides = row_major_strides(elements.shape);
  return Array(std::move(elements));
}

}  // namespace tempe::ops
