#pragma once

#include "array/array.h"

namespace tempe::ops {

/// As `prim::contract`, for a complex result of that type. Either matrix may be real.
Array complex_product(const Array& x, const Array& y, DType type);

}  // namespace tempe::ops
