#include "array/sparse/multiply.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "array/sparse/column_sorter.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/prefetch.h"
#include "base/settings.h"
#include "base/spans.h"

namespace tempe::sparse {
namespace {

/// How many entries ahead the offsets of another matrix are fetched; its rows follow at half that.
constexpr int64_t kAhead = 32;

template <class T>
struct Rows {
  explicit Rows(const Factor& factor)
      : starts(factor.pattern->starts()),
        indices(factor.pattern->indices()),
        values(factor.values.as<T>()),
        stride(factor.values.strides[0]) {}

  int64_t length(int64_t row) const { return starts[row + 1] - starts[row]; }
  T value(int64_t e) const { return values[e * stride]; }

  /// For the rows that `chosen` names after position `e`.
  void fetch_ahead(const Indices& chosen, int64_t e, int64_t end) const {
    if (e + kAhead >= end) return;
    prefetch(starts + chosen[e + kAhead]);
    const int64_t start = starts[chosen[e + (kAhead / 2)]];
    indices.prefetch(start);
    prefetch(values + (start * stride));
    prefetch(values + ((start + 7) * stride));
  }

  const int64_t* starts;
  Indices indices;
  const T* values;
  int64_t stride;
};

Dense cleared(DType type, int64_t count) {
  Dense vector = Dense::allocate(type, {count});
  std::fill_n(vector.data, count * size_of(type), std::byte{});
  return vector;
}

/// One value and one bit for each column, all zero between uses. It is allocated when first used.
template <class T>
struct DenseRow {
  void reserve(int64_t columns) {
    if (values != nullptr) return;
    room = {cleared(dtype_of<T>(), columns), cleared(DType::U64, ceil_div(columns, 64))};
    values = room[0].template as<T>();
    bits = room[1].template as<uint64_t>();
  }

  void mark(int64_t column) const { bits[column >> 6] |= uint64_t{1} << (column & 63); }
  bool is_marked(int64_t column) const { return ((bits[column >> 6] >> (column & 63)) & 1) != 0; }

  std::array<Dense, 2> room;
  T* values = nullptr;
  uint64_t* bits = nullptr;
};

Dense first_of(const Dense& vector, int64_t count) {
  Dense copy = Dense::allocate(vector.type, {count});
  std::copy_n(vector.data, count * size_of(vector.type), copy.data);
  return copy;
}

/// Gustavson's product: each row of the result is a sum of rows of `b`.
template <class T>
class Multiplier {
 public:
  Multiplier(const Factor& a, const Factor& b)
      : a_(a), b_(b), left_(*a.pattern), columns_(b.pattern->columns()) {}

  Factor run() {
    count_terms();
    const std::vector<int64_t> cuts =
        cut_rows(left_.rows(), [&](int64_t row) { return terms_before(row); }, 4 * kTaskEntries);
    const int64_t runs = std::ssize(cuts) - 1;
    const int workers = settings().num_threads;
    std::vector<DenseRow<T>> accumulators(workers);
    std::vector<Piece> pieces(runs);
    parallel_for(runs, workers, [&](int64_t run, int worker) {
      pieces[run] = multiply_rows(cuts[run], cuts[run + 1], accumulators[worker]);
    });
    const int64_t count = accumulate(offsets_);
    const Piece whole = {Indices::allocate(count, columns_), Dense::allocate(dtype_of<T>(), {count})};
    parallel_for(runs, [&](int64_t run) {
      const int64_t begin = offsets_.as<int64_t>()[cuts[run]];
      const int64_t length = offsets_.as<int64_t>()[cuts[run + 1]] - begin;
      const Piece piece = std::move(pieces[run]);
      for (size_t i = 0; i < piece.size(); ++i) {
        const int64_t width = size_of(piece[i].type);
        std::copy_n(piece[i].data, length * width, whole[i].data + (begin * width));
      }
    });
    count_work(work_for(whole));
    return {std::make_shared<Pattern>(columns_, offsets_, whole[0]), whole[1]};
  }

 private:
  using Piece = std::array<Dense, 2>;  ///< Columns and values.

  int64_t terms_before(int64_t row) const { return terms_.as<int64_t>()[row]; }
  int64_t terms_of(int64_t row) const { return terms_before(row + 1) - terms_before(row); }

  Work work_for(const Piece& result) const {
    constexpr double kTermCycles = 30;  // To find its place in the row, and that row's order.
    const auto entry_bytes = static_cast<double>(size_of(result[0].type) + size_of(result[1].type));
    const auto terms = static_cast<double>(terms_before(left_.rows()));
    Work work{.read = entry_bytes * static_cast<double>(left_.count() + b_.starts[left_.columns()]),
              .written = entry_bytes * static_cast<double>(result[1].size()),
              .cycles = kTermCycles * terms};
    work.add_multiply_adds(terms);
    return work;
  }

