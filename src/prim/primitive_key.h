#pragma once

#include "prim/key_writer.h"
#include "prim/program.h"

namespace tempe {

/// Writes all that tells one primitive from another.
inline void add_primitive(KeyWriter& key, const Primitive& p) {
  key.add(p.kind, p.op, p.reduction, p.axes, p.map.cells(), p.strides, p.callee, p.splits.size());
  for (const Split& split : p.splits) key.add(split.axis, split.operands, split.unit);
}

}  // namespace tempe
