#pragma once

#include "array/node.h"
#include "array/primitives.h"

/// Plans know real numbers only. A complex value that is not computed yet is therefore a node outside the
/// graph, whose one operand is the real array `prim::as_reals`: mostly the concatenation of the two parts,
/// which `prim::real` and `prim::imag` take back out so that operations on them fuse.
namespace tempe {

/// Applies a primitive that only moves elements to each part.
template <class F>
Array part_by_part(const Array& z, const F& f) {
  return prim::complex(f(prim::real(z)), f(prim::imag(z)));
}

/// The complex view of floats with a last axis of extent 2. They are copied if the parts do not lie side by
/// side.
Dense complex_elements(const Array& reals);

}  // namespace tempe
