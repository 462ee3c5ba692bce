#include "ops/in_memory/steps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "array/primitives.h"
#include "data/row_order.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/in_memory/key_codes.h"
#include "ops/manipulation.h"
#include "ops/searching.h"

namespace tempe::ops::in_memory {
namespace {

/// Picks among picks. All columns get the same result, by which their values are remembered.
class Composer {
 public:
  Picks operator()(const Picks& positions, const Picks& picks) {
    if (!positions || !picks) return positions ? positions : picks;
    Picks& known = known_[{positions, picks}];
    if (!known) known = std::make_shared<const Dense>(take(Column::of_numbers(*positions), picks).values);
    return known;
  }

 private:
  std::map<std::pair<Picks, Picks>, Picks> known_;
};

class Selected : public Rows {
 public:
  Selected(Input input, std::vector<Formula> columns)
      : input_(std::move(input)), columns_(std::move(columns)), picked_(columns_.size()) {}

  int64_t count() override { return input_->count(); }

  Origin origin(int position) override {
    const auto same = copied(position);
    return same ? input_->origin(same->position) : Rows::origin(position);
  }

 private:
  std::optional<Origin> copied(int position) override {
    const std::optional<int> from = columns_[position].copied();
    return from ? std::optional(Origin{input_.get(), *from, nullptr}) : std::nullopt;
  }

  /// A formula runs on all rows once that is less work, so no more than twice as many are ever computed.
  Column make(int position, const Picks& picks) override {
    if (picks) {
      picked_[position] += picks->size();
      if (picked_[position] > count()) return take(column(position), picks);
    }
    return columns_[position].column(*input_, picks);
  }

  Input input_;
  std::vector<Formula> columns_;
  std::vector<int64_t> picked_;  ///< For how many picked rows each was asked.
};

/// Its positions are composed from the first step up, so that a chain of subsets takes linear time.
class Subset : public Rows {
 public:
  Subset(Input input, std::function<Picks(Rows&)> choose)
      : input_(std::move(input)), choose_(std::move(choose)) {}

  int64_t count() override { return positions() ? positions()->size() : input_->count(); }

  Origin origin(int position) override {
    Origin found = input_->origin(position);
    found.picks = compose_(found.picks, positions());
    return found;
  }

 private:
  Column make(int position, const Picks& picks) override {
    const Origin found = origin(position);
    return found.rows->column(found.position, compose_(found.picks, picks));
  }

  const Picks& positions() {
    if (!positions_) positions_ = choose_(*input_);
    return *positions_;
  }

  Input input_;
  std::function<Picks(Rows&)> choose_;
  std::optional<Picks> positions_;
  Composer compose_;
};

class Sorted : public Rows {
 public:
  Sorted(Input input, std::vector<Formula> keys, std::vector<bool> descending)
      : input_(std::move(input)), keys_(std::move(keys)), descending_(std::move(descending)) {}

  int64_t count() override { return input_->count(); }

  Origin origin(int position) override {
    // It must not force the whole order, if the first rows may be enough.
    if (!order_ || order_->size() < count()) return Rows::origin(position);
    Origin found = input_->origin(position);
    if (!found.is_source) return Rows::origin(position);
    found.picks = compose_(found.picks, order_);
    return found;
  }

 private:
  Column make(int position, const Picks& picks) override {
    const Picks located = locate(picks);
    const Origin found = picks ? Rows::origin(position) : origin(position);
    return found.is_source ? found.rows->column(found.position, found.picks)
                           : input_->column(position, located);
  }

  Picks locate(const Picks& picks) {
    int64_t needed = count();
    if (picks) {
      needed = 0;
      for (const int64_t row : std::span(picks->as<const int64_t>(), picks->size()))
        needed = std::max(needed, row + 1);
    }
    if (needed == 0) return picks;
    if (!order_ || order_->size() < needed) {
      const Picks candidates = leaders(needed);
      std::vector<SortColumn> by;
      by.reserve(keys_.size());
      for (size_t i = 0; i < keys_.size(); ++i)
        by.push_back({keys_[i].column(*input_, candidates), descending_[i]});
      order_ = compose_(candidates, std::make_shared<const Dense>(row_order(by)));
    }
    return compose_(order_, picks);
  }

