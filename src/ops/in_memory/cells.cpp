#include "ops/in_memory/cells.h"

#include <vector>

#include "array/primitives.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "ops/searching.h"

namespace tempe::ops::in_memory {

Cells cells_of(const Column& column) {
  return {column.type, Array(column.values),
          column.may_be_missing() ? std::optional(Array(column.missing)) : std::nullopt};
}

Column column_of(const Cells& cells, int64_t rows) {
  std::vector<Array> parts = {broadcast_to(cells.values, {rows})};
  if (cells.missing) parts.push_back(broadcast_to(*cells.missing, {rows}));
  compute(parts);
  return {.type = cells.type,
          .rows = rows,
          .values = parts[0].row_major(),
          .missing = cells.missing ? parts[1].row_major() : Dense()};
}

Array is_true(const Cells& x) { return x.missing ? x.values & !*x.missing : x.values; }

Array at(const Array& table, const Array& positions) { return prim::gather(table, {&positions, 1}); }

Picks picks_of(const Array& positions) { return std::make_shared<const Dense>(positions.row_major()); }

Picks picks_where(const Array& mask) {
  const Array positions = nonzero(mask)[0];
  return positions.size() == mask.size() ? nullptr : picks_of(positions);
}

Array is_below(const Array& x, const Array& y) {
  return is_float(x.type()) ? (!(x >= y)) & !isnan(x) : x < y;
}

}  // namespace tempe::ops::in_memory
