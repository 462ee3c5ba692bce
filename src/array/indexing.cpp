#include <algorithm>
#include <array>
#include <cstring>

#include "array/complex.h"
#include "array/direct.h"
#include "array/in_place.h"
#include "array/node.h"
#include "array/primitives.h"
#include "array/resident.h"
#include "array/small_work.h"
#include "array/sparse/rules.h"
#include "array/tape.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/prefetch.h"
#include "base/spans.h"
#include "cluster/spread.h"
#include "data/residence.h"

namespace tempe::prim {
namespace {

/// About as many elements as are worth a task.
constexpr int64_t kPiece = int64_t{1} << 16;

/// `x` without its first `count` axes.
Dense inner_part(const Dense& x, size_t count) {
  const auto skip = static_cast<ptrdiff_t>(count);
  return {.data = x.data,
          .type = x.type,
          .shape = {x.shape.begin() + skip, x.shape.end()},
          .strides = {x.strides.begin() + skip, x.strides.end()}};
}

/// Copies between `x[indices[0][i], indices[1][i], ...]` and `packed[i]`, for each i in order whose first
/// index is at least `first` and below `last`.
template <class T>
void copy_indexed_as(const Dense& x, std::span<const Dense> indices, const Dense& packed, bool into_x,
                     int64_t first, int64_t last) {
  constexpr int64_t kBatch = 1024;
  constexpr int64_t kAhead = 64;
  Dense spread = inner_part(x, indices.size());
  Dense piece = inner_part(packed, 1);
  const bool single = spread.size() == 1;
  const int64_t step = packed.strides[0];
  if (single && indices.size() == 1 && first == 0 && last >= x.shape[0] && packed.shape[0] <= kSmallWork) {
    const auto* const index = indices[0].as<const int64_t>();
    const int64_t index_step = indices[0].strides[0];
    const int64_t stride = x.strides[0];
    const int64_t count = packed.shape[0];
    T* const elements = x.as<T>();
    T* const values = packed.as<T>();
    for (int64_t i = 0; into_x && i < count; ++i) elements[index[i * index_step] * stride] = values[i * step];
    for (int64_t i = 0; !into_x && i < count; ++i)
      values[i * step] = elements[index[i * index_step] * stride];
    return;
  }
  std::array<int64_t, kBatch> items;
  std::array<int64_t, kBatch> offsets;
  for (int64_t start = 0; start < packed.shape[0]; start += kBatch) {
    int64_t count = 0;
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const auto* index = indices[axis].as<const int64_t>();
      const int64_t index_step = indices[axis].strides[0];
      const int64_t stride = x.strides[axis];
      if (axis > 0) {
        for (int64_t k = 0; k < count; ++k) offsets[k] += index[items[k] * index_step] * stride;
        continue;
      }
      for (int64_t i = start, end = std::min(start + kBatch, packed.shape[0]); i < end; ++i) {
        const int64_t position = index[i * index_step];
        items[count] = i;
        offsets[count] = position * stride;
        count += static_cast<int>(position >= first) & static_cast<int>(position < last);
      }
    }
    T* const elements = x.as<T>();
    T* const values = packed.as<T>();
    if (single && into_x) {
      for (int64_t k = 0; k < count; ++k) {
        prefetch(elements + offsets[std::min(k + kAhead, count - 1)]);
        elements[offsets[k]] = values[items[k] * step];
      }
    } else if (single) {
      for (int64_t k = 0; k < count; ++k) values[items[k] * step] = elements[offsets[k]];
    } else {
      for (int64_t k = 0; k < count; ++k) {
        spread.data = reinterpret_cast<std::byte*>(elements + offsets[k]);
        piece.data = reinterpret_cast<std::byte*>(values + (items[k] * step));
        direct::map(ScalarOp::Copy, std::array<const Dense*, 1>{into_x ? &piece : &spread},
                    into_x ? spread : piece);
      }
    }
  }
}

void copy_indexed(const Dense& x, std::span<const Dense> indices, const Dense& packed, bool into_x,
                  int64_t first, int64_t last) {
  const auto copy = [&]<class T>(T) { copy_indexed_as<T>(x, indices, packed, into_x, first, last); };
  if (!is_complex(x.type)) return visit(x.type, copy);
  x.type == DType::C64 ? copy(std::array<float, 2>{}) : copy(std::array<double, 2>{});
}

/// Shares the elements of `x` out among the threads, so that of equal indices the last still wins.
void scatter_in_parallel(const Dense& x, std::span<const Dense> indices, const Dense& packed) {
  const auto picked = std::ssize(indices);
  const auto outermost = std::ranges::max(all_axes(x.shape.size()), {}, [&](int axis) {
    return x.shape[axis] > 1 ? std::abs(x.strides[axis]) : 0;
  });
  constexpr int64_t kLeastIndices = 16;
  if (outermost >= picked && packed.shape[0] >= kLeastIndices) {
    // The indices pick within rows, so each row takes all its values while it is in the cache.
    const auto packed_axis = outermost - picked + 1;
    const int64_t extent = x.shape[outermost];
    const int64_t rows = ceil_div(kPiece, packed.size() / extent);
    return parallel_for(ceil_div(extent, rows), [&](int64_t task) {
      Dense row = x;
      Dense values = packed;
      row.shape[outermost] = values.shape[packed_axis] = 1;
      for (int64_t i = task * rows; i < std::min(extent, (task + 1) * rows); ++i) {
        row.data = x.data + (i * x.strides[outermost] * size_of(x.type));
        values.data = packed.data + (i * packed.strides[packed_axis] * size_of(x.type));
        copy_indexed(row, indices, values, true, 0, x.shape[0]);
      }
    });
  }
  // Every thread reads all the indices, so more than a few gain nothing.
  constexpr int64_t kMostParts = 8;
  const int64_t share = ceil_div(x.shape[0], std::min<int64_t>(settings().num_threads, kMostParts));
  parallel_for(ceil_div(x.shape[0], share), [&](int64_t part) {
    copy_indexed(x, indices, packed, true, part * share, (part + 1) * share);
  });
}

std::vector<Dense> flat_elements(std::span<const Array> indices) {
  std::vector<Dense> flat;
  flat.reserve(indices.size());
  for (const Array& index : indices) flat.push_back(reshape(index, {index.size()}).elements());
  return flat;
}

/// Those of `x`, of which a cluster sends only what the indices pick.
const Dense& picked_elements(const Array& x, std::span<const Dense> indices) {
  const Dense& elements = placed_elements(x);
  if (!cluster::is_away(elements)) return x.elements();
  const cluster::Intervals one = cluster::Lattice::of(inner_part(elements, indices.size())).at_least();
  cluster::Intervals all;
  for (int64_t i = 0; i < indices[0].size(); ++i) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < indices.size(); ++axis)
      offset += indices[axis].as<const int64_t>()[i * indices[axis].strides[0]] * elements.strides[axis];
    std::ranges::copy(cluster::shifted(one, offset * size_of(elements.type)), std::back_inserter(all));
  }
  cluster::fetch(elements, cluster::tidied(std::move(all)));
  return elements;
}

