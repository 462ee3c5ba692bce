#include "federated/table.h"

#include <array>

#include "array/frame/step.h"
#include "federated/federated.h"
#include "ops/frame_arrays.h"
#include "ops/relational.h"

namespace tempe::federated {
namespace {

struct PackedColumn {
  static PackedColumn of(const Column& column) {
    PackedColumn packed{column.type, column.rows, Packed::of(column.values)};
    if (column.type.has_offsets()) packed.offsets = Packed::of(column.offsets);
    if (column.may_be_missing()) packed.missing = Packed::of(column.missing);
    return packed;
  }

  Column column() const {
    return {type, rows, values.elements(), offsets ? offsets->elements() : Dense(),
            missing ? missing->elements() : Dense()};
  }

  ColumnType type;
  int64_t rows = 0;
  Packed values;
  std::optional<Packed> offsets;
  std::optional<Packed> missing;
};

void check_enough(const Part& part, int64_t rows, std::string_view what) {
  if (!part.rules.allows_rows && rows > 0 && rows < part.rules.min_rows) refuse_few(part, what);
}

struct CountJob {
  int64_t run() const {
    int64_t rows = 0;
    with_frame(part, [&](const Frame& frame) { rows = frame.rows(); });
    const bool is_filtered = std::ranges::count(part.steps, TableStep::Kind::Filter, &TableStep::kind) > 0;
    if (is_filtered) check_enough(part, rows, "what passes the filter");
    return rows;
  }

  Part part;
};

/// Unless rows may leave, the last step is an aggregate that counts the rows behind each of its values.
struct CollectJob {
  std::vector<PackedColumn> run() const {
    Batch batch;
    with_frame(part, [&](const Frame& frame) { batch = frame.collect(); });
    for (size_t i = batch.columns.size(); !part.rules.allows_rows && i-- > part.steps.back().keys;) {
      const Term& term = part.steps.back().values[i];
      if (term.text != "rows" && term.text != "count") continue;
      for (const int64_t rows : std::span(batch.columns[i].values.as<const int64_t>(), batch.rows))
        check_enough(part, rows, term.text == "rows" ? "a group" : "a group, without its missing values,");
    }
    std::vector<PackedColumn> columns;
    std::ranges::transform(batch.columns, std::back_inserter(columns), PackedColumn::of);
    return columns;
  }

  Part part;
};

Frame collect_parts(std::span<const Part> parts, const std::vector<std::string>& names) {
  std::vector<Frame> frames;
  for (const std::vector<PackedColumn>& packed : ask_each<CollectJob>(parts)) {
    std::vector<Column> columns;
    std::ranges::transform(packed, std::back_inserter(columns), &PackedColumn::column);
    frames.emplace_back(names, std::move(columns));
  }
  return ops::concat_rows(frames);
}

Frame without_rows(const Schema& schema) {
  std::vector<std::string> names;
  std::vector<Column> columns;
  for (const auto& [name, type] : schema) {
    names.push_back(name);
    columns.push_back(Column::allocate(type, 0));
    if (type.has_offsets()) *columns.back().offsets.as<int64_t>() = 0;
  }
  return {std::move(names), std::move(columns)};
}

/// Each site would take it over its own rows alone.
void check_by_row(std::span<const NamedExpression> formulas) {
  if (std::ranges::none_of(formulas, &Expression::aggregates, &NamedExpression::value)) return;
  throw Error(ErrorKind::Value, "a formula for each row of a federated frame cannot hold an aggregate",
              "compute it with agg first, and write its value into the formula");
}

/// Splits aggregates into what each site computes, and a formula that merges that.
class Splitter {
 public:
  explicit Splitter(std::span<const NamedExpression> keys) : partial_(keys.begin(), keys.end()) {
    for (const NamedExpression& key : keys) taken_.push_back({key.name});
  }

  Expression merged(const Expression& formula) {
    if (!formula.aggregates()) return formula;
    const std::string& name = formula.name();
    const std::vector<Expression>& arguments = formula.arguments();
    if (std::ranges::any_of(arguments, &Expression::aggregates)) {
      std::vector<Expression> operands;
      operands.reserve(arguments.size());
      for (const Expression& argument : arguments) operands.push_back(merged(argument));
      return Expression::call(name, std::move(operands));
    }
    if (name == "rows" || name == "count") return of_sites("sum", formula);
    // Where the others are missing, a few values would show. The site checks this count.
    if (name != "mean") of_sites("sum", Expression::call("count", {arguments[0]}));
    if (name == "sum") return of_sites("sum", formula);
    if (name == "min" || name == "max" || name == "any" || name == "all") return of_sites(name, formula);
    if (name != "mean") {
      throw Error(ErrorKind::Value, fmt::format("the sites of a federated frame cannot merge {}", name),
                  "they merge count, sum, mean, min, max, any and all; to_matrix() has var and std");
    }
    const Expression count = merged(Expression::call("count", arguments));
    const Expression sum =
        merged(Expression::call("sum", {arguments[0].cast(ColumnType::number(DType::F64))}));
    return Expression::call("where", {Expression::call(">", {count, Expression::literal(int64_t{0})}),
                                      Expression::call("/", {sum, count}), Expression::literal({})});
  }

  /// The keys, and the sites' aggregates.
  const std::vector<NamedExpression>& partial() const { return partial_; }

 private:
  Expression of_sites(const std::string& merge, const Expression& formula) {
    partial_.push_back({unused_name(taken_, fmt::format("part{}", partial_.size())), formula});
    return Expression::call(merge, {Expression::column(partial_.back().name)});
  }

