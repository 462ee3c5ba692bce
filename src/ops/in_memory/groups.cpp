#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "array/frame/step.h"
#include "array/primitives.h"
#include "base/text.h"
#include "data/row_order.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/in_memory/key_codes.h"
#include "ops/in_memory/steps.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"
#include "ops/searching.h"

namespace tempe::ops::in_memory {
namespace {

constexpr ColumnType kWhole = ColumnType::number(DType::I64);
constexpr ColumnType kDouble = ColumnType::number(DType::F64);

struct Aggregate {
  std::string function;
  std::optional<Formula> argument;
  double quantile = 0.5;

  /// Nothing if it is left to the engine.
  std::optional<ColumnType> type() const {
    if (!argument || is_one_of(function, "count count_distinct")) return kWhole;
    const ColumnType given = argument->type();
    if (is_one_of(function, "min max")) return given.has_offsets() ? std::nullopt : std::optional(given);
    if (given.kind != ColumnKind::Number || given.element == DType::U64) return std::nullopt;
    if (is_one_of(function, "any all"))
      return given.element == DType::Bool ? std::optional(given) : std::nullopt;
    if (function == "sum") return is_float(given.element) ? kDouble : kWhole;
    if (is_one_of(function, "mean std var")) return kDouble;
    const bool interpolates = given.element == DType::F64 || is_signed(given.element);
    return is_one_of(function, "median quantile") && interpolates && quantile >= 0 && quantile <= 1
               ? std::optional(kDouble)
               : std::nullopt;
  }
};

/// Aggregates as lazy arrays with a value for each code, so that they share their passes.
class Folder {
 public:
  explicit Folder(Codes groups) : groups_(std::move(groups)), rows_(groups_.codes.size()) {}

  Cells fold(const Aggregate& aggregate, Rows& input) {
    const std::string& function = aggregate.function;
    if (!aggregate.argument) return {kWhole, sizes()};
    if (function == "count_distinct") return {kWhole, count_distinct(aggregate.argument->column(input))};
    const Cells x = aggregate.argument->cells(input);
    const ColumnType type = aggregate.type().value();
    if (function == "any") return {type, fold(Reduction::Max, x, x.values)};
    if (function == "all") return {type, fold(Reduction::Min, x, x.values)};
    if (function == "sum") return {type, total(x)};
    const Array count = x.missing ? by_group(Reduction::Sum, astype(!*x.missing, DType::I64)) : sizes();
    if (function == "count") return {type, count};
    if (is_one_of(function, "std var")) return {type, spread(x, count, function == "std"), count < 2};
    const std::optional<Array> is_empty = x.missing ? std::optional(equal(count, 0)) : std::nullopt;
    if (function == "mean") return {type, total(x) / count, is_empty};
    if (function == "max") return {type, fold(Reduction::Max, x, x.values), is_empty};
    if (function != "min") return {type, quantile(x, count, aggregate.quantile), is_empty};
    if (is_float(type.element)) refuse(x, isnan(x.values));  // It counts as the greatest.
    return {type, fold(Reduction::Min, x, x.values), is_empty};
  }

  /// Computes them together, and with what could show that the engine must do it.
  void finish(std::vector<Array> results) const {
    results.insert(results.end(), refusals_.begin(), refusals_.end());
    compute(results);
    if (std::ranges::any_of(refusals_, [](const Array& found) { return found.item().as<bool>(); }))
      throw LeftToEngine();
  }

 private:
  Array by_group(Reduction kind, const Array& x) const {
    if (groups_.count == 1) return reshape(prim::reduce(kind, x, {0}), {1});
    return prim::fold_into(kind, x, groups_.codes, groups_.count);
  }

  /// Of a term for each cell that is not missing.
  Array fold(Reduction kind, const Cells& x, const Array& terms) const {
    return by_group(
        kind, x.missing ? where(*x.missing, Array(identity(combiner(kind), terms.type())), terms) : terms);
  }

  void refuse(const Cells& x, const Array& test) {
    refusals_.push_back(any(x.missing ? test & !*x.missing : test));
  }

  const Array& sizes() {
    if (!sizes_) sizes_ = by_group(Reduction::Sum, ones({rows_}, DType::I64));
    return *sizes_;
  }

  Array total(const Cells& x) {
    if (is_float(x.type.element)) return fold(Reduction::Sum, x, astype(x.values, DType::F64)) + 0.0;
    const Array terms = astype(x.values, DType::I64);
    const int64_t most = std::numeric_limits<int64_t>::max() / rows_;
    refuse(x, (terms > most) | (terms < -most));
    return fold(Reduction::Sum, x, terms);
  }

  Array spread(const Cells& x, const Array& count, bool takes_root) {
    const Array values = astype(x.values, DType::F64);
    refuse(x, !(abs(values) < 1e140));
    // From a value of the group itself, so that equal ones give exactly 0.
    const Array shifted = values - at(fold(Reduction::Min, x, values), groups_.codes);
    const Array mean = fold(Reduction::Sum, x, shifted) / count;
    const Array variance = fold(Reduction::Sum, x, square(shifted - at(mean, groups_.codes))) / (count - 1);
    return takes_root ? sqrt(variance) : variance;
  }