/// `outer` followed by the axes of `x` that the indices leave.
Shape indexed_shape(Shape outer, const Array& x, size_t indices) {
  outer.insert(outer.end(), x.shape().begin() + static_cast<ptrdiff_t>(indices), x.shape().end());
  check_shape(outer);
  return outer;
}

bool has_repeated_elements(const Dense& x) {
  return std::ranges::any_of(all_axes(x.shape.size()),
                             [&](int axis) { return x.strides[axis] == 0 && x.shape[axis] > 1; });
}

/// Computes a value that is about to be written into `x`, so that it no longer keeps the elements of `x` in
/// view.
Dense detach(Array value, const Array& x) {
  const std::array both = {std::move(value), x};
  compute(both);
  const Dense& elements = both[0].elements();
  return elements.buffer == x.elements().buffer ? map(ScalarOp::Copy, both[0]).elements() : elements;
}

std::vector<Array> followed_by(std::vector<Array> first, std::span<const Array> indices) {
  first.insert(first.end(), indices.begin(), indices.end());
  return first;
}

/// Start, count and step of each, as a tape holds them.
Array as_numbers(std::span<const Range> ranges) {
  Dense numbers = Dense::allocate(DType::I64, {std::ssize(ranges), 3});
  auto* next = numbers.as<int64_t>();
  for (const auto& [start, count, step] : ranges)
    next = std::ranges::copy(std::array{start, count, step}, next).out;
  return Array(std::move(numbers));
}

}  // namespace

const Dense& make_exclusive(Array& x) {
  const Dense& elements = placed_elements(x);
  if (x.node().use_count() > 1 || elements.buffer.use_count() > 1 || elements.buffer->borrowed() ||
      has_repeated_elements(elements) || x.node()->storage) {
    x = Array(Dense(placed_elements(map(ScalarOp::Copy, x))));
  }
  return placed_elements(x);
}

const Dense& make_private(Array& x) {
  const Dense& elements = make_exclusive(x);
  to_host_alone(elements);
  return elements;
}

