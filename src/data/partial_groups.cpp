#include "data/partial_groups.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <utility>

#include "base/prefetch.h"
#include "base/settings.h"
#include "data/ordered_scan.h"

namespace tempe {
namespace {

using Kind = Partial::Kind;

constexpr int64_t kFewestSlots = 1 << 12;
constexpr int64_t kBatchSlots = 1 << 15;
constexpr int64_t kPrefetchRows = 64;

bool counts(const Partial& partial) { return partial.kind == Kind::Rows || partial.kind == Kind::Count; }

Schema grouped_schema(const Schema& schema, const Grouping& grouping) {
  Schema fields = {schema[grouping.key]};
  for (const Partial& partial : grouping.partials)
    fields.push_back(
        {partial.name, counts(partial) ? ColumnType::number(DType::I64) : schema[partial.column].type});
  return fields;
}

/// A table with more slots than there are rows costs more to clear than it saves.
int64_t most_slots(const TableSource& source, const Grouping& grouping) {
  const Settings limits = settings();
  const int64_t fitting = limits.memory / 6 / limits.num_threads / (8 * std::ssize(grouping.partials));
  return std::max(kFewestSlots, std::min(source.estimated_rows(), fitting));
}

std::pair<int64_t, int64_t> range_of(const Column& keys) {
  return visit(keys.type.element, [&]<class T>(T) {
    T least = std::numeric_limits<T>::max();
    T greatest = std::numeric_limits<T>::lowest();
    for (const T key : std::span(keys.values.as<const T>(), keys.rows)) {
      least = std::min(least, key);
      greatest = std::max(greatest, key);
    }
    return std::pair(static_cast<int64_t>(least), static_cast<int64_t>(greatest));
  });
}

/// From the first keys.
int64_t estimate_groups(const TableSource& source, const Grouping& grouping) {
  const int64_t rows = source.estimated_rows();
  const std::optional<Batch> batch = source.scan({&grouping.key, 1})->next();
  if (!batch || batch->rows == 0 || batch->columns[0].may_be_missing() ||
      batch->columns[0].type.has_offsets())
    return rows;
  const auto [least, greatest] = range_of(batch->columns[0]);
  const double range = static_cast<double>(greatest) - static_cast<double>(least) + 1;
  const Dense& keys = batch->columns[0].values;
  const auto key_at = [&](int64_t row) {
    return Scalar::load(keys.type, keys.data + (row * size_of(keys.type))).as<int64_t>();
  };
  const bool rises = key_at(0) == least && key_at(batch->rows - 1) == greatest;
  const double slots = rises ? range * static_cast<double>(rows) / static_cast<double>(batch->rows) : range;
  return slots > static_cast<double>(most_slots(source, grouping))
             ? rows
             : std::min(rows, static_cast<int64_t>(slots));
}

/// As in SQL, NaN is above all numbers.
template <class T>
bool is_below(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

/// The groups that one thread has seen, for a range of keys. A slot has one word for each partial value, side
/// by side so that a row costs one cache miss. A word is `kEmpty` until its first value.
class Slots {
 public:
  /// No sum can give it: as an integer it counts as an overflow, and as a float it is -0.0, which values lose
  /// by having 0.0 added.
  static constexpr int64_t kEmpty = std::numeric_limits<int64_t>::min();

  explicit Slots(int64_t width) : width_(width) {}

  int64_t first() const { return first_; }
  int64_t size() const { return size_; }
  int64_t width() const { return width_; }
  int64_t* words() const { return words_.as<int64_t>(); }

  /// Finds the first word of each key's slot, and pads the places for prefetching. False if one has no slot.
  bool locate(const Column& keys, std::vector<int64_t>& places) const {
    places.resize(keys.rows + kPrefetchRows);
    return visit(keys.type.element, [&, first = first_, size = size_, width = width_]<class T>(T) {
      int64_t* place = places.data();
      for (const T key : std::span(keys.values.as<const T>(), keys.rows)) {
        const uint64_t slot = static_cast<uint64_t>(static_cast<int64_t>(key)) - first;
        if (slot >= static_cast<uint64_t>(size)) return false;
        *place++ = static_cast<int64_t>(slot) * width;
      }
      return true;
    });
  }

  /// Makes room for those keys, unless that takes more than `most` slots.
  bool cover(int64_t least, int64_t greatest, int64_t most) {
    constexpr int64_t kFarthest = int64_t{1} << 61;
    if (least < -kFarthest || greatest > kFarthest) return false;
    if (size_ > 0) {
      if (least >= first_ && greatest < first_ + size_) return true;
      least = std::min(least, first_);
      greatest = std::max(greatest, first_ + size_ - 1);
    }
    const int64_t needed = greatest - least + 1;
    if (needed > most) return false;
    // Scattered keys soon show nearly their whole range, but rising or falling ones go on.
    const int64_t spare = std::min(most - needed, size_ == 0 ? needed / 32 : needed / 2);
    const int64_t below = size_ == 0 ? spare / 2 : (least < first_ ? spare : 0);
    Dense words = Dense::allocate(DType::I64, {(needed + spare) * width_});
    std::fill_n(words.as<int64_t>(), words.size(), kEmpty);
    if (size_ > 0)
      std::copy_n(this->words(), size_ * width_, words.as<int64_t>() + ((first_ - least + below) * width_));
    words_ = std::move(words);
    first_ = least - below;
    size_ = needed + spare;
    return true;
  }

 private:
  int64_t width_;
  int64_t first_ = 0;
  int64_t size_ = 0;
  Dense words_;
};

/// `fold(word, row)` for the slot of each row that has a value.
template <class Fold>
void fold_rows(int64_t* words, std::span<const int64_t> places, const Column* column, const Fold& fold) {
  const int64_t rows = std::ssize(places) - kPrefetchRows;
  const bool* const missing =
      column != nullptr && column->may_be_missing() ? column->missing.as<bool>() : nullptr;
  for (int64_t row = 0; row < rows; ++row) {
    prefetch(words + places[row + kPrefetchRows]);
    if (missing == nullptr || !missing[row]) fold(words[places[row]], row);
  }
}

template <class T>
void fold_values(int64_t* words, std::span<const int64_t> places, const Column& column, Kind kind) {
  const T* const values = column.values.as<T>();
  const auto keep_if = [&](auto is_better) {
    fold_rows(words, places, &column, [=](int64_t& word, int64_t row) {
      const T value = values[row] + T{};
      if (word == Slots::kEmpty || is_better(value, std::bit_cast<T>(word)))
        word = std::bit_cast<int64_t>(value);
    });
  };
  if (kind == Kind::Min) return keep_if([](T a, T b) { return is_below(a, b); });
  if (kind == Kind::Max) return keep_if([](T a, T b) { return is_below(b, a); });
  fold_rows(words, places, &column, [=](int64_t& word, int64_t row) {
    const bool is_first = std::is_integral_v<T> && word == Slots::kEmpty;
    word = std::bit_cast<int64_t>((is_first ? T{} : std::bit_cast<T>(word)) + (values[row] + T{}));
  });
}

class GroupingScan : public TableScan {
 public:
  GroupingScan(const TableSource& source, const Grouping& grouping, std::span<const int> columns)
      : partials_(grouping.partials), wanted_(columns.begin(), columns.end()) {
    const Schema schema = source.schema();
    if (!can_group_partly(schema, grouping)) throw SchemaWidened("");
    schema_ = grouped_schema(schema, grouping);
    std::vector<int> read = {grouping.key};
    for (Partial& partial : partials_) {
      if (partial.kind == Kind::Rows) continue;
      const auto place = std::ranges::find(read, partial.column) - read.begin();
      if (place == std::ssize(read)) read.push_back(partial.column);
      partial.column = static_cast<int>(place);
    }
    read_ = fields_at(schema, read);
    scan_ = source.scan(read);

    most_slots_ = most_slots(source, grouping);
  }

  std::optional<Batch> next() override {
    std::unique_lock lock(mutex_);
    if (ended_) {
      rested_.wait(lock, [&] { return working_ == 0; });
      return finish(lock);
    }
    if (idle_.empty()) idle_.push_back(&workers_.emplace_back(std::ssize(partials_)));
    Worker& worker = *idle_.back();
    idle_.pop_back();
    ++working_;
    lock.unlock();

    std::optional<Batch> batch;
    const auto rest = [&] {
      const std::scoped_lock resting(mutex_);
      --working_;
      idle_.push_back(&worker);
      ended_ = ended_ || !batch;
      rested_.notify_all();
    };
    bool added = true;
    try {
      batch = scan_->next();
      if (batch) check_types(*batch, read_);
      added = !batch || add(*batch, worker);
    } catch (...) {
      rest();
      throw;
    }
    rest();
    if (!batch) return next();
    // An empty batch lets the caller stop between two of the source's.
    return pick(groups_of_one(added ? batch->slice(0, 0) : *batch));
  }

 private:
  struct Worker {
    explicit Worker(int64_t width) : slots(width) {}

    Slots slots;
    std::vector<int64_t> places;
  };

  /// False if the batch does not suit the table.
  bool add(const Batch& batch, Worker& worker) {
    const Column& keys = batch.columns[0];
    if (batch.rows == 0) return true;
    if (keys.may_be_missing() || !leaves_trace(batch) || !sums_fit(batch)) return false;
    Slots& slots = worker.slots;
    std::vector<int64_t>& places = worker.places;
    if (!slots.locate(keys, places)) {
      const auto [least, greatest] = range_of(keys);
      if (!slots.cover(least, greatest, most_slots_)) return false;
      slots.locate(keys, places);
    }

    int64_t* words = slots.words();
    for (const Partial& partial : partials_) {
      const Column* const column = partial.kind == Kind::Rows ? nullptr : &batch.columns[partial.column];
      if (counts(partial))
        fold_rows(words, places, column, [](int64_t& word, int64_t) { word = (word & ~Slots::kEmpty) + 1; });
      else if (column->type.element == DType::F64)
        fold_values<double>(words, places, *column, partial.kind);
      else
        fold_values<int64_t>(words, places, *column, partial.kind);
      ++words;
    }
    return true;
  }

  /// Whether each row will fill some word of its slot, by which the group is found later.
  bool leaves_trace(const Batch& batch) const {
    return std::ranges::any_of(partials_, [&](const Partial& partial) {
      return partial.kind == Kind::Rows || !batch.columns[partial.column].may_be_missing();
    });
  }

  /// Whether the sizes of all integers so far add up to less than the largest, so that no word can overflow.
  bool sums_fit(const Batch& batch) {
    double total = 0;
    for (const Partial& partial : partials_) {
      if (counts(partial) || read_[partial.column].type.element != DType::I64) continue;
      uint64_t bits = 0;
      for (const int64_t value :
           std::span(batch.columns[partial.column].values.as<const int64_t>(), batch.rows))
        bits |= static_cast<uint64_t>(value ^ (value >> 63));
      total +=
          (static_cast<double>(bits) + 1) * static_cast<double>(partial.kind == Kind::Sum ? batch.rows : 1);
    }
    return magnitude_.fetch_add(total) + total < 0x1p62;
  }

  Batch groups_of_one(const Batch& batch) const {
    Batch groups{batch.rows, {batch.columns[0]}};
    for (const Partial& partial : partials_) {
      if (!counts(partial)) {
        groups.columns.push_back(batch.columns[partial.column]);
        continue;
      }
      const Column& ones =
          groups.columns.emplace_back(Column::allocate(ColumnType::number(DType::I64), batch.rows));
      for (int64_t row = 0; row < batch.rows; ++row)
        ones.values.as<int64_t>()[row] =
            partial.kind == Kind::Rows || !batch.columns[partial.column].is_missing(row);
    }
    return groups;
  }

  /// Gives the next stretch of the tables, once no thread adds to them.
  std::optional<Batch> finish(std::unique_lock<std::mutex>& lock) {
    if (!merged_) merge();
    while (!workers_.empty() && given_ >= workers_.back().slots.size()) {
      workers_.pop_back();
      given_ = 0;
    }
    if (workers_.empty()) return std::nullopt;
    const Slots slots = workers_.back().slots;
    const int64_t begin = std::exchange(given_, given_ + kBatchSlots);
    lock.unlock();
    return pick(groups_in(slots, begin, std::min(slots.size(), begin + kBatchSlots)));
  }

  /// Folds the other tables into the first, as far as it can cover them.
  void merge() {
    merged_ = true;
    Slots& into = workers_.front().slots;
    for (size_t i = 1; i < workers_.size(); ++i) {
      Slots& from = workers_[i].slots;
      if (from.size() == 0 || !into.cover(from.first(), from.first() + from.size() - 1, most_slots_))
        continue;
      const int64_t width = into.width();
      int64_t* const to = into.words() + ((from.first() - into.first()) * width);
      for (int64_t p = 0; p < width; ++p) {
        const Kind kind = counts(partials_[p]) ? Kind::Sum : partials_[p].kind;
        if (schema_[p + 1].type.element == DType::F64)
          merge_words<double>(from, p, to, kind);
        else
          merge_words<int64_t>(from, p, to, kind);
      }
      from = Slots(width);
    }
  }

  template <class T>
  static void merge_words(const Slots& from, int64_t partial, int64_t* to, Kind kind) {
    const int64_t* const words = from.words();
    for (int64_t i = partial; i < from.size() * from.width(); i += from.width()) {
      const auto a = std::bit_cast<T>(to[i]);
      const auto b = std::bit_cast<T>(words[i]);
      const T extreme = is_below(a, b) == (kind == Kind::Min) ? a : b;
      if (to[i] == Slots::kEmpty)
        to[i] = words[i];
      else if (words[i] != Slots::kEmpty)
        to[i] = std::bit_cast<int64_t>(kind == Kind::Sum ? a + b : extreme);
    }
  }

  Batch groups_in(const Slots& slots, int64_t begin, int64_t end) const {
    const int64_t width = slots.width();
    std::vector<int64_t> used(end - begin);
    size_t count = 0;
    for (int64_t slot = begin; slot < end; ++slot) {
      const std::span words(slots.words() + (slot * width), width);
      used[count] = slot;
      count += std::ranges::any_of(words, [](int64_t word) { return word != Slots::kEmpty; }) ? 1 : 0;
    }
    Batch groups{static_cast<int64_t>(count)};
    for (const Field& field : schema_) groups.columns.push_back(Column::allocate(field.type, groups.rows));
    visit(schema_[0].type.element, [&]<class T>(T) {
      for (size_t i = 0; i < count; ++i)
        groups.columns[0].values.as<T>()[i] = static_cast<T>(slots.first() + used[i]);
    });
    for (int64_t p = 0; p < width; ++p) {
      Column& column = groups.columns[p + 1];
      for (int64_t row = 0; row < groups.rows; ++row) {
        const int64_t word = slots.words()[(used[row] * width) + p];
        column.values.as<int64_t>()[row] = word == Slots::kEmpty ? 0 : word;
        if (word == Slots::kEmpty && !counts(partials_[p])) column.set_missing(row);
      }
    }
    return groups;
  }

  Batch pick(const Batch& groups) {
    Batch picked{groups.rows, {}, batches_++};
    for (const int column : wanted_) picked.columns.push_back(groups.columns[column]);
    return picked;
  }

  std::vector<Partial> partials_;  ///< Their columns are places in `read_`.
  std::vector<int> wanted_;
  Schema read_;
  Schema schema_;
  std::unique_ptr<TableScan> scan_;
  int64_t most_slots_ = 0;
  std::atomic<double> magnitude_ = 0;
  std::atomic<int64_t> batches_ = 0;

  std::mutex mutex_;
  std::condition_variable rested_;
  std::deque<Worker> workers_;
  std::vector<Worker*> idle_;
  int working_ = 0;
  bool ended_ = false;
  bool merged_ = false;
  int64_t given_ = 0;
};

class GroupingSource : public TableSource {
 public:
  GroupingSource(std::shared_ptr<const TableSource> source, Grouping grouping)
      : source_(std::move(source)),
        grouping_(std::move(grouping)),
        groups_(estimate_groups(*source_, grouping_)) {}

  Schema schema() const override { return grouped_schema(source_->schema(), grouping_); }

  int64_t estimated_rows() const override { return groups_; }

  std::unique_ptr<TableScan> scan(std::span<const int> columns) const override {
    return std::make_unique<GroupingScan>(*source_, grouping_, columns);
  }

 private:
  std::shared_ptr<const TableSource> source_;
  Grouping grouping_;
  int64_t groups_;
};

}  // namespace

std::string add_partial(Grouping& grouping, Partial::Kind kind, int column) {
  for (const Partial& partial : grouping.partials) {
    if (partial.kind == kind && partial.column == column) return partial.name;
  }
  return grouping.partials
      .emplace_back(kind, column, "__tempe_partial_" + std::to_string(grouping.partials.size()))
      .name;
}

bool can_group_partly(const Schema& schema, const Grouping& grouping) {
  const ColumnType key = schema[grouping.key].type;
  if (key.has_offsets() || !is_signed(key.element) || grouping.partials.empty()) return false;
  return std::ranges::all_of(grouping.partials, [&](const Partial& partial) {
    if (counts(partial)) return true;
    const ColumnType type = schema[partial.column].type;
    return type == ColumnType::number(DType::I64) || type == ColumnType::number(DType::F64);
  });
}

std::shared_ptr<const TableSource> partial_groups(std::shared_ptr<const TableSource> source,
                                                  Grouping grouping) {
  return std::make_shared<GroupingSource>(std::move(source), std::move(grouping));
}

}  // namespace tempe
