#include <algorithm>
#include <array>

#include "io/meta.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/frames.h"
#include "lang/daphne/indexing.h"
#include "lang/daphne/operands.h"
#include "lang/diagnostic.h"
#include "ops/frame_arrays.h"
#include "ops/relational.h"

// Making frames, and the built-ins of matrices that take frames too.
namespace tempe::lang::daphne {
namespace {

Value table(Frame frame) { return object_value(Table(std::move(frame))); }

Value size(int64_t count) { return convert(Scalar(count), kSize); }

int64_t width(const Frame& frame) { return std::ssize(frame.names()); }

Value frame_of(std::vector<std::string> labels, std::span<const Value> columns) {
  for (size_t j = 0; j < columns.size(); ++j) {
    const Shape* shape = matrix_shape(columns[j]);
    if (shape == nullptr || *shape != Shape{(*shape)[0], 1}) {
      fail(ErrorKind::Type, "the column {:?} must be a matrix of one column, but is {}", labels[j],
           describe(columns[j]));
    }
    if (const int64_t rows = (*matrix_shape(columns[0]))[0]; (*shape)[0] != rows) {
      fail(ErrorKind::Shape, "the column {:?} has {}, but {:?} has {}", labels[j],
           count_of((*shape)[0], "row"), labels[0], rows);
    }
  }
  return table(make_frame(std::move(labels), columns));
}

const std::string& label_of(const Value& value) {
  if (value.text() == nullptr)
    fail(ErrorKind::Type, "a label must be a string, but one is {}", describe(value));
  return *value.text();
}

Value literal(const Call& call) {
  std::vector<std::string> labels;
  std::vector<Value> columns;
  for (size_t i = 0; i < call.arguments.size(); i += 2) {
    labels.push_back(label_of(call[i]));
    columns.push_back(std::move(call[i + 1]));
  }
  return frame_of(std::move(labels), columns);
}

/// `createFrame(columns..., labels...)`.
Value create(const Call& call) {
  const int64_t count = std::ranges::find_if(call.arguments, is_scalar) - call.arguments.begin();
  std::vector<std::string> labels;
  for (const Value& label : call.arguments.subspan(count)) labels.push_back(label_of(label));
  if (!labels.empty() && std::ssize(labels) != count) {
    fail(ErrorKind::Value, "`createFrame` got {}, but {}", count_of(count, "column"),
         count_of(std::ssize(labels), "label"));
  }
  while (std::ssize(labels) < count) labels.push_back(io::default_label(std::ssize(labels)));
  return frame_of(std::move(labels), call.arguments.first(count));
}

Value set_labels(const Call& call) {
  std::vector<std::string> labels;
  for (const Value& label : call.arguments.subspan(1)) labels.push_back(label_of(label));
  if (std::ssize(labels) != width(frame(call, 0))) {
    fail(ErrorKind::Value, "cannot give {} to {}", count_of(std::ssize(labels), "label"), describe(call[0]));
  }
  return table(ops::rename(frame(call, 0), labels));
}

std::vector<std::string> labels_at(const Frame& frame, const Array& positions) {
  const std::vector<std::string> names = frame.names();
  const Dense each = positions.row_major();
  std::vector<std::string> labels;
  for (const int64_t j : std::span(each.as<int64_t>(), each.size())) {
    labels.push_back(names[ops::checked_position(j, std::ssize(names), 1)]);
  }
  return labels;
}

/// Of the columns that a call of "[]" or "[]=" picks, by label or by position.
std::vector<std::string> picked_labels(const Call& call, size_t indexed) {
  constexpr size_t kColumn = 4;
  const Frame& whole = frame(call, indexed);
  if (call.arguments.size() / 3 != 2)
    fail(ErrorKind::Index, "a frame takes 2 indices, not {}", call.arguments.size() / 3);
  if (call[kColumn].text() != nullptr) return {*call[kColumn].text()};
  std::vector<std::string> labels;
  if (const auto* strings = call[kColumn].object<Strings>()) {
    const Dense codes = strings->codes.row_major();
    for (const int64_t code : std::span(codes.as<int64_t>(), codes.size()))
      labels.push_back((*strings->words)[code]);
    return labels;
  }
  const Pick picked = pick(call, 1, width(whole), call[indexed]);
  if (const auto* positions = std::get_if<Array>(&picked.index)) return labels_at(whole, *positions);
  labels = whole.names();
  const auto first = labels.begin() + std::get<ops::Slice>(picked.index).start.value_or(0);
  return {first, first + picked.count};
}

Value extract(const Call& call, const Run& /*of_matrices*/) {
  const Frame part = ops::select(frame(call, 0), picked_labels(call, 0));
  if (!has_subscript(call, 0)) return table(part);
  if (call[1].is_nothing() && call[2].is_nothing() && integer(call, 3) > 0) {
    // The first rows need no others, so a sort only looks for those.
    Frame first = ops::limit(part, integer(call, 3));
    if (first.rows() == integer(call, 3)) return table(std::move(first));
  }
  part.compute();  // Counting the rows takes a pass anyway, and a loop over them then takes no more.
  const Pick rows = pick(call, 0, part.rows(), call[0]);
  if (const auto* positions = std::get_if<Array>(&rows.index)) return table(ops::take_rows(part, *positions));
  return table(ops::limit(part, rows.count, std::get<ops::Slice>(rows.index).start.value_or(0)));
}

/// Column by column, as matrices.
Value insert(const Call& call, const Run& of_matrices) {
  const size_t indexed = call.arguments.size() - 1;
  const Frame& whole = frame(call, indexed);
  const std::vector<std::string> labels = picked_labels(call, indexed);
  std::vector<Value> parts = {call[0]};
  if (!is_scalar(call[0]))
    parts = columns_of(matrix_shape(call[0]) != nullptr ? matrix_to_frame(call[0]) : frame(call, 0));
  if (parts.size() != labels.size()) {
    fail(ErrorKind::Shape, "cannot assign {} to {}", describe(call[0]),
         count_of(std::ssize(labels), "column"));
  }
  Batch batch = whole.collect();
  for (size_t j = 0; j < labels.size(); ++j) {
    std::array<Value, 8> operands = {parts[j], call[1], call[2], call[3]};
    operands.back() = frame_to_matrix(ops::select(whole, {&labels[j], 1}));
    const Value column = of_matrices({call.evaluator, call.builtin, operands});
    batch.columns[find_column(whole.schema(), labels[j])] = make_frame({labels[j]}, {&column, 1}).column(0);
  }
  return table({whole.names(), std::move(batch.columns)});
}

Value filter(const Call& call, const Run& /*of_matrices*/) {
  Frame part = frame(call, 0);
  if (!call[2].is_nothing()) part = ops::select(part, labels_at(part, picked_by_bits(call, 2, width(part))));
  if (!call[1].is_nothing()) part = ops::take_rows(part, picked_by_bits(call, 1, part.rows()));
  return table(part);
}

Value bind_columns(const Call& call, const Run& /*of_matrices*/) {
  return table(ops::concat_columns(std::array{frame(call, 0), frame(call, 1)}));
}

Value bind_rows(const Call& call, const Run& /*of_matrices*/) {
  if (!std::ranges::is_permutation(frame(call, 0).names(), frame(call, 1).names())) {
    throw Error(ErrorKind::Shape, "`rbind` cannot join frames with different labels",
                "setColLabels changes them");
  }
  return table(ops::concat_rows(std::array{frame(call, 0), frame(call, 1)}));
}

Value order(const Call& call, const Run& /*of_matrices*/) {
  const Frame& whole = frame(call, 0);
  const std::vector<std::string> labels = whole.names();
  const size_t count = count_sort_keys(call);
  std::vector<ops::SortKey> keys;
  for (size_t key = 1; key <= count; ++key) {
    const int64_t j =
        call[key].text() != nullptr ? find_column(whole.schema(), text(call, key)) : integer(call, key);
    if (j < 0 || j >= std::ssize(labels)) fail(ErrorKind::Index, "{} has no column {}", describe(call[0]), j);
    keys.push_back({Expression::column(labels[j]), !flag(call, count + key)});
  }
  if (!flag(call, call.arguments.size() - 1)) return table(ops::sort(whole, keys));
  const std::string row = unused_label({&whole, 1});
  return positions_in(ops::sort(ops::with_row_numbers(whole, row), keys), row);
}

}  // namespace

void add_frames(Language& language) {
  language.add("{:}", {"...", literal});
  language.add("createFrame", {"...", create});
  language.add("setColLabels", {"arg|frame, ...", set_labels});
  language.add("setColLabelsPrefix", {"frame|arg, prefix", [](const Call& call) {
                                        return table(with_prefix(text(call, 1), frame(call, 0)));
                                      }});

  const auto on_frame = [](const Call& call) { return is_frame(call[0]); };
  language.extend("nrow", on_frame, [](const Call& call, const Run&) { return size(frame(call, 0).rows()); });
  language.extend("ncol", on_frame, [](const Call& call, const Run&) { return size(width(frame(call, 0))); });
  language.extend("ncell", on_frame, [](const Call& call, const Run&) {
    return size(frame(call, 0).rows() * width(frame(call, 0)));
  });
  language.extend("[]", on_frame, extract);
  language.extend("[]=", [](const Call& call) { return is_frame(call.arguments.back()); }, insert);
  language.extend("[[]]", on_frame, filter);
  language.extend("cbind", on_frame, bind_columns);
  language.extend("rbind", on_frame, bind_rows);
  language.extend("order", on_frame, order);
}

}  // namespace tempe::lang::daphne
