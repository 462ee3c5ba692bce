#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lang/value.h"

/// Values as DAPHNE prints them.
namespace tempe::lang::daphne {

/// Floats as `%g`, and bools as 1 and 0.
std::string format_number(Scalar number);

/// As a number joins a string: floats as `%f`.
std::string number_to_string(Scalar number);

/// What `typeOf` gives: "DenseMatrix(3x2, double)", "int64_t".
std::string format_type(const Value& value);

/// Hands the rows of a matrix to `write`, a piece at a time.
void format_rows(const Dense& matrix, const std::function<void(std::string_view)>& write);

}  // namespace tempe::lang::daphne
