#include "data/dense.h"

#include <utility>

namespace tempe {

Dense Dense::allocate(DType type, Shape shape) {
  check_shape(shape);
  auto buffer = Buffer::allocate(element_count(shape) * size_of(type));
  std::byte* data = buffer->data();
  Strides strides = row_major_strides(shape);
  return {std::move(buffer), data, type, std::move(shape), std::move(strides)};
}

Dense Dense::of(Scalar value) {
  Dense dense = allocate(value.type(), {});
  value.store(dense.data);
  return dense;
}

bool Dense::is_row_major() const {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return size() == 0;
    expected *= shape[axis];
  }
  return true;
}

Dense Dense::as_reals() const {
  Dense reals = *this;
  reals.type = real_type(type);
  for (int64_t& stride : reals.strides) stride *= 2;
  reals.shape.push_back(2);
  reals.strides.push_back(1);
  return reals;
}

}  // namespace tempe
