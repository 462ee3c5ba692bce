#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/mix.h"
#include "base/parallel.h"
#include "base/spans.h"
#include "data/ordered_scan.h"
#include "data/row_order.h"
#include "ops/encoding.h"
#include "ops/relational.h"

namespace tempe::ops {
namespace {

constexpr int64_t kPieceRows = 1 << 15;
constexpr int32_t kAbsent = -1;

/// A string with its first and last bytes at hand. They tell short ones apart without a call.
class Text {
 public:
  explicit Text(std::string_view text) : text_(text) {
    if (text.size() >= 8) {
      load_ends<uint64_t>();
    } else if (text.size() >= 4) {
      load_ends<uint32_t>();
    } else if (!text.empty()) {
      load_ends<uint8_t>();
      head_ |= uint64_t{load<uint8_t>(text.size() / 2)} << 8;
    }
  }

  bool operator==(const Text& other) const {
    return head_ == other.head_ && tail_ == other.tail_ && text_.size() == other.text_.size() &&
           (text_.size() <= 16 || text_ == other.text_);
  }

  friend uint64_t hash_of(const Text& x) {
    uint64_t hash = (x.head_ * kGoldenStep) + x.text_.size();
    for (size_t at = 8; at + 8 < x.text_.size(); at += 8) hash = mix(hash ^ x.load<uint64_t>(at));
    return mix(std::rotl(hash, 32) ^ x.tail_);
  }

 private:
  template <class Word>
  Word load(size_t at) const {
    Word word = 0;
    std::memcpy(&word, text_.data() + at, sizeof word);
    return word;
  }

  template <class Word>
  void load_ends() {
    head_ = load<Word>(0);
    tail_ = load<Word>(text_.size() - sizeof(Word));
  }

