#include "ops/column_numbers.h"

#include <limits>
#include <utility>

#include "base/error.h"

namespace tempe::ops {

namespace {

/// Identifiers that differ could otherwise become equal.
template <class T>
void check_exact(const Column& column) {
  constexpr T kExact = T{1} << std::numeric_limits<double>::digits;
  for (int64_t row = 0; row < column.rows; ++row) {
    const T value = column.values.as<T>()[row];
    if ((value <= kExact && std::cmp_greater_equal(value, -static_cast<int64_t>(kExact))) ||
        column.is_missing(row) || static_cast<long double>(static_cast<double>(value)) == value)
      continue;
    throw Error(ErrorKind::Value,
                fmt::format("a column with missing values becomes float64, which cannot hold {}", value),
                "drop or fill the missing values, or cast the column to float64 to have it rounded");
  }
}

}  // namespace

DType array_type(const StoredColumn& column) {
  const DType type = column.type().element;
  return column.may_be_missing() && !is_float(type) ? DType::F64 : type;
}

Dense numbers_of(const Column& column, DType type) {
  if (!column.may_be_missing() && column.type.element == type) return column.values;
  if (column.may_be_missing() && column.type.element == DType::I64) check_exact<int64_t>(column);
  if (column.may_be_missing() && column.type.element == DType::U64) check_exact<uint64_t>(column);
  Dense numbers = Dense::allocate(type, {column.rows});
  const auto fill = [&]<class To>(To* to) {
    visit(column.type.element, [&]<class T>(T) {
      const T* const values = column.values.as<T>();
      for (int64_t row = 0; row < column.rows; ++row)
        to[row] =
            column.is_missing(row) ? std::numeric_limits<To>::quiet_NaN() : static_cast<To>(values[row]);
    });
  };
  if (type == DType::F32)
    fill(numbers.as<float>());
  else
    fill(numbers.as<double>());
  return numbers;
}

}  // namespace tempe::ops