Array gather(const Array& x, std::span<const Array> indices) {
  if (tape::is_traced(x))
    return tape::Note({.kind = Primitive::Kind::Gather}, followed_by({x}, indices)).of(gather(x, indices));
  expect(!indices.empty() && std::cmp_less_equal(indices.size(), x.rank()), "an axis for each index");
  Shape shape = indexed_shape(indices[0].shape(), x, indices.size());
  const int64_t size = element_count(shape);
  if (size == 0) return Array(Dense::allocate(x.type(), std::move(shape)));
  if (sparse::has_form(x)) return sparse::gather(x, indices);
  if (x.is_computed() && runs_at_once(size, indices)) {
    if (!has_residents && indices.size() == 1 && indices[0].rank() == 1) {
      Dense picked = Dense::allocate(x.type(), std::move(shape));
      copy_indexed(x.elements(), {&indices[0].elements(), 1}, picked, false, 0, x.shape()[0]);
      return Array(std::move(picked));
    }
    const Dense packed = Dense::allocate(x.type(), indexed_shape({indices[0].size()}, x, indices.size()));
    const std::vector<Dense> flat = flat_elements(indices);
    copy_indexed(picked_elements(x, flat), flat, packed, false, 0, x.shape()[0]);
    return reshape(Array(packed), shape);
  }
  if (is_complex(x.type())) return part_by_part(x, [&](const Array& part) { return gather(part, indices); });
  return record({x.type(), std::move(shape)}, {.kind = Primitive::Kind::Gather}, followed_by({x}, indices));
}

Array merged_indices(std::span<const Array> indices, const Shape& shape) {
  Array merged = indices[0];
  for (size_t axis = 1; axis < indices.size(); ++axis)
    merged = map(ScalarOp::Add, map(ScalarOp::Mul, merged, Array(Scalar(shape[axis]))), indices[axis]);
  return reshape(merged, {merged.size()});
}

void update(Array& x, std::span<const Range> ranges, Array value) {
  expect(value.type() == x.type() && std::cmp_equal(ranges.size(), x.rank()), "a value and ranges that suit");
  Shape shape(ranges.size());
  std::ranges::transform(ranges, shape.begin(), &Range::count);
  const int64_t size = element_count(shape);
  if (size == 0) return;
  if (size == x.size() &&
      std::ranges::all_of(ranges, [](const Range& r) { return r.step == 1 || r.count == 1; })) {
    x = broadcast(value, shape);
    return;
  }

  if (tape::is_traced(x) || tape::is_traced(value)) {
    tape::Note note("update", std::array{x, value, as_numbers(ranges)}, tape::Keep::Indices);
    update(x, ranges, std::move(value));
    x = note.of(std::move(x));
    return;
  }
  if (sparse::has_form(x)) return sparse::update(x, ranges, value);
  if (update_on_device(x, ranges, value) || update_on_cluster(x, ranges, value)) return;
  Dense source = detach(std::move(value), x);
  const Dense& whole = make_private(x);
  Layout layout = IndexMap::slice(ranges).apply({.strides = whole.strides});
  Dense target{nullptr, whole.data + (layout.offset * size_of(whole.type)), whole.type, std::move(shape),
               std::move(layout.strides)};
  if (size <= kPiece) return direct::map(ScalarOp::Copy, std::array<const Dense*, 1>{&source}, target);

  // An interrupt must not leave the slice half written, so the pieces run to the end.
  source = Dense(broadcast(Array(source), target.shape).elements());
  const auto axis =
      std::ranges::find_if(target.shape, [](int64_t extent) { return extent > 1; }) - target.shape.begin();
  const int64_t extent = target.shape[axis];
  const int64_t rows = ceil_div(kPiece, size / extent);
  const InterruptPause pause;
  parallel_for(ceil_div(extent, rows), [&](int64_t i) {
    std::array<Dense, 2> pieces = {source, target};
    for (Dense& piece : pieces) {
      piece.data += i * rows * piece.strides[axis] * size_of(piece.type);
      piece.shape[axis] = std::min(rows, extent - (i * rows));
    }
    direct::map(ScalarOp::Copy, std::array<const Dense*, 1>{pieces.data()}, pieces[1]);
  });
}

void scatter(Array& x, std::span<const Array> indices, Array value) {
  expect(value.type() == x.type() && !indices.empty(), "a value and indices that suit");
  const Shape shape = indexed_shape(indices[0].shape(), x, indices.size());
  if (element_count(shape) == 0) return;
  if (tape::is_traced(x) || tape::is_traced(value)) {
    tape::Note note("scatter", followed_by({x, value}, indices), tape::Keep::Indices);
    scatter(x, indices, std::move(value));
    x = note.of(std::move(x));
    return;
  }
  if (sparse::has_form(x)) return sparse::scatter(x, indices, value);
  if (scatter_on_device(x, indices, value)) return;
  compute(indices);
  const Span span(element_count(shape), x.type());
  const std::vector<Dense> flat = flat_elements(indices);
  const Array source(detach(std::move(value), x));
  const Dense packed =
      reshape(broadcast(source, shape), indexed_shape({indices[0].size()}, x, indices.size())).elements();
  const Dense& whole = make_private(x);
  if (packed.size() <= kPiece) return copy_indexed(whole, flat, packed, true, 0, whole.shape[0]);
  const InterruptPause pause;
  scatter_in_parallel(whole, flat, packed);
}

}  // namespace tempe::prim
