#include <algorithm>
#include <array>
#include <utility>

#include "array/primitives.h"
#include "data/row_order.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/in_memory/key_codes.h"
#include "ops/in_memory/steps.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"

namespace tempe::ops::in_memory {
namespace {

/// A column of the left frame that must equal one of the right.
struct Pair {
  int left;
  int right;
};

/// False unless the condition is nothing but such pairs, each of one type.
bool find_pairs(const Expression& test, const Schema& both, int left_count, std::vector<Pair>& pairs) {
  if (test.kind() != Expression::Kind::Call) return test.value() == Cell(true);
  const std::vector<Expression>& parts = test.arguments();
  if (test.name() == "and")
    return std::ranges::all_of(
        parts, [&](const Expression& part) { return find_pairs(part, both, left_count, pairs); });
  if (test.name() != "==" || parts[0].kind() != Expression::Kind::Column ||
      parts[1].kind() != Expression::Kind::Column)
    return false;
  const auto [a, b] = std::minmax({find_column(both, parts[0].name()), find_column(both, parts[1].name())});
  pairs.push_back({a, b - left_count});
  return a < left_count && b >= left_count && both[a].type == both[b].type;
}

Array stored(const Array& x) { return Array(x.row_major()); }

/// The rows of each side that the result's are made of.
struct Matches {
  Picks left;
  Picks right;
  std::optional<Column> alone;  ///< For a left join, whether a row has no match. It then names any right one.
};

class Matcher {
 public:
  Matcher(Rows& left, Rows& right, std::span<const Pair> pairs)
      : Matcher(left.count(), right.count(), stacked_keys(left, right, pairs)) {}

  Matches match(JoinKind kind) const {
    if (kind == JoinKind::Semi || kind == JoinKind::Anti)
      return {picks_where(at(stored(equal(counts_ > 0, kind == JoinKind::Semi)), left_))};
    const bool keeps_all = kind == JoinKind::Left;
    const bool is_single = max(slice_along(counts_, 0, {0, counts_.size() - 1})).item().as<int64_t>() <= 1;
    return is_single ? single(keeps_all) : several(keeps_all);
  }

 private:
  static std::vector<Column> stacked_keys(Rows& left, Rows& right, std::span<const Pair> pairs) {
    if (left.count() == 0 || right.count() == 0) throw LeftToEngine();
    std::vector<Column> keys;
    for (const auto& [l, r] : pairs)
      keys.push_back(concatenate(left.column(l).type, std::array{left.column(l), right.column(r)}));
    return keys;
  }

  Matcher(int64_t left, int64_t right, const std::vector<Column>& keys)
      : Matcher(left, right, keys, key_codes(keys, left + right)) {}

  Matcher(int64_t left, int64_t right, const std::vector<Column>& keys, const Codes& codes)
      : left_(slice_along(codes.codes, 0, {0, left})),
        right_(slice_along(codes.codes, 0, {left, right})),
        counts_(right_) {
    // A missing key matches nothing, so on the right it gets a code of its own.
    for (const Column& key : keys) {
      if (key.may_be_missing()) right_ = where(Array(key.slice(left, right).missing), codes.count, right_);
    }
    counts_ = stored(prim::fold_into(Reduction::Sum, ones({right}, DType::I64), right_, codes.count + 1));
  }

  Matches single(bool keeps_all) const {
    const Array partner = stored(at(stored(Codes{right_, counts_.size()}.first_rows()), left_));
    const Array is_found = partner < right_.size();
    if (keeps_all)
      return {nullptr, picks_of(where(is_found, partner, 0)), Column::of_numbers((!is_found).row_major())};
    const Picks kept = picks_where(is_found);
    return {kept, picks_of(kept ? at(partner, Array(*kept)) : partner)};
  }

  Matches several(bool keeps_all) const {
    const Array found = at(counts_, left_);
    const Array each = stored(keeps_all ? maximum(found, 1) : found);
    // The engine does not store a larger result if a later step filters or groups it.
    const double most = (8.0 * static_cast<double>(left_.size() + right_.size())) + 0x1p16;
    if (sum(astype(each, DType::F64)).item().as<double>() > most) throw LeftToEngine();
    const Array ends = stored(cumulative_sum(each, 0));
    const int64_t total = ends.elements().as<int64_t>()[ends.size() - 1];
    const Array ending = prim::fold_into(Reduction::Sum, ones(ends.shape(), DType::I64), ends, total + 1);
    const Array rows = stored(cumulative_sum(slice_along(ending, 0, {0, total}), 0));

    const Array order(row_order(std::array{SortColumn{Column::of_numbers(right_.row_major())}}));
    const Array shift = stored(at(cumulative_sum(counts_, 0) - counts_, left_) - (ends - each));
    const Array right = at(order, minimum(at(shift, rows) + arange(total), order.size() - 1));
    if (!keeps_all) return {picks_of(rows), picks_of(right)};
    return {picks_of(rows), picks_of(right), Column::of_numbers(at(equal(found, 0), rows).row_major())};
  }

  Array left_;  ///< The code of each row.
  Array right_;
  Array counts_;  ///< Of the right rows with each code.
};

class Joined : public Rows {
 public:
  Joined(Input left, Input right, int left_count, std::vector<Pair> pairs, JoinKind kind)
      : left_(std::move(left)),
        right_(std::move(right)),
        left_count_(left_count),
        pairs_(std::move(pairs)),
        kind_(kind) {}

  int64_t count() override {
    match();
    return left_->count();
  }

  Origin origin(int position) override {
    if (position >= left_count_) return Rows::origin(position);
    match();
    const Origin found = left_->origin(position);
    return found.is_source ? found : Rows::origin(position);
  }

 private:
  void match() {
    if (std::exchange(is_matched_, true)) return;
    const Matches matches = Matcher(*left_, *right_, pairs_).match(kind_);
    left_ = chosen(left_, [picks = matches.left](Rows&) { return picks; });
    right_ = chosen(right_, [picks = matches.right](Rows&) { return picks; });
    alone_ = matches.alone;
  }

  Column make(int position, const Picks& picks) override {
    match();
    if (position < left_count_) return left_->column(position, picks);
    Column column = right_->column(position - left_count_, picks);
    if (!alone_) return column;
    const Dense alone = take(*alone_, picks).values;
    column.missing = column.may_be_missing() ? (Array(alone) | Array(column.missing)).row_major() : alone;
    return column;
  }

  Input left_;  ///< Once they are matched, both have the result's rows.
  Input right_;
  int left_count_;
  std::vector<Pair> pairs_;
  JoinKind kind_;
  bool is_matched_ = false;
  std::optional<Column> alone_;
};

}  // namespace

Input joined(const Frame& left, const Frame& right, const Expression& condition, JoinKind kind,
             MemoryQuery& query) {
  const auto left_count = static_cast<int>(left.names().size());
  Schema both = left.schema();
  std::ranges::move(right.schema(), std::back_inserter(both));
  std::vector<Pair> pairs;
  if (kind == JoinKind::Full || !find_pairs(condition, both, left_count, pairs)) return nullptr;
  Input first = query.rows_of(left);
  Input second = first ? query.rows_of(right) : nullptr;
  if (!second) return nullptr;
  query.narrow();
  return std::make_shared<Joined>(std::move(first), std::move(second), left_count, std::move(pairs), kind);
}

}  // namespace tempe::ops::in_memory