  void count_terms() {
    std::atomic<int64_t> least_entries = 0;
    for_runs(cut_rows(left_), [&](int64_t first, int64_t last) {
      int64_t least = 0;
      for (int64_t row = first; row < last; ++row) {
        int64_t terms = 0;
        int64_t longest = 0;
        for (int64_t e = a_.starts[row]; e < a_.starts[row + 1]; ++e) {
          prefetch(b_.starts + a_.indices[std::min(e + (2 * kAhead), left_.count() - 1)]);
          const int64_t length = b_.length(a_.indices[e]);
          terms += length;
          longest = std::max(longest, length);
        }
        terms_.as<int64_t>()[row + 1] = terms;
        least += longest;
      }
      least_entries += least;
    });
    accumulate(terms_);
    const double bytes = static_cast<double>(least_entries) * (sizeof(T) + sizeof(int32_t));
    if (bytes > static_cast<double>(settings().memory)) {
      fail(ErrorKind::Memory, "it has {} entries or more, which take {}; the memory limit is {}",
           least_entries.load(), format_bytes(bytes), format_bytes(static_cast<double>(settings().memory)));
    }
  }

  void for_terms(int64_t row, const auto& f) const {
    const Rows<T> a = a_;
    const Rows<T> b = b_;
    for (int64_t e = a.starts[row], last = a.starts[row + 1]; e < last; ++e) {
      b.fetch_ahead(a.indices, e, left_.count());
      const T factor = a.value(e);
      const int64_t* const other = b.starts + a.indices[e];
      for (int64_t k = other[0], end = other[1]; k < end; ++k) f(b.indices[k], factor * b.value(k));
    }
  }

  Piece multiply_rows(int64_t first, int64_t last, DenseRow<T>& accumulator) const {
    int64_t most = 0;
    for (int64_t row = first; row < last; ++row) most += std::min(terms_of(row), columns_);
    Piece piece = {Indices::allocate(most + 1, columns_), Dense::allocate(dtype_of<T>(), {most + 1})};
    const Indices indices = piece[0];
    T* const values = piece[1].template as<T>();
    int64_t next = 0;
    const auto emit = [&](int64_t column, T sum) {
      indices.set(next, column);
      values[next] = sum;
      next += sum != 0;
    };
    ColumnSorter sorter(columns_);
    std::vector<std::pair<int64_t, T>> terms;
    for (int64_t row = first; row < last; ++row) {
      const int64_t begin = next;
      const int64_t count = terms_of(row);
      // Scanning one bit for each column pays only for a row with many terms.
      constexpr int64_t kColumnsPerTerm = 128;
      if (a_.length(row) <= 1) {
        for_terms(row, emit);
      } else if (count >= columns_ / kColumnsPerTerm) {
        sum_densely(row, accumulator, emit);
      } else if (count > 0) {
        if (std::ssize(terms) < count) terms.resize(count);
        auto* term = terms.data();
        for_terms(row, [&](int64_t column, T value) { *term++ = {column, value}; });
        int64_t current = 0;
        T sum = 0;
        sorter.sort(
            count, [&](int64_t i) { return terms[i].first; },
            [&](int64_t column, int64_t i) {
              if (column != current) emit(std::exchange(current, column), std::exchange(sum, 0));
              sum += terms[i].second;
            });
        emit(current, sum);
      }
      offsets_.as<int64_t>()[row + 1] = next - begin;
    }
    if (2 * next < most) return {first_of(piece[0], next), first_of(piece[1], next)};
    return piece;
  }

  void sum_densely(int64_t row, DenseRow<T>& accumulator, const auto& emit) const {
    check_interrupt();
    accumulator.reserve(columns_);
    T* const sums = accumulator.values;
    for_terms(row, [&](int64_t column, T value) {
      sums[column] += value;
      accumulator.mark(column);
    });
    for (int64_t word = 0, words = ceil_div(columns_, 64); word < words; ++word) {
      for (uint64_t bits = std::exchange(accumulator.bits[word], 0); bits != 0; bits &= bits - 1) {
        const int64_t column = (word * 64) + std::countr_zero(bits);
        emit(column, std::exchange(sums[column], 0));
      }
    }
  }

