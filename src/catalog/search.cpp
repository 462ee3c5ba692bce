#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "catalog/keys.h"

namespace tempe::catalog {
namespace {

/// This many searches advance in step, without branches, so that their loads overlap.
constexpr int kBatch = 8;
/// This many values share a check for the part of the table that they need.
constexpr int64_t kGroup = 256;

/// `Precedes()(element, value)` holds for a leading run of the table,
/// whose length is the answer.
template <class Precedes, class T>
struct Searcher {
  int64_t one(T value) const {
    const auto precedes = [&](int64_t i) { return i < table.size && Precedes()(table[i], value); };
    return *std::ranges::partition_point(std::views::iota(int64_t{0}, table.size + 1), precedes);
  }

  /// The answers lie from `first` to `first + size`.
  void batch(const T* values, int64_t first, int64_t size, int64_t* out) const {
    std::array<int64_t, kBatch> at;
    at.fill(first);
    for (; size > 0; size /= 2) {
      const T* probes = table.data + (size - 1) / 2 * table.stride;
      const int64_t step = size - size / 2;
#pragma GCC unroll 8  // Keeps `at` in registers.
      for (int j = 0; j < kBatch; ++j)
        at[j] += step & -int64_t{Precedes()(probes[at[j] * table.stride], values[j])};
    }
    std::ranges::copy(at, out);
  }

  /// Values often come in order, and then need few steps between the answers for the first and the last.
  void group(Row<T> values, int64_t* out) const {
    std::array<T, kGroup> own{};
    for (int64_t i = 0; i < values.size; ++i) own[i] = values[i];
    const T least = std::min(own[0], own[values.size - 1]);
    const T greatest = std::max(own[0], own[values.size - 1]);
    const auto is_between = [&](T value) { return least <= value && value <= greatest; };
    const bool is_narrow = std::all_of(own.begin(), own.begin() + values.size, is_between);
    const int64_t first = is_narrow ? one(least) : 0;
    const int64_t size = (is_narrow ? one(greatest) : table.size) - first;
    const int64_t batched = values.size / kBatch * kBatch;
    for (int64_t i = 0; i < batched; i += kBatch) batch(&own[i], first, size, out + i);
    for (int64_t i = batched; i < values.size; ++i) out[i] = one(own[i]);
    for (int64_t i = 0; i < values.size; ++i) {
      if (std::isnan(own[i])) out[i] = for_nan;
    }
  }

  Row<T> table;
  int64_t for_nan;
};

template <class Precedes, class T>
void search(Row<T> table, Row<T> values, int64_t* out) {
  int64_t for_nan = table.size;
  if constexpr (std::is_floating_point_v<T> && std::is_same_v<Precedes, std::less<>>) {
    for_nan = Searcher<std::less_equal<>, T>{table, 0}.one(std::numeric_limits<T>::infinity());
  }
  const Searcher<Precedes, T> searcher = {table, for_nan};
  parallel_runs(values.size, 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i += kGroup) {
      searcher.group({values.data + i * values.stride, values.stride, std::min(kGroup, end - i)}, out + i);
    }
  });
}

template <class Precedes>
void run(std::span<const Dense> operands, std::span<const Dense> results) {
  visit(operands[0].type, [&]<class T>(T) {
    const auto row = [](const Dense& x) { return Row<T>{x.as<T>(), x.strides[0], x.size()}; };
    search<Precedes>(row(operands[0]), row(operands[1]), results[0].as<int64_t>());
  });
}

std::vector<ArrayType> result_types(std::span<const ArrayType> operands) {
  expect(operands.size() == 2 && operands[0].type == operands[1].type && operands[0].shape.size() == 1 &&
             operands[1].shape.size() == 1,
         "two vectors of one type");
  return {{DType::I64, operands[1].shape}};
}

}  // namespace

std::vector<Operation> search_operations() {
  return {{"search_left", result_types, run<std::less<>>},
          {"search_right", result_types, run<std::less_equal<>>}};
}

}  // namespace tempe::catalog
