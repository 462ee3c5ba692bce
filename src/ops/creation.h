#pragma once

#include <optional>

#include "ops/operand.h"

/// Arrays made from a few numbers. They take no memory until they are stored.
namespace tempe::ops {

/// `value` broadcast to the shape, in its own type unless one is given.
Array full(const Shape& shape, const Operand& value, std::optional<DType> type = {});
Array zeros(const Shape& shape, DType type = DType::F64);
Array ones(const Shape& shape, DType type = DType::F64);

/// 0, 1, ... `count - 1` as int64.
Array arange(int64_t count);
/// From `start` up to but without `stop`. Unless a type is given: int64 if all three are integers, else
/// float64.
Array arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> type = {});

/// `count` evenly spaced numbers. The last is exactly `stop`, or one step before it without `endpoint`.
/// Ends that are arrays give their axes after the first.
Array linspace(const Operand& start, const Operand& stop, int64_t count, bool endpoint = true,
               std::optional<DType> type = {});

/// Ones on the diagonal `offset` places above the main one; for `tri`, on it and below it.
Array eye(int64_t rows, int64_t columns, int64_t offset = 0, DType type = DType::F64);
Array tri(int64_t rows, int64_t columns, int64_t offset = 0, DType type = DType::F64);

/// The matrices with zeros above that diagonal (`tril`), or below it (`triu`).
Array tril(const Array& x, int64_t offset = 0);
Array triu(const Array& x, int64_t offset = 0);

/// The square matrix with a vector on that diagonal, or that diagonal of a matrix.
Array diag(const Array& x, int64_t offset = 0);

}  // namespace tempe::ops