  Array count_distinct(const Column& column) const {
    const Array firsts = combined(groups_, key_codes({&column, 1}, rows_)).first_rows();
    const Array rows = prim::gather(firsts, nonzero(firsts < rows_));
    const Array counts =
        column.may_be_missing() ? !at(Array(column.missing), rows) : full(rows.shape(), true);
    return prim::fold_into(Reduction::Sum, astype(counts, DType::I64), at(groups_.codes, rows),
                           groups_.count);
  }

  Array quantile(const Cells& x, const Array& count, double share) {
    const Column values = column_of(x, rows_);
    const Array order(
        row_order(std::array{SortColumn{Column::of_numbers(groups_.codes.row_major())}, SortColumn{values}}));
    const Array first = cumulative_sum(sizes(), 0) - sizes();
    const Array place = astype(maximum(count - 1, 0), DType::F64) * share;
    const auto value = [&](const Array& whole) {
      const Array sorted = minimum(first + astype(whole, DType::I64), rows_ - 1);
      return astype(at(Array(values.values), at(order, sorted)), DType::F64);
    };
    const Array part = place - floor(place);
    const Array low = value(floor(place));
    return where(equal(part, 0), low, (low * (1 - part)) + (value(ceil(place)) * part));
  }

  Codes groups_;
  int64_t rows_;
  std::optional<Array> sizes_;
  std::vector<Array> refusals_;
};

/// The keys, and then the aggregates.
Batch group(Rows& input, std::span<const Formula> keys, std::span<const Aggregate> aggregates) {
  std::vector<Column> columns;
  for (const Formula& key : keys) columns.push_back(key.column(input));
  const Codes groups = key_codes(columns, input.count()).compact();
  const Array firsts = keys.empty() ? arange(1) : groups.first_rows();
  Folder folder(groups);
  std::vector<Cells> folded;
  std::vector<Array> results = {firsts};
  for (const Aggregate& aggregate : aggregates) {
    const Cells& cells = folded.emplace_back(folder.fold(aggregate, input));
    results.push_back(cells.values);
    if (cells.missing) results.push_back(*cells.missing);
  }
  folder.finish(std::move(results));

  const Picks used = picks_where(firsts < input.count());
  const Picks rows = picks_of(used ? at(firsts, Array(*used)) : firsts);
  for (Column& key : columns) {
    key = take(key, rows);
    // Both zeros are one key.
    if (key.type.kind == ColumnKind::Number && is_float(key.type.element))
      key.values = (Array(key.values) + 0.0).row_major();
  }
  for (const Cells& cells : folded) columns.push_back(take(column_of(cells, groups.count), used));
  return {rows->size(), std::move(columns)};
}

}  // namespace

Input grouped(const Frame& frame, std::span<const Expression> values, size_t keys, const Schema& schema,
              MemoryQuery& query) {
  std::vector<NamedExpression> calls;
  std::vector<Expression> outer;
  for (const Expression& value : values.subspan(keys))
    outer.push_back(without_aggregates(value, schema, calls));
  const Input input = query.rows_of(frame);
  if (!input) return nullptr;

  const Schema read = frame.schema();
  std::vector<Formula> by;
  by.reserve(keys);
  for (size_t i = 0; i < keys; ++i) by.emplace_back(values[i], read, schema[i].type, query);
  Schema inner(schema.begin(), schema.begin() + std::ssize(by));
  std::vector<Aggregate> aggregates;
  for (const auto& [name, call] : calls) {
    Aggregate& aggregate = aggregates.emplace_back(call.name());
    const std::vector<Expression>& arguments = call.arguments();
    if (!arguments.empty()) aggregate.argument.emplace(arguments[0], read, std::nullopt, query);
    if (arguments.size() > 1) {
      const auto* const share = std::get_if<double>(&arguments[1].value());
      aggregate.quantile = share != nullptr ? *share : -1;
    }
    const std::optional<ColumnType> type = aggregate.type();
    if (!type) return nullptr;
    inner.push_back({name, *type});
  }

  // Within the engine a sum of integers has 128 bits, so a formula of it cannot be passed there.
  MemoryQuery own;
  std::vector<Formula> results;
  for (size_t i = keys; i < values.size(); ++i) {
    const Formula& result = results.emplace_back(outer[i - keys], inner, schema[i].type, own);
    if (result.needs_engine() || result.type() != schema[i].type) return nullptr;
  }
  return rows_from([=] {
    Batch batch = group(*input, by, aggregates);
    const Input groups = rows_from([batch] { return batch; });
    batch.columns.resize(keys);
    for (const Formula& result : results) {
      const std::optional<Cells> cells = result.as_arrays(*groups);
      if (!cells) throw LeftToEngine();
      batch.columns.push_back(column_of(*cells, batch.rows));
    }
    return batch;
  });
}

}  // namespace tempe::ops::in_memory