  Rows<T> a_;
  Rows<T> b_;
  const Pattern& left_;
  int64_t columns_;
  Dense terms_ = Dense::allocate(DType::I64, {left_.rows() + 1});
  Dense offsets_ = Dense::allocate(DType::I64, {left_.rows() + 1});
};

/// Spreads out each row of `a`, and runs the rows of `b` that the mask pairs it with along it, if they are
/// shorter by at least `margin`. `store(e, sum)` gets the results.
template <class T>
void dot_with_shorter(const Pattern& mask, const Factor& left, const Factor& right, int64_t margin,
                      const auto& store) {
  const std::vector<int64_t> cuts = cut_rows(mask, kTaskEntries / 8);
  const int workers = settings().num_threads;
  std::vector<DenseRow<T>> spread_rows(workers);
  parallel_for(std::ssize(cuts) - 1, workers, [&](int64_t run, int worker) {
    const Rows<T> a(left);
    const Rows<T> b(right);
    const Indices partners = mask.indices();
    DenseRow<T>& spread = spread_rows[worker];
    spread.reserve(left.pattern->columns());
    for (int64_t row = cuts[run]; row < cuts[run + 1]; ++row) {
      if (mask.starts()[row] == mask.starts()[row + 1]) continue;
      for (int64_t k = a.starts[row]; k < a.starts[row + 1]; ++k) {
        spread.mark(a.indices[k]);
        if (a.stride != 0) spread.values[a.indices[k]] = a.value(k);
      }
      const T* const values = a.stride != 0 ? spread.values : a.values;
      for (int64_t e = mask.starts()[row]; e < mask.starts()[row + 1]; ++e) {
        b.fetch_ahead(partners, e, mask.count());
        const int64_t* const other = b.starts + partners[e];
        if (other[1] - other[0] + margin > a.length(row)) continue;
        T sum = 0;
        for (int64_t k = other[0], end = other[1]; k < end; ++k) {
          const int64_t column = b.indices[k];
          if (spread.is_marked(column)) sum += values[column * a.stride] * b.value(k);
        }
        store(e, sum);
      }
      for (int64_t k = a.starts[row]; k < a.starts[row + 1]; ++k) spread.bits[a.indices[k] >> 6] = 0;
    }
  });
}

template <class T>
Dense multiply_at_as(const Pattern& mask, const Factor& a, const Factor& b) {
  Dense result = Dense::allocate(dtype_of<T>(), {mask.count()});
  T* const sums = result.as<T>();
  dot_with_shorter<T>(mask, a, b, 0, [=](int64_t e, T sum) { sums[e] = sum; });
  const Picked& flipped = mask.transposed();
  const Indices sources = flipped.sources;
  dot_with_shorter<T>(*flipped.pattern, b, a, 1, [=](int64_t e, T sum) { sums[sources[e]] = sum; });
  return result;
}

template <class T>
Dense multiply_columns_as(const Factor& left, const Factor& right) {
  constexpr int64_t kMostParts = 32;
  constexpr int64_t kMostCells = int64_t{1} << 22;
  const int64_t height = left.pattern->columns();
  const int64_t width = right.pattern->columns();
  const int64_t cells = height * width;
  const bool is_symmetric = left.pattern == right.pattern && left.values.data == right.values.data &&
                            left.values.strides == right.values.strides;
  const int64_t work = left.pattern->count() + left.pattern->rows();
  const int64_t most_parts = std::clamp<int64_t>(kMostCells / cells, 2, kMostParts);
  const std::vector<int64_t> cuts =
      cut_rows(*left.pattern, std::max(kTaskEntries, ceil_div(work, most_parts)));
  std::vector<Dense> parts(cuts.size() - 1);
  parallel_for(std::ssize(parts), [&](int64_t part) {
    parts[part] = cleared(dtype_of<T>(), cells);
    const Rows<T> a(left);
    const Rows<T> b(right);
    T* const sums = parts[part].template as<T>();
    for (int64_t row = cuts[part]; row < cuts[part + 1]; ++row) {
      check_interrupt();
      const int64_t end = b.starts[row + 1];
      for (int64_t e = a.starts[row]; e < a.starts[row + 1]; ++e) {
        T* const line = sums + (a.indices[e] * width);
        const T factor = a.value(e);
        for (int64_t k = is_symmetric ? e : b.starts[row]; k < end; ++k)
          line[b.indices[k]] += factor * b.value(k);
      }
    }
  });
  Dense result = Dense::allocate(dtype_of<T>(), {height, width});
  T* const totals = result.as<T>();
  for_runs(cells, [&](int64_t begin, int64_t end) {
    std::fill(totals + begin, totals + end, 0);
    for (const Dense& part : parts) {
      for (int64_t cell = begin; cell < end; ++cell) totals[cell] += part.as<T>()[cell];
    }
  });
  for (int64_t row = 0; is_symmetric && row < height; ++row) {
    for (int64_t column = 0; column < row; ++column)
      totals[(row * width) + column] = totals[(column * width) + row];
  }
  return result;
}

bool has_floats(const Factor& factor) { return factor.values.type == DType::F64; }

}  // namespace

Factor multiply(const Factor& a, const Factor& b) {
  const Span span(Activity::Call, "sparse product");
  try {
    return has_floats(a) ? Multiplier<double>(a, b).run() : Multiplier<uint64_t>(a, b).run();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Memory) throw;
    throw Error(
        ErrorKind::Memory,
        fmt::format("the matrix product of sparse {}x{} and {}x{} is too dense to fit: {}", a.pattern->rows(),
                    a.pattern->columns(), b.pattern->rows(), b.pattern->columns(), error.what()),
        "a product that is only summed, masked or multiplied by a vector is never formed");
  }
}

Dense multiply_at(const Pattern& mask, const Factor& a, const Factor& b) {
  const Span span(Activity::Call, "sparse product");
  return has_floats(a) ? multiply_at_as<double>(mask, a, b) : multiply_at_as<uint64_t>(mask, a, b);
}

Dense multiply_columns(const Factor& a, const Factor& b) {
  const Span span(Activity::Call, "sparse product");
  return has_floats(a) ? multiply_columns_as<double>(a, b) : multiply_columns_as<uint64_t>(a, b);
}

}  // namespace tempe::sparse
