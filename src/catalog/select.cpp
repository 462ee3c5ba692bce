// Order statistics without a sort. A long row is first narrowed, in parallel, to the keys between two that a
// sample puts on either side of the wanted ranks, as in Floyd and Rivest's algorithm.

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "catalog/keys.h"

namespace tempe::catalog {
namespace {

using Ranks = std::span<const int64_t>;  ///< Ascending and distinct.

constexpr int64_t kSampleSize = 1 << 14;
/// Five standard deviations of a rank's place in the sample.
constexpr int64_t kSampleMargin = 320;
/// Each band is a pass over the row; past this many, one copy of the whole row is cheaper.
constexpr size_t kMostBands = 5;

/// Puts the keys of these ranks in their places. `keys` begins with the key of rank `first`, in any order.
template <class Key>
void place(std::span<Key> keys, int64_t first, Ranks ranks) {
  static const Highway<Key> highway;
  struct Part {
    std::span<Key> keys;
    int64_t first;
    Ranks ranks;
  };
  /// Places the middle rank, and gives the parts on either side of it.
  const auto split = [](Part part) -> std::array<Part, 2> {
    if (part.ranks.empty()) return {};
    if (part.keys.size() <= 128 * part.ranks.size()) {
      highway.sort(part.keys.data(), part.keys.size(), {});
      return {};
    }
    const size_t middle = part.ranks.size() / 2;
    const int64_t at = part.ranks[middle] - part.first;
    highway.select(part.keys.data(), part.keys.size(), at, {});
    return {Part{part.keys.first(at), part.first, part.ranks.first(middle)},
            Part{part.keys.subspan(at + 1), part.first + at + 1, part.ranks.subspan(middle + 1)}};
  };
  const auto sides = split({keys, first, ranks});
  if (std::ssize(keys) <= kTaskElements) {
    for (const Part& side : sides) {
      if (!side.ranks.empty()) place(side.keys, side.first, side.ranks);
    }
    return;
  }
  for (std::vector parts(sides.begin(), sides.end()); !parts.empty();) {
    std::vector<Part> next(2 * parts.size());
    parallel_for(std::ssize(parts), [&](int64_t i) { std::ranges::copy(split(parts[i]), &next[2 * i]); });
    std::erase_if(next, [](const Part& part) { return part.ranks.empty(); });
    parts = std::move(next);
  }
}

/// Finds the keys of given ranks in rows of one length.
template <class T>
class Selector {
  using Key = KeyOf<T>;

 public:
  explicit Selector(int64_t size)
      : size_(size),
        buffer_(Buffer::allocate(size * int64_t{sizeof(Key)})),
        keys_(reinterpret_cast<Key*>(buffer_->data())) {}

  /// Sets `found[i]` to the key of `ranks[i]`.
  void find(Row<T> row, Ranks ranks, Key* found) {
    if (size_ >= 4 * kTaskElements && find_in_bands(row, ranks, found)) return;
    row.for_each([row, keys = keys_](int64_t i) { keys[i] = to_key(row[i]); });
    take(size_, 0, ranks, found);
  }

 private:
  void take(int64_t count, int64_t first, Ranks ranks, Key* found) {
    place(std::span(keys_, count), first, ranks);
    for (const int64_t rank : ranks) *found++ = keys_[rank - first];
  }