  std::string_view text_;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

template <class T>
uint64_t hash_of(T number) {
  uint64_t bits = 0;
  if (number != 0) std::memcpy(&bits, &number, sizeof number);  // The two zeros are equal.
  return mix(bits);
}

/// Numbers the distinct values in the order in which they first come, and returns the row of each.
template <class ValueAt>
[[gnu::flatten]] std::vector<int64_t> number_values(const Column& column, int32_t* codes,
                                                    const ValueAt& value_at) {
  using Value = decltype(value_at(0));
  std::vector<int64_t> firsts;
  std::vector<Value> values;
  // Few values are the usual case, and find their slots at the first try only in a table that is nearly
  // empty.
  std::vector<int32_t> slots(1024, kAbsent);
  size_t last_slot = slots.size() - 1;
  const auto slot_of = [&](const Value& value) -> int32_t& {
    size_t at = hash_of(value) & last_slot;
    while (slots[at] != kAbsent && values[slots[at]] != value) at = (at + 1) & last_slot;
    return slots[at];
  };
  const bool* const gaps = column.may_be_missing() ? column.missing.as<bool>() : nullptr;
  for (int64_t row = 0, rows = column.rows; row < rows; ++row) {
    const Value value = value_at(row);
    bool missing = gaps != nullptr && gaps[row];
    if constexpr (std::is_floating_point_v<Value>) missing = missing || std::isnan(value);
    if (missing) {
      codes[row] = kAbsent;
      continue;
    }
    int32_t& slot = slot_of(value);
    if (slot != kAbsent) {
      codes[row] = slot;
      continue;
    }
    codes[row] = slot = static_cast<int32_t>(values.size());
    values.push_back(value_at(row));
    firsts.push_back(row);
    if (2 * values.size() <= slots.size()) continue;
    check_interrupt();
    slots.assign(4 * slots.size(), kAbsent);
    last_slot = slots.size() - 1;
    for (size_t code = 0; code < values.size(); ++code) slot_of(values[code]) = static_cast<int32_t>(code);
  }
  return firsts;
}

/// The values that are neither missing nor NaN, once each, and in `codes` the position of each row's.
Column distinct_values(const Column& column, int32_t* codes) {
  if (column.type.kind == ColumnKind::String)
    return take(column, number_values(column, codes, [&](int64_t row) { return Text(column.string(row)); }));
  return visit(column.type.element, [&]<class T>(T) {
    return take(column,
                number_values(column, codes, [&](int64_t row) { return column.values.as<T>()[row]; }));
  });
}

Column with_missing_row(const Column& column) {
  Column missing = Column::allocate(column.type, 1);
  if (column.type.has_offsets()) {
    missing.offsets.as<int64_t>()[1] = 0;
  } else {
    std::memset(missing.values.data, 0, size_of(column.type.element));
  }
  missing.set_missing(0);
  return concatenate(column.type, std::array{column, missing});
}

/// Some rows, whose codes refer to their own distinct values until those of all pieces are merged.
struct Piece {
  int64_t first_row = 0;
  int64_t rows = 0;
  bool has_missing = false;
};

}  // namespace

Recoded recode(const Frame& frame, int column) {
  const Span span(Activity::Call, "recode");
  frame.compute(std::array{column});
  const std::shared_ptr<const TableSource> source =
      select(frame, std::array{frame.names().at(column)}).computed();
  const Field field = source->schema().front();
  if (field.type.kind == ColumnKind::List)
    fail(ErrorKind::Type, "column {:?} holds lists, not categories", field.name);

  Dense codes = Dense::allocate(DType::I32, {frame.rows()});
  std::vector<Piece> pieces;
  std::vector<Column> found;
  OrderedScan scan(*source, std::array{0});
  for (int64_t done = 0;;) {
    const std::vector<Batch> batches = scan.next();
    if (batches.empty()) break;
    const size_t earlier = pieces.size();
    for (const Batch& batch : batches) {
      for (int64_t first = 0; first < batch.rows; first += kPieceRows) {
        found.push_back(batch.columns[0].slice(first, std::min(kPieceRows, batch.rows - first)));
        pieces.push_back({done + first, found.back().rows});
      }
      done += batch.rows;
    }
    expect(done <= codes.size(), "as many rows as were counted");
    parallel_for(static_cast<int64_t>(pieces.size() - earlier), [&](int64_t task) {
      Piece& piece = pieces[earlier + task];
      int32_t* const own = codes.as<int32_t>() + piece.first_row;
      found[earlier + task] = distinct_values(found[earlier + task], own);
      piece.has_missing = std::count(own, own + piece.rows, kAbsent) > 0;
    });
  }

  const Column all = concatenate(field.type, found);
  if (all.rows >= std::numeric_limits<int32_t>::max())
    fail(ErrorKind::Limit, "column {:?} has too many distinct values to number them", field.name);
  const Dense merged = Dense::allocate(DType::I32, {all.rows});
  const Column distinct = distinct_values(all, merged.as<int32_t>());
  const Dense order = row_order(std::array{SortColumn{distinct}});
  std::vector<int32_t> ranks(distinct.rows);
  for (int32_t rank = 0; rank < distinct.rows; ++rank) ranks[order.as<int64_t>()[rank]] = rank;

  std::vector<int64_t> starts = {0};
  for (const Column& values : found) starts.push_back(starts.back() + values.rows);
  parallel_for(std::ssize(pieces), [&](int64_t index) {
    std::vector<int32_t> renumbered = {static_cast<int32_t>(distinct.rows)};
    for (int64_t i = starts[index]; i < starts[index + 1]; ++i)
      renumbered.push_back(ranks[merged.as<int32_t>()[i]]);
    for (int32_t& code : std::span(codes.as<int32_t>() + pieces[index].first_row, pieces[index].rows))
      code = renumbered[code - kAbsent];
  });
  const Column categories = take(distinct, {order.as<int64_t>(), static_cast<size_t>(distinct.rows)});
  const bool has_missing = std::ranges::any_of(pieces, &Piece::has_missing);
  return {Array(std::move(codes)), has_missing ? with_missing_row(categories) : categories};
}

}  // namespace tempe::ops