  /// Rows among which the first `needed` are. Those of any sample bound their first key.
  Picks leaders(int64_t needed) {
    const int64_t rows = count();
    constexpr int64_t kFewRows = 1 << 12;
    if (rows < kFewRows || needed > rows / 64) return nullptr;
    if (keys_[0].type().has_offsets()) throw LeftToEngine();
    const Column key = keys_[0].column(*input_);
    const auto size =
        static_cast<int64_t>(std::sqrt(static_cast<double>(rows) * static_cast<double>(needed)));
    const Column sample = take(key, picks_of(arange(size) * (rows / size)));
    const Dense order = row_order(std::array{SortColumn{sample, descending_[0]}});
    const Column last = sample.slice(order.as<int64_t>()[needed - 1], 1);
    if (last.is_missing(0)) return nullptr;
    const Array bound = reshape(Array(last.values), {});
    const Cells all = cells_of(key);
    const Array is_later = descending_[0] ? is_below(all.values, bound) : is_below(bound, all.values);
    return picks_where(!(all.missing ? is_later | *all.missing : is_later));
  }

  Input input_;
  std::vector<Formula> keys_;
  std::vector<bool> descending_;
  Picks order_;  ///< Of the first rows, or all.
  Composer compose_;
};

}  // namespace

Input chosen(Input input, std::function<Picks(Rows&)> choose) {
  return std::make_shared<Subset>(std::move(input), std::move(choose));
}

Input selected(Input input, std::vector<Formula> columns, MemoryQuery& query) {
  query.is_computing |= std::ranges::any_of(columns, [](const Formula& column) { return !column.copied(); });
  return std::make_shared<Selected>(std::move(input), std::move(columns));
}

Input filtered(Input input, std::vector<Expression> parts, const Schema& schema, MemoryQuery& query) {
  constexpr ColumnType kBool = ColumnType::number(DType::Bool);
  // The engine gets only the rows that have met the rest of the condition.
  std::array<std::vector<Expression>, 2> turns;
  while (!parts.empty()) {
    const Expression part = parts.back();
    parts.pop_back();
    MemoryQuery trial;
    if (part.kind() == Expression::Kind::Call && part.name() == "and")
      parts.insert(parts.end(), part.arguments().rbegin(), part.arguments().rend());
    else
      turns[Formula(part, schema, kBool, trial).needs_engine() ? 1 : 0].push_back(part);
  }
  for (const std::vector<Expression>& parts : turns) {
    if (parts.empty()) continue;
    const Formula all(parts.size() == 1 ? parts[0] : Expression::call("and", parts), schema, kBool, query);
    query.kept += 3;
    query.narrow();
    input = chosen(std::move(input), [all](Rows& rows) { return picks_where(is_true(all.cells(rows))); });
  }
  return input;
}

Input limited(Input input, int64_t count, int64_t first) {
  return chosen(std::move(input), [=](Rows& rows) {
    return picks_of(arange(std::clamp<int64_t>(rows.count() - first, 0, count)) + first);
  });
}

Input distinct(Input input, std::vector<int> keys, MemoryQuery& query) {
  query.narrow();
  return chosen(std::move(input), [keys = std::move(keys)](Rows& rows) {
    std::vector<Column> columns;
    for (const int key : keys) columns.push_back(rows.column(key));
    const Codes codes = key_codes(columns, rows.count());
    const Array firsts = codes.first_rows();
    return picks_of(sort(prim::gather(firsts, nonzero(firsts < rows.count()))));
  });
}

Input sorted(Input input, std::vector<Formula> keys, std::vector<bool> descending, MemoryQuery& query) {
  query.narrow();
  if (std::ranges::any_of(keys, [](const Formula& key) { return key.type().kind == ColumnKind::List; }))
    return nullptr;
  return std::make_shared<Sorted>(std::move(input), std::move(keys), std::move(descending));
}

}  // namespace tempe::ops::in_memory
