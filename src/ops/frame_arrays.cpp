#include "ops/frame_arrays.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "array/frame/step.h"
#include "array/primitives.h"
#include "array/read.h"
#include "array/small_work.h"
#include "array/tape.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/spans.h"
#include "data/column_limit.h"
#include "data/ordered_scan.h"
#include "io/csv/number.h"
#include "io/file.h"
#include "ops/column_numbers.h"
#include "ops/manipulation.h"
#include "ops/operand.h"
#include "ops/relational.h"
#include "ops/row_groups.h"
#include "ops/spread/columns.h"

namespace tempe::ops {
namespace {

class SpilledColumn : public BlockSource {
 public:
  explicit SpilledColumn(StoredColumn column) : column_(std::move(column)) {}

  ArrayType type() const override { return {array_type(column_), {column_.rows()}}; }

  Dense read(std::span<const Range> ranges) const override {
    const Range& range = ranges[0];
    if (range.count == 0) return Dense::allocate(array_type(column_), {0});
    Dense numbers =
        numbers_of(column_.read(range.start, ((range.count - 1) * range.step) + 1), array_type(column_));
    numbers.shape = {range.count};
    numbers.strides = {range.step};
    return numbers;
  }

 private:
  StoredColumn column_;
};

template <class T>
struct Released : T {
  Released() : T{} {}
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
};

/// A column of numbers is read as text for the sake of one cell, which is worth naming.
std::string help_for_text(const Frame& frame, const std::string& name) {
  constexpr int64_t kSampleRows = 1000;
  const auto is_odd = [](const Column& cells, int64_t row) {
    return !cells.is_missing(row) && !io::csv::is_value(cells.string(row));
  };
  const Frame own = select(frame, std::array{name});
  const Column sample = limit(own, kSampleRows).column(0);
  int64_t odd = 0;
  for (int64_t row = 0; row < sample.rows; ++row) odd += is_odd(sample, row) ? 1 : 0;
  if (2 * odd > sample.rows) return "one_hot and recode turn text into numbers";
  const Column cells = odd > 0 ? sample : own.column(0);
  for (int64_t row = 0; row < cells.rows; ++row) {
    if (!is_odd(cells, row)) continue;
    return fmt::format("row {} holds {}, which is not a number; correct it, or read it as missing", row,
                       io::excerpt(cells.string(row)));
  }
  return "numbers with leading zeros or too many digits are read as text; cast the column, or give its type";
}

void check_numbers(const Frame& frame, const Field& field) {
  if (field.type.kind == ColumnKind::Number) return;
  throw Error(
      ErrorKind::Type,
      fmt::format("the column {:?} is {}, and an array holds numbers", field.name, name_of(field.type)),
      field.type.kind == ColumnKind::String ? help_for_text(frame, field.name) : "");
}

std::vector<Array> to_arrays(const Frame& frame, std::span<const int> columns) {
  const Span span(Activity::Call, "columns to arrays");
  for (const Field& field : fields_at(frame.schema(), columns)) check_numbers(frame, field);
  const StoredTable table = stored_columns(frame, columns);
  const std::vector<std::string> names = frame.names();
  std::vector<Array> arrays;
  for (size_t i = 0; i < columns.size(); ++i) {
    const StoredColumn& column = table.columns[i];
    check_numbers(frame, {names[columns[i]], column.type()});
    arrays.push_back(column.in_memory() ? Array(numbers_of(column.read(), array_type(column)))
                                        : read_array(std::make_shared<SpilledColumn>(column)));
    if (arrays.back().is_computed()) span.gives(arrays.back().elements().buffer);
  }
  return arrays;
}

Column column_of(Dense values) {
  Column column = Column::of_numbers(std::move(values));
  visit(column.type.element, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      const T* const numbers = column.values.as<T>();
      for (int64_t row = 0; row < column.rows; ++row) {
        if (std::isnan(numbers[row])) column.set_missing(row);
      }
    }
  });
  return column;
}

std::vector<int64_t> positions_of(const Array& rows, int64_t count) {
  std::vector<int64_t> positions;
  if (rows.type() == DType::Bool) {
    if (rows.size() != count)
      fail(ErrorKind::Shape, "a mask of {} values cannot choose among {} rows", rows.size(), count);
    const Dense mask = rows.row_major();
    for (int64_t row = 0; row < count; ++row) {
      if (mask.as<bool>()[row]) positions.push_back(row);
    }
    return positions;
  }
  if (!is_integer(rows.type()) && rows.size() > 0)
    fail(ErrorKind::Index, "rows are chosen by integers or booleans, not by {}", name_of(rows.type()));
  const Dense given = astype(rows, DType::I64).row_major();
  for (const int64_t row : std::span(given.as<const int64_t>(), given.size())) {
    if (row < (is_signed(rows.type()) ? -count : 0) || row >= count)
      fail(ErrorKind::Index, "row {} is out of bounds for a frame of {} rows", row, count);
    positions.push_back(row < 0 ? row + count : row);
  }
  return positions;
}

}  // namespace

