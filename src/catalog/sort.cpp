// Elements become unsigned keys of the same order, which Highway's vector quicksort sorts. It is not stable,
// but with its position in the low bits no key equals another.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/settings.h"
#include "catalog/keys.h"

namespace tempe::catalog {
namespace {

/// A long row is split at medians, in place, until each thread has a part, and no part takes long to sort.
template <class Key>
void sort_keys(Key* keys, int64_t count) {
  static const Highway<Key> highway;
  constexpr int64_t kLongestPart = 1 << 24;
  if (count <= 2 * kTaskElements) return highway.sort(keys, count, {});

  const int64_t wanted = std::max<int64_t>(settings().num_threads, count / kLongestPart);
  std::vector<std::span<Key>> parts = {std::span(keys, count)};
  while (std::ssize(parts) < wanted && std::ssize(parts[0]) > kTaskElements) {
    std::vector<std::span<Key>> halves(2 * parts.size());
    parallel_for(std::ssize(parts), [&](int64_t i) {
      const size_t half = parts[i].size() / 2;
      highway.select(parts[i].data(), parts[i].size(), half, {});
      halves[2 * i] = parts[i].first(half);
      halves[2 * i + 1] = parts[i].subspan(half);
    });
    parts = std::move(halves);
  }
  parallel_for(std::ssize(parts), [&](int64_t i) { highway.sort(parts[i].data(), parts[i].size(), {}); });
}

/// Puts back the zeros and NaNs, whose keys do not tell them apart, in the order in which they came.
template <class T>
void restore_ties(Row<T> row, T* sorted) {
  T* end = sorted + row.size;
  T* nan = std::partition_point(sorted, end, [](T x) { return !std::isnan(x); });
  T* zero = std::lower_bound(sorted, nan, T{0});
  if (nan == end && (zero == end || *zero != 0)) return;
  for (int64_t i = 0; i < row.size; ++i) {
    if (row[i] == 0) *zero++ = row[i];
    if (std::isnan(row[i])) *nan++ = row[i];
  }
}

/// Calls `f(row, keys, out)` for each row, with room for its keys and its results. Keys as wide as the
/// results lie in their place.
template <class T, class Key, class Out>
void for_each_row(const Dense& x, const Dense& result, auto f) {
  constexpr bool kInPlace = sizeof(Key) == sizeof(Out);
  const int64_t n = x.shape[1];
  parallel_runs(x.shape[0], 4 * n, [&](int64_t begin, int64_t end) {
    const auto scratch = kInPlace ? nullptr : Buffer::allocate(n * int64_t{sizeof(Key)});
    for (int64_t i = begin; i < end; ++i) {
      Out* out = result.as<Out>() + i * n;
      auto* keys = static_cast<Key*>(kInPlace ? static_cast<void*>(out) : scratch->data());
      f(Row<T>{x.as<T>() + i * x.strides[0], x.strides[1], n}, keys, out);
    }
  });
}

template <class T>
void sort_rows(const Dense& x, const Dense& result) {
  for_each_row<T, KeyOf<T>, T>(x, result, [](Row<T> row, KeyOf<T>* keys, T* out) {
    row.for_each([=](int64_t i) { keys[i] = to_key(row[i]); });
    sort_keys(keys, row.size);
    row.for_each([=](int64_t i) { out[i] = from_key<T>(keys[i]); });
    if constexpr (std::is_floating_point_v<T>) restore_ties(row, out);
  });
}

/// Sorts the positions of elements whose keys agree in all but their last bits.
template <class T>
void finish_ties(Row<T> row, std::span<uint64_t> ties, uint64_t position_bits) {
  const auto key_of = [=](uint64_t tie) { return to_key(row[static_cast<int64_t>(tie & position_bits)]); };
  if (std::ranges::is_sorted(ties, {}, key_of)) return;
  const auto memory = Buffer::allocate(std::ssize(ties) * int64_t{sizeof(hwy::uint128_t)});
  const std::span whole(reinterpret_cast<hwy::uint128_t*>(memory->data()), ties.size());
  std::ranges::transform(ties, whole.begin(),
                         [&](uint64_t tie) { return hwy::uint128_t{.lo = tie, .hi = key_of(tie)}; });
  sort_keys(whole.data(), std::ssize(whole));
  std::ranges::transform(whole, ties.begin(), &hwy::uint128_t::lo);
}

/// Each position shares a word with as many of its key's leading bits as fit, counted from the least key.
template <class T>
void argsort_rows(const Dense& x, const Dense& result) {
  for_each_row<T, uint64_t, int64_t>(x, result, [](Row<T> row, uint64_t* keys, int64_t* /*out*/) {
    row.for_each([=](int64_t i) { keys[i] = to_key(row[i]); });
    const int width = std::bit_width(static_cast<uint64_t>(row.size - 1));
    const uint64_t position_bits = (uint64_t{1} << width) - 1;
    uint64_t least = sizeof(T) == 8 ? keys[0] : 0;
    uint64_t most = sizeof(T) == 8 ? keys[0] : std::numeric_limits<uint32_t>::max();
    for (int64_t i = 0; sizeof(T) == 8 && i < row.size; ++i) {
      least = std::min(least, keys[i]);
      most = std::max(most, keys[i]);
    }
    const int dropped = std::max<int>(0, std::bit_width(most - least) + width - 64);
    row.for_each([=](int64_t i) { keys[i] = (keys[i] - least) >> dropped << width | i; });
    sort_keys(keys, row.size);
    for (int64_t first = 0, end = 1; dropped > 0 && end < row.size; first = end++) {
      while (end < row.size && (keys[end] ^ keys[first]) <= position_bits) ++end;
      if (end - first > 1) finish_ties(row, std::span(keys + first, keys + end), position_bits);
    }
    row.for_each([=](int64_t i) { keys[i] &= position_bits; });
  });
}

template <bool kPositions>
Operation sort_operation(const char* name) {
  return {name,
          [](std::span<const ArrayType> operands) -> std::vector<ArrayType> {
            expect(operands.size() == 1 && operands[0].shape.size() == 2, "one operand of [rows, n]");
            return {{kPositions ? DType::I64 : operands[0].type, operands[0].shape}};
          },
          [](std::span<const Dense> operands, std::span<const Dense> results) {
            if (operands[0].size() == 0) return;
            visit(operands[0].type, [&]<class T>(T) {
              (kPositions ? argsort_rows<T> : sort_rows<T>)(operands[0], results[0]);
            });
          }};
}

}  // namespace

std::vector<Operation> sort_operations() {
  return {sort_operation<false>("sort"), sort_operation<true>("argsort")};
}

}  // namespace tempe::catalog
