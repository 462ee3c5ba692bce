#include "ops/complex.h"

#include "array/primitives.h"
#include "ops/axes.h"
#include "ops/creation.h"
#include "ops/elementwise.h"

namespace tempe::ops {

Array complex(const Operand& real, const Operand& imag) {
  const DType common = result_type(real, imag);
  if (is_complex(common)) refuse_complex(common, "a part of a complex number");
  broadcast_shapes(real.shape(), imag.shape());
  const DType type = float_type(common);
  return prim::complex(real.as(type), imag.as(type));
}

Array real(const Array& x) { return is_complex(x.type()) ? prim::real(x) : x; }
Array imag(const Array& x) { return is_complex(x.type()) ? prim::imag(x) : zeros(x.shape(), x.type()); }
Array conj(const Array& x) { return is_complex(x.type()) ? prim::complex(real(x), -imag(x)) : x; }
Array angle(const Array& x) { return atan2(imag(x), real(x)); }

}  // namespace tempe::ops
