#include "lang/daphne/frames.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "data/column_limit.h"
#include "io/meta.h"
#include "lang/daphne/format.h"
#include "lang/daphne/strings.h"
#include "ops/frame_arrays.h"
#include "ops/manipulation.h"
#include "ops/relational.h"

namespace tempe::lang::daphne {
namespace {

Column to_column(const Value& column) {
  const auto* strings = column.object<Strings>();
  if (strings == nullptr) {
    const ValueType type = type_of(column);
    return ops::to_column(ops::flatten(to_array(column, type.is_size ? ValueType{DType::U64} : type)));
  }
  const Dense codes = strings->codes.row_major();
  return take(Column::of_strings(*strings->words), std::span(codes.as<const int64_t>(), codes.size()));
}

bool is_number(const Field& field) { return field.type.kind == ColumnKind::Number; }

Value cells_as_strings(const Frame& frame) {
  const Batch batch = with_dates_as_text(frame).collect();
  const int64_t width = std::ssize(batch.columns);
  std::string text;
  return object_value(make_strings({batch.rows, width}, [&](int64_t i) -> std::string_view {
    const Column& column = batch.columns[i % width];
    const int64_t row = i / width;
    if (column.type.kind == ColumnKind::String) return column.is_missing(row) ? "" : column.string(row);
    if (column.is_missing(row)) return "nan";
    return text = number_to_string(
               Scalar::load(column.type.element, column.values.data + row * size_of(column.type.element)));
  }));
}

}  // namespace

Frame make_frame(std::vector<std::string> labels, std::span<const Value> columns) {
  std::vector<std::string> sorted = labels;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail(ErrorKind::Value, "a frame cannot have the label {:?} twice", *twice);
  }
  std::vector<Array> numbers;
  for (const Value& column : columns) {
    if (is_matrix(column)) numbers.push_back(*column.array());
  }
  compute(numbers);
  std::vector<Column> made;
  made.reserve(columns.size());
  for (const Value& column : columns) made.push_back(to_column(column));
  return {std::move(labels), std::move(made)};
}

Frame matrix_to_frame(const Value& matrix) {
  const Shape& shape = *matrix_shape(matrix);
  if (shape.size() != 2) fail(ErrorKind::Shape, "cannot make a frame of {}", describe(matrix));
  check_column_count(shape[1], "this matrix");
  const auto* strings = matrix.object<Strings>();
  // All at once, so that a sparse matrix that is too large is refused before any column is made.
  const Array cells((strings != nullptr ? strings->codes : *matrix.array()).elements());
  std::vector<std::string> labels;
  std::vector<Value> columns;
  for (int64_t j = 0; j < shape[1]; ++j) {
    const Array column = ops::slice_along(cells, 1, {j, 1});
    labels.push_back(io::default_label(j));
    columns.push_back(strings != nullptr ? object_value(compacted({column, strings->words}))
                                         : convert(column, type_of(matrix)));
  }
  return make_frame(std::move(labels), columns);
}

std::vector<Value> columns_of(const Frame& frame) {
  frame.compute();
  std::vector<Value> columns;
  for (const std::string& label : frame.names())
    columns.push_back(frame_to_matrix(ops::select(frame, {&label, 1})));
  return columns;
}

Value frame_to_matrix(const Frame& frame, std::optional<DType> element) {
  if (!std::ranges::all_of(frame.schema(), is_number)) {
    if (!element) return cells_as_strings(frame);
    std::vector<Array> parts;
    for (const Value& column : columns_of(frame)) {
      parts.push_back(is_strings(column) ? parse_numbers(*column.object<Strings>(), *element)
                                         : to_array(column, {*element}));
    }
    return ops::concat(parts, 1);
  }
  const Array matrix = ops::to_matrix(frame);
  ValueType type{DType::Bool};
  for (const Field& field : frame.schema()) type = promote(type, {field.type.element});
  // Integers with missing values stay floats.
  return convert(
      matrix,
      {element.value_or(is_float(type.element) || !is_float(matrix.type()) ? type.element : matrix.type())});
}

Frame with_dates_as_text(const Frame& frame) {
  std::vector<NamedExpression> casts;
  for (const auto& [name, type] : frame.schema()) {
    if (type.kind == ColumnKind::Number || type.kind == ColumnKind::String) continue;
    casts.push_back({name, Expression::column(name).cast(ColumnType::string())});
  }
  return casts.empty() ? frame : ops::with_columns(frame, casts);
}

std::string with_prefix(const std::string& prefix, const std::string& label) {
  return prefix + '.' + label.substr(label.find('.') + 1);
}

Frame with_prefix(const std::string& prefix, const Frame& frame) {
  std::vector<std::string> labels = frame.names();
  for (std::string& label : labels) label = with_prefix(prefix, label);
  return ops::rename(frame, labels);
}

std::string unused_label(std::span<const Frame> frames) {
  std::string label = "#";
  while (std::ranges::any_of(
      frames, [&](const Frame& frame) { return std::ranges::count(frame.names(), label) > 0; })) {
    label += '#';
  }
  return label;
}

Value positions_in(const Frame& frame, const std::string& label) {
  return convert(ops::to_matrix(ops::select(frame, {&label, 1})), kSize);
}

}  // namespace tempe::lang::daphne
