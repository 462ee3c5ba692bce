#include "store/row_set.h"

#include <algorithm>
#include <bit>

#include "base/prefetch.h"
#include "catalog/keys.h"

namespace tempe::stores {
namespace {

/// At most; and at least half of that.
constexpr int64_t kRowsPerBucket = 8;
/// Lookups go in groups of this many, so that their cache misses overlap.
constexpr int64_t kLookups = 64;

template <class Key>
void sort_keys(Key* keys, int64_t count) {
  constexpr int64_t kFew = 256;  // Not worth loading a library for.
  if (count <= kFew) return std::sort(keys, keys + count);
  if (std::is_sorted(keys, keys + count)) return;
  static const catalog::Highway<Key> highway;
  highway.sort(keys, count, {});
}

/// The last of `count` keys that is not above `key`, without a branch that depends on them.
template <class Key>
const Key* search(const Key* keys, int64_t count, Key key) {
  while (count > 1) {
    const int64_t half = count / 2;
    keys += keys[half] <= key ? half : 0;
    count -= half;
  }
  return keys;
}

}  // namespace

RowSet::RowSet(int64_t store_rows, int64_t capacity)
    : capacity_(capacity),
      rows_(Dense::allocate(store_rows > UINT32_MAX ? DType::U64 : DType::U32, {capacity})),
      starts_(Dense::allocate(DType::I32, {(2 * capacity / kRowsPerBucket) + 3})) {}

RowSet RowSet::range(int64_t first, int64_t count) {
  RowSet set;
  set.is_range_ = true;
  set.first_ = first;
  set.capacity_ = set.size_ = count;
  return set;
}

void RowSet::clear() { size_ = sorted_ = 0; }

void RowSet::add(const Dense& rows, int64_t first, int64_t count) {
  with_rows([&](auto* keys) {
    with_indices(rows, [&](auto* from) { std::copy_n(from + first, count, keys + size_); });
  });
  size_ += count;
}

void RowSet::add(int64_t row) {
  with_rows([&](auto* keys) { keys[size_++] = row; });
}

bool RowSet::make_room() {
  if (sorted_ < size_) {
    with_rows([&](auto* keys) {
      sort_keys(keys, size_);
      sorted_ = size_ = std::unique(keys, keys + size_) - keys;
    });
  }
  return room() > capacity_ / 6;
}

void RowSet::seal() {
  make_room();
  if (size_ == 0) return;
  first_ = row(0);
  const auto span = static_cast<uint64_t>(row(size_ - 1) - first_);
  shift_ = std::bit_width(span / ((2 * size_ / kRowsPerBucket) + 1));
  auto* const starts = starts_.as<int32_t>();
  const auto buckets = static_cast<int64_t>(span >> shift_) + 1;
  std::fill_n(starts, buckets + 1, 0);
  with_rows([&](auto* keys) {
    for (int64_t slot = 0; slot < size_; ++slot)
      starts[((keys[slot] - first_) >> shift_) + 1] = static_cast<int32_t>(slot + 1);
  });
  for (int64_t bucket = 0; bucket < buckets; ++bucket)
    starts[bucket + 1] = std::max(starts[bucket + 1], starts[bucket]);
}

int64_t RowSet::find(int64_t wanted) const {
  if (size_ == 0 || wanted < first_ || wanted > row(size_ - 1)) return -1;
  if (is_range_) return wanted - first_;
  const int32_t* const bucket = starts_.as<int32_t>() + ((wanted - first_) >> shift_);
  int64_t slot = 0;
  with_rows([&]<class Key>(Key* keys) {
    slot = search<Key>(keys + bucket[0], bucket[1] - bucket[0], wanted) - keys;
  });
  return row(slot) == wanted ? slot : -1;
}

const int32_t* RowSet::locate(const Dense& rows, std::vector<int32_t>& buffer) const {
  if (is_range_ && first_ == 0 && rows.type == DType::I32) return rows.as<int32_t>();
  const int64_t count = rows.size();
  if (std::ssize(buffer) < count) buffer.resize(count);
  int32_t* const slots = buffer.data();
  const int64_t origin = first_;
  with_indices(rows, [&](const auto* wanted) {
    if (is_range_) {
      for (int64_t i = 0; i < count; ++i) slots[i] = static_cast<int32_t>(wanted[i] - origin);
      return;
    }
    with_rows([&]<class Key>(Key* keys) {
      const auto bucket = [&, starts = starts_.as<int32_t>(), shift = shift_](int64_t i) {
        return starts + ((wanted[i] - origin) >> shift);
      };
      for (int64_t first = 0; first < count; first += kLookups) {
        const int64_t last = std::min(count, first + kLookups);
        for (int64_t i = first; i < last; ++i) prefetch(bucket(i));
        for (int64_t i = first; i < last; ++i) prefetch(keys + *bucket(i));
        for (int64_t i = first; i < last; ++i) {
          const int32_t* const at = bucket(i);
          slots[i] = static_cast<int32_t>(search<Key>(keys + at[0], at[1] - at[0], wanted[i]) - keys);
        }
      }
    });
  });
  return slots;
}

}  // namespace tempe::stores
