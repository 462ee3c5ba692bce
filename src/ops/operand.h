#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "array/array.h"

/// Every operation that a user can name, with NumPy 2's semantics. Each checks its arguments when it is
/// called and raises an `Error`; the work itself may happen later.
namespace tempe::ops {

/// An array, or a bare number that takes its type from the arrays it meets, as Python's numbers do in NumPy:
/// float32 plus 0.5 is float32. A number that should keep its own type goes in as `Array(scalar)`.
///
/// Like `std::string_view`, it refers to its array without holding it, so it is for parameters only.
class Operand {
 public:
  Operand(const Array& array) : array_(&array) {}
  Operand(bool number) : number_(number) {}
  Operand(int number) : number_(int64_t{number}) {}
  Operand(int64_t number) : number_(number) {}
  Operand(uint64_t number) : number_(number) {}
  Operand(double number) : number_(number) {}
  Operand(const void*) = delete;

  /// An integer that needs more than 64 bits. Only a floating-point type can take it.
  static Operand huge_integer(double nearest);

  static Operand complex(double real, double imag);

  /// Null for a bare number.
  const Array* array() const { return array_; }
  /// For a bare number: bool, int64, float64 or complex128.
  DType type() const;
  const Shape& shape() const;

  /// False only for a bare number outside the range of an integer type.
  bool fits(DType type) const;

  /// Converts it. Raises an error if it does not fit.
  Array as(DType type) const;

 private:
  const Array* array_ = nullptr;
  Scalar number_;
  std::optional<double> imag_;
  bool huge_ = false;
};

/// The smallest type that holds the values of both; float64 for uint64 with a signed type.
DType promote(DType a, DType b);
DType result_type(const Operand& x, const Operand& y);
DType result_type(std::span<const Operand> operands);

/// The type in which `sqrt` and the like take `type`: float32 for 16 bits and fewer, float64 for other
/// integers. Floats and complex types stay.
DType float_type(DType type);

/// Whether `x += y` may store a `from` in a `to`: bool, unsigned, signed, float and complex go only to the
/// same or a later kind.
bool is_same_kind_cast(DType from, DType to);

/// A float outside an integer type's range saturates, and NaN becomes 0. The only real type that a complex
/// number becomes is bool.
Array astype(const Array& x, DType type);

}  // namespace tempe::ops
