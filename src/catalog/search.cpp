#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "catalog/keys.h"

namespace tempe::catalog {
namespace {

/// This many searches advance in step, without branches, so that their loads overlap.
constexpr int kBatch = 16;

/// `precedes(element, value)` holds for a leading run of the table, whose length is the answer.
template <class T>
void search_run(Row<T> table, Row<T> values, int64_t begin, int64_t end, int64_t for_nan, int64_t* out,
                auto precedes) {
  for (int64_t first = begin; first < end; first += kBatch) {
    const int64_t count = std::min<int64_t>(kBatch, end - first);
    std::array<T, kBatch> wanted{};
    for (int j = 0; j < count; ++j) wanted[j] = values[first + j];

    // Values often come in order, and then lie just past the last answer.
    int64_t start = 0;
    int64_t size = table.size;
    if (first > begin) {
      const int64_t guess = std::max<int64_t>(out[first - 1] - 1, 0);
      const int64_t reach = std::min<int64_t>(2 * kBatch, table.size - guess);
      for (const int64_t span : {std::min<int64_t>(2, reach), reach}) {
        const auto is_within = [&](T value) {
          return (guess == 0 || precedes(table[guess], value)) &&
                 (guess + span == table.size || !precedes(table[guess + span - 1], value));
        };
        if (std::all_of(wanted.begin(), wanted.begin() + count, is_within)) {
          start = guess;
          size = span;
          break;
        }
      }
    }

    std::array<int64_t, kBatch> at{};
    at.fill(start);
    for (; size > 1; size -= size / 2) {
      const int64_t half = size / 2;
      for (int j = 0; j < kBatch; ++j) at[j] += half & -int64_t{precedes(table[at[j] + half], wanted[j])};
    }
    for (int j = 0; j < count; ++j) {
      out[first + j] = std::isnan(wanted[j]) ? for_nan : at[j] + int64_t{precedes(table[at[j]], wanted[j])};
    }
  }
}

template <class Precedes, class T>
void search(Row<T> table, Row<T> values, int64_t* out) {
  if (table.size == 0) {
    std::fill_n(out, values.size, 0);
    return;
  }
  int64_t for_nan = table.size;
  if constexpr (std::is_same_v<Precedes, std::less<>>) {
    for_nan = *std::ranges::partition_point(std::views::iota(int64_t{0}, table.size + 1), [&](int64_t i) {
      return i < table.size && !std::isnan(table[i]);
    });
  }
  parallel_runs(values.size, 4, [&](int64_t begin, int64_t end) {
    search_run(table, values, begin, end, for_nan, out, Precedes());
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