Array to_array(const Frame& frame, int column) {
  if (const auto spread = spread_columns(frame, {&column, 1}, false)) return spread->front();
  const std::optional<Array> unread = unread_column(frame, column);
  return unread ? *unread : to_arrays(frame, {&column, 1})[0];
}

Array to_matrix(const Frame& frame) {
  // A cluster must give the same graph, or sums over it could round otherwise. `stack` copies very many
  // columns into a matrix at once, and so do the workers.
  const std::vector<int> all = all_columns(frame.schema());
  const bool is_wide = std::ssize(all) > kMostStages;
  const std::optional<std::vector<Array>> spread = spread_columns(frame, all, is_wide);
  if (spread && is_wide) return spread->front();
  const std::vector<Array> columns = spread ? *spread : to_arrays(frame, all);
  return columns.empty() ? Array(Dense::allocate(DType::F64, {frame.rows(), 0})) : stack(columns, 1);
}

Column to_column(const Array& x) {
  tape::check_untraced(x, "a conversion to a frame");
  if (x.rank() != 1)
    fail(ErrorKind::Shape, "a column has one axis, and this array's shape is {}", to_string(x.shape()));
  return column_of(x.row_major());
}

Frame to_frame(const Array& x, std::vector<std::string> names) {
  tape::check_untraced(x, "a conversion to a frame");
  if (x.rank() != 1 && x.rank() != 2)
    fail(ErrorKind::Shape, "a frame is made from one axis or two, and this array's shape is {}",
         to_string(x.shape()));
  const int64_t rows = x.shape()[0];
  const int64_t count = x.rank() == 1 ? 1 : x.shape()[1];
  check_column_count(count, "this array");
  if (names.empty()) {
    for (int64_t i = 0; i < count; ++i) names.push_back(fmt::format("c{}", i));
  }
  if (std::ssize(names) != count)
    fail(ErrorKind::Shape, "there are {} names for {} columns", names.size(), count);

  Dense values = (x.rank() == 1 ? x : prim::transpose(x, {1, 0})).row_major();
  values.shape = {rows};
  values.strides = {1};
  StoredTable table{rows};
  for (int64_t i = 0; i < count; ++i, values.data += rows * size_of(values.type))
    table.columns.emplace_back(column_of(values));
  return stored_frame(std::move(names), std::move(table));
}

Frame from_arrow(ArrowArrayStream& stream) {
  const auto check = [&](int status) {
    const char* const cause = status != 0 ? stream.get_last_error(&stream) : nullptr;
    if (status != 0)
      fail(ErrorKind::Value, "the Arrow stream failed: {}", cause != nullptr ? cause : "it gave no cause");
  };
  if (stream.release == nullptr) fail(ErrorKind::Value, "the Arrow stream has been used up");
  Released<ArrowSchema> described;
  check(stream.get_schema(&stream, &described));
  const bool has_records = std::string_view(described.format) == "+s";
  ArrowSchema* whole = &described;
  const std::span<ArrowSchema*> fields =
      has_records ? std::span(described.children, described.n_children) : std::span(&whole, 1);
  Schema schema;
  std::vector<std::string> names;
  for (const ArrowSchema* field : fields)
    schema.push_back({names.emplace_back(field->name != nullptr ? field->name : ""), column_type(*field)});

  TableBuilder builder(schema);
  for (;;) {
    Released<ArrowArray> array;
    check(stream.get_next(&stream, &array));
    if (array.release == nullptr) break;
    Batch batch{array.length, std::vector<Column>(fields.size())};
    parallel_for(std::ssize(fields), [&](int64_t i) {
      ArrowArray part = has_records ? *array.children[i] : static_cast<ArrowArray&>(array);
      part.offset += has_records ? array.offset : 0;
      part.length = array.length;
      batch.columns[i] = import_column(*fields[i], part);
    });
    builder.add(std::move(batch));
  }
  return stored_frame(std::move(names), builder.finish());
}

Frame take_rows(const Frame& frame, const Array& rows) {
  if (rows.rank() != 1)
    fail(ErrorKind::Index, "rows are chosen by an array with one axis, not {}", rows.rank());
  StoredTable table = stored_columns(frame, all_columns(frame.schema()));
  const std::vector<int64_t> positions = positions_of(rows, table.rows);
  table.rows = std::ssize(positions);
  for (StoredColumn& column : table.columns) column = StoredColumn(take(column.read(), positions));
  return stored_frame(frame.names(), std::move(table));
}

}  // namespace tempe::ops
