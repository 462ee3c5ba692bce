#pragma once

#include <cstddef>

#include "base/error.h"
#include "base/shape.h"

namespace tempe::lang {

/// A program's strings lie outside the memory budget, and a short loop can double one without end.
inline void check_text_length(size_t bytes) {
  constexpr size_t kLongest = size_t{256} << 20;
  if (bytes > kLongest) fail(ErrorKind::Limit, "a string cannot be longer than {}", format_bytes(kLongest));
}

}  // namespace tempe::lang
