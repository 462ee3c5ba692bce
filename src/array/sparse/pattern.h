#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "array/sparse/cached.h"
#include "base/prefetch.h"
#include "data/dense.h"

/// The structure of sparse matrices. These kernels never see a value: they say where each entry came from,
/// and the values follow by a gather, which is compiled for any type and fuses with its neighbours.
namespace tempe::sparse {

/// A view of a contiguous vector of int32 or int64. The branch on the width is always predicted.
class Indices {
 public:
  /// As int32 if that holds `bound`.
  static Dense allocate(int64_t count, int64_t bound) {
    return Dense::allocate(bound <= INT32_MAX ? DType::I32 : DType::I64, {count});
  }

  Indices(const Dense& vector) : data_(vector.data), is_wide_(vector.type == DType::I64) {}

  int64_t operator[](int64_t i) const { return is_wide_ ? as<int64_t>()[i] : as<int32_t>()[i]; }

  void set(int64_t i, int64_t value) const {
    if (is_wide_) {
      as<int64_t>()[i] = value;
    } else {
      as<int32_t>()[i] = static_cast<int32_t>(value);
    }
  }

  void prefetch(int64_t i) const { tempe::prefetch(data_ + (i * (is_wide_ ? 8 : 4))); }

  /// The first position from `begin` on whose index is not below `value`, or `end`. The indices ascend there.
  int64_t lower_bound(int64_t begin, int64_t end, int64_t value) const;

 private:
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  std::byte* data_;
  bool is_wide_;
};

class Pattern;
using PatternPtr = std::shared_ptr<const Pattern>;

/// A pattern made from another, with the position there of each of its entries.
struct Picked {
  PatternPtr pattern;
  Dense sources;
};

/// Where the entries of a matrix are, as compressed rows. The columns of each row ascend and are distinct.
class Pattern {
 public:
  Pattern(int64_t columns, Dense offsets, Dense indices)
      : columns_(columns), offsets_(std::move(offsets)), indices_(std::move(indices)) {}

  static PatternPtr empty(int64_t rows, int64_t columns);

  int64_t rows() const { return offsets_.shape[0] - 1; }
  int64_t columns() const { return columns_; }
  int64_t count() const { return indices_.shape[0]; }

  /// int64: where each row starts, and where the last ends.
  const Dense& offsets() const { return offsets_; }
  const int64_t* starts() const { return offsets_.as<int64_t>(); }
  /// The column of each entry.
  const Dense& indices() const { return indices_; }

  // These are made on first use, and kept.
  const Dense& row_of_entries() const;
  int64_t longest_row() const;
  const Picked& transposed() const;

 private:
  int64_t columns_;
  Dense offsets_;
  Dense indices_;
  Cached<Dense> row_of_entries_;
  Cached<int64_t> longest_row_;
  Cached<Picked> transposed_;
};

/// About as many entries as are worth a task.
inline constexpr int64_t kTaskEntries = int64_t{1} << 15;

/// Where runs of rows of about `grain` work start, and where the last ends. Each row counts as one, besides
/// what `work_before` gives, which never falls.
std::vector<int64_t> cut_rows(int64_t rows, const std::function<int64_t(int64_t row)>& work_before,
                              int64_t grain = kTaskEntries);
std::vector<int64_t> cut_rows(const Pattern& pattern, int64_t grain = kTaskEntries);

/// Calls `f(begin, end)` in parallel, for each run between two cuts, or for even runs that cover `count`.
using RunTask = std::function<void(int64_t begin, int64_t end)>;
void for_runs(const std::vector<int64_t>& cuts, const RunTask& f);
void for_runs(int64_t count, const RunTask& f);

/// Turns counts, from position 1 on, into offsets. Returns their total.
int64_t accumulate(const Dense& offsets);

/// The row of each entry, for any offsets that rise from 0.
Dense expand_offsets(const Dense& offsets);

}  // namespace tempe::sparse
