#include "lang/daphne/format.h"

#include <fmt/format.h>

#include <cmath>

#include "base/parallel.h"
#include "lang/daphne/types.h"

namespace tempe::lang::daphne {

std::string format_number(Scalar number) {
  if (is_signed(number.type())) return fmt::to_string(number.as<int64_t>());
  if (!is_float(number.type())) return fmt::to_string(number.as<uint64_t>());
  const auto value = number.as<double>();
  return std::isnan(value) ? "nan" : fmt::format("{:g}", value);  // The sign of a NaN depends on the CPU.
}

std::string number_to_string(Scalar number) {
  const auto value = number.as<double>();
  return is_float(number.type()) && std::isfinite(value) ? fmt::format("{:f}", value) : format_number(number);
}

std::string format_type(const Value& value) {
  if (value.text() != nullptr) return "const char*";
  const std::string_view element = cpp_name(type_of(value));
  if (!is_matrix(value)) return std::string(element);
  return fmt::format("DenseMatrix({}, {})", to_string(value.array()->shape()), element);
}

void format_rows(const Dense& matrix, const std::function<void(std::string_view)>& write) {
  constexpr size_t kPiece = size_t{1} << 16;
  std::string piece;
  const auto append = [&](std::string_view text) {
    piece += text;
    if (piece.size() < kPiece) return;
    check_interrupt();
    write(piece);
    piece.clear();
  };
  for (int64_t row = 0; row < matrix.shape[0]; ++row) {
    for (int64_t column = 0; column < matrix.shape[1]; ++column) {
      const int64_t offset = row * matrix.strides[0] + column * matrix.strides[1];
      if (column > 0) piece += ' ';
      append(format_number(Scalar::load(matrix.type, matrix.data + offset * size_of(matrix.type))));
    }
    append("\n");
  }
  write(piece);
}

}  // namespace tempe::lang::daphne
