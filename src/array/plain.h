#pragma once

#include "array/node.h"
#include "array/tape.h"
#include "data/residence.h"

namespace tempe {

/// The elements of a value of which there is nothing else to know; or null if it is lazy, sparse, labelled,
/// in a form of its own, on a tape, or perhaps on a device. Small work on them can skip all those rules.
inline const Dense* plain_elements(const Array& x) {
  const Node& node = *x.node();
  const bool is_plain = node.is_computed && !node.sparse && !node.storage && !x.labels() && !has_residents &&
                        !tape::is_traced(x);
  return is_plain ? &node.elements : nullptr;
}

}  // namespace tempe
