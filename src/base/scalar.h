#pragma once

#include <cstdint>
#include <cstring>

#include "base/dtype.h"

namespace tempe {

/// One element with its type. The value is kept as bits, so NaN and signed zeros survive.
class Scalar {
 public:
  Scalar() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) : type_(dtype_of<T>()) {
    std::memcpy(&bits_, &value, sizeof value);
  }

  static Scalar load(DType type, const void* address) {
    return visit(type, [&]<class T>(T value) {
      std::memcpy(&value, address, sizeof value);
      return Scalar(value);
    });
  }

  void store(void* address) const { std::memcpy(address, &bits_, size_of(type_)); }

  DType type() const { return type_; }
  uint64_t bits() const { return bits_; }

  /// The value after a `static_cast`: a float must lie in the range of an integer `T`.
  template <class T>
  T as() const {
    return visit(type_, [&]<class U>(U value) {
      std::memcpy(&value, &bits_, sizeof value);
      return static_cast<T>(value);
    });
  }

  Scalar to(DType type) const {
    return visit(type, [&]<class T>(T) { return Scalar(as<T>()); });
  }

  /// Same type and same bits.
  bool operator==(const Scalar&) const = default;

 private:
  DType type_ = DType::F64;
  uint64_t bits_ = 0;
};

}  // namespace tempe
