#include "io/line_number.h"

#include <algorithm>

#include "base/parallel.h"

namespace tempe::io {

int64_t line_number(int64_t offset, const std::function<std::string(int64_t begin, int64_t bytes)>& read) {
  constexpr int64_t kStep = 1 << 20;
  int64_t line = 1;
  char previous = '\0';
  for (int64_t begin = 0; begin < offset; begin += kStep) {
    check_interrupt();
    const std::string part = read(begin, std::min(kStep, offset - begin));
    for (size_t at = part.find('\r'); at != std::string::npos; at = part.find('\r', at + 1)) ++line;
    for (size_t at = part.find('\n'); at != std::string::npos; at = part.find('\n', at + 1))
      line += (at > 0 ? part[at - 1] : previous) != '\r' ? 1 : 0;
    if (!part.empty()) previous = part.back();
  }
  return line;
}

}  // namespace tempe::io