  /// False if there are too many bands, or if the sample misled.
  bool find_in_bands(Row<T> row, Ranks ranks, Key* found) {
    const int64_t spacing = size_ / kSampleSize;
    std::vector<Ranks> bands;
    for (auto begin = ranks.begin(); begin != ranks.end();) {
      const auto end = std::upper_bound(begin, ranks.end(), *begin + size_ / 8);
      bands.emplace_back(begin, end);
      begin = end;
    }
    if (bands.size() > kMostBands) return false;

    std::vector<Key> sample(kSampleSize);
    // The offsets keep periodic data from lining up with the spacing.
    for (int64_t i = 0; i < kSampleSize; ++i) sample[i] = to_key(row[i * spacing + i * i / 3 % spacing]);
    std::ranges::sort(sample);
    for (const Ranks band : bands) {
      const int64_t low = band.front() * kSampleSize / size_ - kSampleMargin;
      const int64_t high = band.back() * kSampleSize / size_ + kSampleMargin;
      const auto [below, count] =
          keep_between(row, low < 0 ? Key{0} : sample[low], high < kSampleSize ? sample[high] : ~Key{0});
      if (band.front() < below || band.back() >= below + count) return false;
      take(count, below, band, found + (band.data() - ranks.data()));
    }
    return true;
  }

  /// Keeps the keys from `low` to `high`. Gives the number of smaller keys, and the number kept.
  std::pair<int64_t, int64_t> keep_between(Row<T> row, Key low, Key high) {
    std::vector<std::pair<int64_t, int64_t>> blocks(ceil_div(size_, kTaskElements));
    parallel_runs(size_, 1, [&](int64_t begin, int64_t end) {
      blocks[begin / kTaskElements] = keep_run(row, begin, end, low, high, keys_ + begin);
    });
    int64_t below = 0;
    int64_t count = 0;
    for (const Key* start = keys_; const auto& [block_below, block_count] : blocks) {
      std::memmove(keys_ + count, start, block_count * sizeof(Key));
      below += block_below;
      count += block_count;
      start += kTaskElements;
    }
    return {below, count};
  }

  static std::pair<int64_t, int64_t> keep_run(Row<T> row, int64_t begin, int64_t end, Key low, Key high,
                                              Key* kept) {
    int64_t below = 0;
    int64_t count = 0;
    for (int64_t i = begin; i < end; ++i) {
      const Key key = to_key(row[i]);
      kept[count] = key;
      count += key - low <= high - low ? 1 : 0;
      below += key < low ? 1 : 0;
    }
    return {below, count};
  }

  int64_t size_;
  std::shared_ptr<Buffer> buffer_;
  Key* keys_;
};

template <class T>
void select_rows(const Dense& x, const Dense& positions, const Dense& result) {
  const int64_t n = x.shape[1];
  const int64_t k = positions.shape[1];
  parallel_runs(x.shape[0], n + k, [&](int64_t begin, int64_t end) {
    Selector<T> selector(n);
    std::vector<int64_t> ranks;
    std::vector<int64_t> places(k);  // Of each position among the ranks.
    std::vector<KeyOf<T>> found(k);
    for (int64_t i = begin; i < end; ++i) {
      if (i == begin || positions.strides[0] != 0) {
        const int64_t* wanted = positions.as<int64_t>() + i * positions.strides[0];
        for (int64_t j = 0; j < k; ++j)
          places[j] = std::clamp<int64_t>(wanted[j * positions.strides[1]], 0, n - 1);
        ranks = places;
        std::ranges::sort(ranks);
        ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
        for (int64_t& at : places) at = std::ranges::lower_bound(ranks, at) - ranks.begin();
      }
      selector.find({x.as<T>() + i * x.strides[0], x.strides[1], n}, ranks, found.data());
      for (int64_t j = 0; j < k; ++j) result.as<T>()[i * k + j] = from_key<T>(found[places[j]]);
    }
  });
}

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 2 && operands[0].shape.size() == 2 && operands[0].shape[1] > 0 &&
             operands[1].type == DType::I64 && operands[1].shape.size() == 2 &&
             operands[1].shape[0] == operands[0].shape[0],
         "rows that are not empty, and positions for each");
  return {{operands[0].type, operands[1].shape}};
}

void run(std::span<const Dense> operands, std::span<const Dense> results) {
  if (results[0].size() == 0) return;
  visit(operands[0].type, [&]<class T>(T) { select_rows<T>(operands[0], operands[1], results[0]); });
}

}  // namespace

Operation select_operation() { return {"select", result_types, run}; }

}  // namespace tempe::catalog
