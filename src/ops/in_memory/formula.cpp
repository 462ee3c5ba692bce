#include "ops/in_memory/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "array/frame/step.h"
#include "data/ordered_scan.h"
#include "ops/elementwise.h"
#include "ops/in_memory/array_form.h"
#include "ops/in_memory/key_codes.h"
#include "ops/manipulation.h"

namespace tempe::ops::in_memory {

Formula::Formula(Expression value, const Schema& schema, std::optional<ColumnType> type, MemoryQuery& query)
    : value_(std::move(value)) {
  for (const std::string& name : value_.columns()) {
    const int position = find_column(schema, name);
    if (std::ranges::find(positions_, position) == positions_.end()) positions_.push_back(position);
  }
  read_ = fields_at(schema, positions_);
  if (copied()) {
    type_ = read_[0].type;
    return;
  }
  std::vector<Column> empty;
  for (const Field& field : read_) empty.push_back(Column::allocate(field.type, 0));
  const auto form = array_form(value_, read_, [&](int i) -> const Column& { return empty[i]; });
  type_ = type ? *type : (form ? form->type : types_of({&value_, 1}, read_)[0]);
  needs_engine_ = !form || (form->type != type_ && !form->is_literal);
  if (needs_engine_) ++query.engine_formulas;
  ++query.kept;
}

std::optional<int> Formula::copied() const {
  return value_.kind() == Expression::Kind::Column ? std::optional(positions_[0]) : std::nullopt;
}

std::optional<Cells> Formula::as_arrays(Rows& rows, const Picks& picks) const {
  if (copied()) return cells_of(rows.column(positions_[0], picks));
  if (needs_engine_) return std::nullopt;
  const auto found =
      array_form(value_, read_, [&](int i) -> const Column& { return rows.column(positions_[i], picks); });
  if (!found) return std::nullopt;
  const Shape shape = {picks ? picks->size() : rows.count()};
  return Cells{type_, broadcast_to(astype(found->values, type_.element), shape),
               found->missing ? std::optional(broadcast_to(*found->missing, shape)) : std::nullopt};
}

Column Formula::column(Rows& rows, const Picks& picks) const {
  if (copied()) return rows.column(positions_[0], picks);
  const auto found = as_arrays(rows, picks);
  return found ? column_of(*found, found->values.size()) : by_engine(rows, picks);
}

Cells Formula::cells(Rows& rows) const {
  const auto found = as_arrays(rows);
  return found ? *found : cells_of(by_engine(rows, nullptr));
}

Column Formula::by_engine(Rows& rows, const Picks& picks) const {
  Batch read{picks ? picks->size() : rows.count()};
  for (const int position : positions_) read.columns.push_back(rows.column(position, picks));
  const std::optional<Codes> codes = read.columns.size() == 1 ? few_values(read.columns[0]) : std::nullopt;
  if (!codes) return by_engine(read);
  // The engine sees each value once. An unused code repeats the first row.
  const Array firsts = codes->first_rows();
  const Column values = take(read.columns[0], picks_of(where(firsts < read.rows, firsts, 0)));
  return take(by_engine({values.rows, {values}}), picks_of(codes->codes));
}

Column Formula::by_engine(const Batch& read) const {
  StoredTable table{read.rows};
  for (const Column& column : read.columns) table.columns.emplace_back(column);
  Planner planner;
  Select select = planner.scan(stored_source(read_, std::move(table)));
  select.text = fmt::format("SELECT CAST({} AS {}) AS c0, o0 FROM ({}) t", to_sql(value_, read_, "t."),
                            catalog::sql_type(type_), select.text);
  return planner.store(select, {{"", type_}}, std::array{0}).columns[0].read();
}

}  // namespace tempe::ops::in_memory
