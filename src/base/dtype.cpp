#include "base/dtype.h"

#include "base/error.h"

namespace tempe {

void refuse_complex(DType type, std::string_view operation) {
  throw Error(ErrorKind::Type, fmt::format("{} needs real numbers, not {}", operation, name_of(type)),
              "take the real part, the imaginary part or the absolute value first");
}

}  // namespace tempe
