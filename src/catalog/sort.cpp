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

template <class T>
void argsort_rows(const Dense& x, const Dense& result) {
  if constexpr (sizeof(T) <= 4) {
    if (x.shape[1] <= std::numeric_limits<uint32_t>::max()) {
      return for_each_row<T, uint64_t, int64_t>(x, result, [](Row<T> row, uint64_t* keys, int64_t* out) {
        row.for_each([=](int64_t i) { keys[i] = uint64_t{to_key(row[i])} << 32 | i; });
        sort_keys(keys, row.size);
        row.for_each([=](int64_t i) { out[i] = static_cast<uint32_t>(keys[i]); });
      });
    }
  }
  for_each_row<T, hwy::uint128_t, int64_t>(x, result, [](Row<T> row, hwy::uint128_t* keys, int64_t* out) {
    row.for_each([=](int64_t i) { keys[i] = {.lo = static_cast<uint64_t>(i), .hi = to_key(row[i])}; });
    sort_keys(keys, row.size);
    row.for_each([=](int64_t i) { out[i] = static_cast<int64_t>(keys[i].lo); });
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