  Schema taken_;
  std::vector<NamedExpression> partial_;
};

void check_same_names(const Part& part, const Schema& schema, const Part& other, const Schema& others) {
  for (const Field& field : schema) {
    if (std::ranges::count(others, field.name, &Field::name) == 0)
      fail(ErrorKind::Value, "{} has the column {:?}, and {} has not", name_of(part), field.name,
           name_of(other));
  }
}

}  // namespace

Table Table::of(std::span<const Part> parts, std::span<const Schema> schemas, int axis) {
  std::vector<Frame> empties;
  std::ranges::transform(schemas, std::back_inserter(empties), without_rows);
  Table table;
  if (axis == 1) {
    const std::vector<int64_t> rows = ask_each<CountJob>(parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (rows[i] != rows[0])
        fail(ErrorKind::Shape, "{} has {} rows, and {} has {}", name_of(parts[0]), rows[0], name_of(parts[i]),
             rows[i]);
      table.bands_.push_back({{parts[i]}, empties[i]});
    }
    table.empty();  // The names must be distinct.
    return table;
  }
  for (size_t i = 1; i < parts.size(); ++i) {
    check_same_names(parts[0], schemas[0], parts[i], schemas[i]);
    check_same_names(parts[i], schemas[i], parts[0], schemas[0]);
  }
  const Schema common = ops::concat_rows(empties).schema();
  Band& band = table.bands_.emplace_back(std::vector(parts.begin(), parts.end()), without_rows(common));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (schemas[i] == common) continue;
    std::vector<NamedExpression> columns;
    for (const auto& [name, type] : common) {
      const Expression own = Expression::column(name);
      columns.push_back(
          {name, schemas[i][find_column(schemas[i], name)].type == type ? own : own.cast(type)});
    }
    band.parts[i].steps.push_back(TableStep::of(TableStep::Kind::Select, columns));
  }
  return table;
}

Table::Band Table::Band::after(const TableStep& step) const {
  Band band{parts, without_rows(step.apply(empty).schema())};
  for (Part& part : band.parts) part.steps.push_back(step);
  return band;
}

Frame Table::empty() const {
  Schema schema;
  for (const Band& band : bands_) std::ranges::move(band.empty.schema(), std::back_inserter(schema));
  return without_rows(schema);
}

size_t Table::band_of(std::span<const NamedExpression> formulas) const {
  std::optional<size_t> found;
  for (const NamedExpression& formula : formulas) {
    for (const std::string& name : formula.value.columns()) {
      const auto has_it = [&](const Band& band) { return std::ranges::count(band.empty.names(), name) > 0; };
      const size_t holder = std::ranges::find_if(bands_, has_it) - bands_.begin();
      if (found && holder != *found) {
        throw Error(ErrorKind::Value,
                    fmt::format("this combines the columns of {} and {} row by row",
                                name_of(bands_[*found].parts[0]), name_of(bands_[holder].parts[0])),
                    "select the columns of one part first");
      }
      found = holder;
    }
  }
  return found.value_or(0);
}

Table Table::select(std::span<const NamedExpression> columns) const {
  if (columns.empty()) fail(ErrorKind::Value, "a federated frame needs at least one column");
  check_by_row(columns);
  ops::select(empty(), columns);
  std::vector<size_t> holders;
  for (const NamedExpression& column : columns) {
    const bool is_constant = column.value.columns().empty() && !holders.empty();
    holders.push_back(is_constant ? holders.back() : band_of({&column, 1}));
  }
  Table table;
  for (size_t first = 0, end = 0; first < columns.size(); first = end) {
    while (end < columns.size() && holders[end] == holders[first]) ++end;
    table.bands_.push_back(bands_[holders[first]].after(
        TableStep::of(TableStep::Kind::Select, columns.subspan(first, end - first))));
  }
  return table;
}

Table Table::filter(const Expression& condition) const {
  const std::array formulas = {NamedExpression{"", condition}};
  check_by_row(formulas);
  if (bands_.size() > 1) {
    throw Error(ErrorKind::Value, "a filter on ranges of columns would tell one site about another's rows",
                "select the columns of one part first");
  }
  Table table;
  table.bands_.push_back(bands_[0].after(TableStep::of(TableStep::Kind::Filter, formulas)));
  return table;
}

int64_t Table::rows() const {
  int64_t total = 0;
  for (const int64_t rows : ask_each<CountJob>(bands_[0].parts)) total += rows;
  return total;
}

Frame Table::aggregate(std::span<const NamedExpression> keys,
                       std::span<const NamedExpression> aggregates) const {
  ops::aggregate(empty(), keys, aggregates);
  Splitter splitter(keys);
  std::vector<NamedExpression> merges;
  for (const auto& [name, formula] : aggregates) merges.push_back({name, splitter.merged(formula)});
  splitter.merged(Expression::call("rows", {}));
  const Band partial = bands_[band_of(splitter.partial())].after(
      TableStep::of(TableStep::Kind::Aggregate, splitter.partial(), keys.size()));
  std::vector<NamedExpression> plain_keys;
  for (const NamedExpression& key : keys) plain_keys.push_back({key.name, Expression::column(key.name)});
  return ops::aggregate(collect_parts(partial.parts, partial.empty.names()), plain_keys, merges);
}

Array Table::to_matrix() const {
  ops::to_matrix(empty());
  if (bands_.size() == 1) return joined(bands_[0].parts, 0);
  std::vector<Part> parts;
  parts.reserve(bands_.size());
  for (const Band& band : bands_) parts.push_back(band.parts[0]);
  return joined(parts, 1);
}

Frame Table::collect() const {
  std::vector<Frame> frames;
  for (const Band& band : bands_) {
    if (!band.parts[0].rules.allows_rows) refuse("this needs the rows themselves");
    frames.push_back(collect_parts(band.parts, band.empty.names()));
  }
  return ops::concat_columns(frames);
}

}  // namespace tempe::federated
