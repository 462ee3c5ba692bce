#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace tempe::io {

/// The line, from 1, that holds a byte of the text that `read` gives in order. A line ends with a line feed,
/// a carriage return or both.
int64_t line_number(int64_t offset, const std::function<std::string(int64_t begin, int64_t bytes)>& read);

}  // namespace tempe::io
