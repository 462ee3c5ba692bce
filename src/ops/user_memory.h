#pragma once

#include <memory>
#include <ranges>
#include <vector>

#include "ops/manipulation.h"
#include "ops/operand.h"

/// Arrays from and to the memory of a C++ program. Elements are in row-major order. A shape may have one
/// extent of -1.
namespace tempe::ops {

/// An array that reads `count` elements where they are. They must stay there, unchanged, while it or anything
/// made from it lives, and `owner` is kept that long. Tempe never writes to them.
Array borrow_elements(const void* data, DType type, int64_t count, const Shape& shape = {-1},
                      std::shared_ptr<void> owner = {});

/// Likewise for a `std::vector`, a `std::span` and so on. A temporary container does not compile.
template <std::ranges::contiguous_range Values>
  requires std::ranges::borrowed_range<Values>
Array borrow(Values&& values, const Shape& shape = {-1}, std::shared_ptr<void> owner = {}) {
  return borrow_elements(std::ranges::data(values), dtype_of<std::ranges::range_value_t<Values>>(),
                         std::ranges::ssize(values), shape, std::move(owner));
}

/// A copy of the values.
template <std::ranges::contiguous_range Values>
Array asarray(const Values& values, const Shape& shape = {-1}) {
  return copy(borrow(values, shape));
}

/// Computes `x` and copies it, converted as by `astype`. `Array::row_major` shows the elements in place.
template <class T>
std::vector<T> to_vector(const Array& x) {
  const Dense elements = astype(x, dtype_of<T>()).row_major();
  return std::vector<T>(elements.as<T>(), elements.as<T>() + elements.size());
}

}  // namespace tempe::ops
