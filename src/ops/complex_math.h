#pragma once

#include "array/array.h"
#include "prim/scalar_op.h"

/// The element-wise operations on complex arrays, as compositions over their parts. Infinities, NaN, signed
/// zeros and branch cuts follow the Array API, and so Annex G of C. An operation with no complex meaning is a
/// type error.
namespace tempe::ops {

Array complex_map(ScalarOp op, const Array& x);

/// The operands have one type, and broadcast together.
Array complex_map(ScalarOp op, const Array& x, const Array& y);

}  // namespace tempe::ops
