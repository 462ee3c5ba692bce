#include "ops/in_memory/key_codes.h"

#include <array>
#include <limits>

#include "array/frame/rows.h"
#include "array/primitives.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/encoding.h"
#include "ops/in_memory/cells.h"
#include "ops/reductions.h"
#include "ops/searching.h"

namespace tempe::ops::in_memory {
namespace {

constexpr int64_t kSample = 1 << 12;
constexpr int64_t kSampledFrom = 4 * kSample;

/// A longer table would cost more to clear and to search than its rows cost to hash.
double most_codes(int64_t rows) { return (4.0 * static_cast<double>(rows)) + 256; }

Recoded recoded(const Column& column) { return recode(Frame({"key"}, {column}), 0); }

/// Chao's estimate, from how many values a sample has once and twice.
int64_t distinct_values(const Column& column) {
  const Array codes = recoded(take(column, picks_of(arange(kSample) * (column.rows / kSample)))).codes;
  const Array counts = bincount(codes);
  const Dense often = bincount(counts, {}, 3).row_major();
  const int64_t once = often.as<int64_t>()[1];
  return counts.size() + (once * (once - 1) / (2 * (often.as<int64_t>()[2] + 1)));
}

Codes hashed(const Column& column) {
  // `recode` merges on one thread what its pieces have found, which is slow if they have little in common.
  if (column.rows > kSampledFrom && distinct_values(column) > kSampledFrom) throw LeftToEngine();
  const Recoded found = recoded(column);
  return {astype(found.codes, DType::I64), found.categories.rows};
}

Codes codes_of(const Column& column) {
  if (column.type.kind == ColumnKind::List) throw LeftToEngine();
  if (column.type.has_offsets() || column.type.element == DType::U64) return hashed(column);
  const Cells key = cells_of(column);
  const auto present = [&](const Array& x, const Operand& other) {
    return key.missing ? where(*key.missing, other, x) : x;
  };
  if (is_float(key.type.element)) {
    if (any(present(isnan(key.values), false)).item().as<bool>()) throw LeftToEngine();
    return hashed(column);
  }
  const Array values = astype(key.values, DType::I64);
  const std::array ends = {min(present(values, std::numeric_limits<int64_t>::max())),
                           max(present(values, std::numeric_limits<int64_t>::min()))};
  compute(ends);
  const auto least = ends[0].item().as<int64_t>();
  const uint64_t span = static_cast<uint64_t>(ends[1].item().as<int64_t>()) - static_cast<uint64_t>(least);
  if (static_cast<double>(span) >= most_codes(column.rows)) return hashed(column);
  const auto count = static_cast<int64_t>(span) + 1;
  return {present(values - ends[0], count), count + (key.missing ? 1 : 0)};
}

}  // namespace

Array Codes::first_rows() const {
  return prim::fold_into(Reduction::Min, arange(codes.size()), codes, count);
}

Codes Codes::compact() const {
  if (count <= kSample + (codes.size() / 8)) return *this;
  const Array used(prim::fold_into(Reduction::Max, full(codes.shape(), true), codes, count).row_major());
  const auto fewer = count_nonzero(used).item().as<int64_t>();
  if (fewer > count / 2) return *this;
  return {Array(at(cumulative_sum(used, 0) - 1, codes).row_major()), fewer};
}

Codes key_codes(std::span<const Column> keys, int64_t rows) {
  if (rows == 0) throw LeftToEngine();
  Codes all{zeros({rows}, DType::I64)};
  for (const Column& key : keys) all = combined(all, codes_of(key));
  return all;
}

std::optional<Codes> few_values(const Column& column) {
  if (column.rows <= kSampledFrom || is_float(column.type.element)) return std::nullopt;
  try {
    const Codes codes = codes_of(column);
    return codes.count < column.rows / 8 ? std::optional(codes) : std::nullopt;
  } catch (const LeftToEngine&) {
    return std::nullopt;
  }
}

Codes combined(const Codes& first, const Codes& second) {
  if (first.count == 1) return second;
  const double count = static_cast<double>(first.count) * static_cast<double>(second.count);
  if (count > 0x1p62) throw LeftToEngine();
  const Array codes = (first.codes * second.count) + second.codes;
  if (count > most_codes(codes.size())) return hashed(Column::of_numbers(codes.row_major()));
  return {codes, first.count * second.count};
}

}  // namespace tempe::ops::in_memory
