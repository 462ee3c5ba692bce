#include "ops/indexing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "array/data_type.h"
#include "array/plain.h"
#include "array/primitives.h"
#include "array/resident.h"
#include "array/site_source.h"
#include "array/small_work.h"
#include "array/sparse/rules.h"
#include "array/tape.h"
#include "base/error.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"
#include "ops/searching.h"
#include "ops/sets.h"
#include "ops/sparse.h"
#include "ops/view.h"

namespace tempe::ops {
namespace {

/// Whether they are few, and each is a position as it is.
bool are_within(const Array& positions, int64_t extent) {
  const Dense* elements = plain_elements(positions);
  if (elements == nullptr || elements->size() > kSmallWork || !elements->is_row_major()) return false;
  constexpr int64_t kLanes = 8;
  const auto* const each = elements->as<const uint64_t>();
  const int64_t count = elements->size();
  const auto sign = [&](int64_t i) { return each[i] | (extent - 1 - each[i]); };
  std::array<uint64_t, kLanes> signs{};
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) signs[lane] |= sign(i + lane);
  }
  for (; i < count; ++i) signs[0] |= sign(i);
  return std::ranges::all_of(signs, [](uint64_t bits) { return bits >> 63 == 0; });
}

/// As int64, counted from the start.
Array checked_positions(const Array& indices, int64_t extent, int axis) {
  if (!is_integer(indices.type())) {
    fail(ErrorKind::Index, "an array of indices must hold integers, not {}", name_of(indices.type()));
  }
  Array positions = astype(indices, DType::I64);
  if (indices.size() == 0) return positions;
  if (are_within(positions, extent))
    return placed_elements(positions).buffer->borrowed() ? prim::map(ScalarOp::Copy, positions) : positions;
  const std::array bounds = {min(positions), max(positions)};
  compute(bounds);
  const auto least = bounds[0].item().as<int64_t>();
  if (least < 0 && is_unsigned(indices.type())) {
    fail(ErrorKind::Index, "index {} is out of bounds for axis {} with size {}", static_cast<uint64_t>(least),
         axis, extent);
  }
  checked_position(least, extent, axis);
  checked_position(bounds[1].item().as<int64_t>(), extent, axis);
  if (least < 0) positions = where(positions < 0, positions + extent, positions);
  if (indices.is_computed() && !placed_elements(indices).buffer->borrowed()) return positions;
  // The indices may come from borrowed memory, and be changed before they are used.
  return minimum(maximum(positions, 0), extent - 1);
}

void check_mask(const Array& mask, const Shape& shape, int first_axis) {
  for (int i = 0; i < mask.rank(); ++i) {
    if (mask.shape()[i] != shape[first_axis + i]) {
      fail(ErrorKind::Index, "a mask of shape {} does not match axis {} of the shape {}",
           to_string(mask.shape()), first_axis + i, to_string(shape));
    }
  }
}

/// The key's mask, if that is all it holds.
const Array* only_mask(Key key, const Shape& shape) {
  const Array* mask = key.size() == 1 ? std::get_if<Array>(key.data()) : nullptr;
  if (mask == nullptr || mask->type() != DType::Bool || std::cmp_greater(mask->rank(), shape.size()))
    return nullptr;
  check_mask(*mask, shape, 0);
  return mask;
}

/// `fold_at` with positions on the leading axes, and terms in the shape that those gather.
void fold_rows(Array& x, std::span<const Array> positions, Reduction kind, const Array& terms) {
  const Array targets = prim::merged_indices(positions, x.shape());
  const Array rows = reshape(terms, {targets.size(), -1});
  const auto combined = [&](const Array& old, const Array& folded) {
    const Array change = reshape(astype(folded, old.type()), old.shape());
    // A sum of no terms is 0, and -0 + 0 would lose the sign of an element that no position names.
    return kind == Reduction::Sum ? old - (0 - change) : prim::map(combiner(kind), old, change);
  };
  // Grouping a position costs about as much as a pass over this many elements.
  constexpr int64_t kGrouping = 32;
  if (x.size() <= kGrouping * (targets.size() + kSmallWork) + terms.size()) {
    x = combined(x, prim::fold_into(kind, rows, targets, x.size() / rows.shape()[1]));
    return;
  }
  const std::vector<Array> groups = unique(targets, false, true);
  const Array folded = prim::fold_into(kind, rows, groups[1], groups[0].size());
  Array result = combined(prim::gather(x, positions), prim::gather(folded, {&groups[1], 1}));
  prim::scatter(x, positions, std::move(result));
}

/// A key with arrays, as positions on the leading axes of a view.
class Selection {
 public:
  Selection(const Shape& shape, Key key) : view_(shape) {
    if (const Array* mask = only_mask(key, shape); mask != nullptr && !sparse::has_form(*mask)) {
      // Flat positions save a division for each axis of the mask.
      view_ =
          reshape(std::move(view_), joined({mask->size()}, Shape(shape.begin() + mask->rank(), shape.end())));
      positions_ = nonzero(flatten(*mask));
    } else {
      split(shape, key);
    }
    const int picked_rank = positions_.front().rank();
    const auto rest = view_.shape().begin() + std::ssize(positions_);
    gathered_ = joined(positions_.front().shape(), Shape(rest, view_.shape().end()));
    check_shape(gathered_);
    order_ = other_axes({}, static_cast<int>(gathered_.size()));
    std::rotate(order_.begin(), order_.begin() + picked_rank, order_.begin() + picked_rank + place_);
  }

  Array read(const Array& x) const {
    const Array source = view_.read(x);
    if (std::optional<Array> taken = from_storage(source)) return *std::move(taken);
    if (picks_within_rows(source)) return gather_row_by_row(source);
    return permute_dims(prim::gather(source, positions_), order_);
  }

  void write(Array& x, Array value) const {
    value = as_gathered(value, x.type());
    if (value.size() == 0) return;
    view_.modify(x, [&](Array& part) { prim::scatter(part, positions_, std::move(value)); });
  }

  void fold(Array& x, Reduction kind, const Array& value) const {
    const Array terms = as_gathered(value, x.type());
    if (terms.size() == 0) return;
    view_.modify(x, [&](Array& part) { fold_rows(part, positions_, kind, terms); });
  }

 private:
  Array as_gathered(const Array& value, DType type) const {
    return moveaxis(assigned_value(value, type, extents(gathered_, order_)),
                    other_axes({}, std::ssize(order_)), order_);
  }

  std::optional<Array> from_storage(const Array& source) const {
    const auto storage = catalog::storage_of(source);
    const Array& rows = positions_.front();
    const bool suits = positions_.size() == 1 && place_ == 0 && rows.rank() == 1 && rows.size() > 0;
    return storage && suits && !tape::is_traced(source) ? storage->take(rows) : std::nullopt;
  }

  /// As `x[:, columns]` does on a row-major matrix, where a whole column at a time would waste the cache.
  bool picks_within_rows(const Array& source) const {
    if (place_ == 0 || element_count(gathered_) <= kSmallWork || sparse::has_form(source)) return false;
    // Federated rows cannot be picked by position, not even all of them.
    if (!source.is_computed()) return !SiteSource::behind({&source, 1});
    const Strides& strides = tape::peek(source).strides;
    return std::abs(strides[positions_.size()]) > std::abs(strides[0]);
  }

  /// The axes before the arrays are indexed too, by all their positions.
  Array gather_row_by_row(const Array& source) const {
    const int arrays = static_cast<int>(positions_.size());
    const int rank = place_ + positions_.front().rank();
    Axes order = other_axes({}, source.rank());
    std::rotate(order.begin(), order.begin() + arrays, order.begin() + arrays + place_);
    std::vector<Array> positions;
    positions.reserve(place_ + arrays);
    for (int axis = 0; axis < place_; ++axis)
      positions.push_back(expand_dims(arange(source.shape()[arrays + axis]), other_axes({axis}, rank)));
    positions.insert(positions.end(), positions_.begin(), positions_.end());
    return prim::gather(permute_dims(source, order), broadcast_arrays(positions));
  }

  void split(const Shape& shape, Key key) {
    const int skipped = ellipsis_length(key, shape);
    std::vector<Index> basic;
    Axes picked;             // Of the view.
    std::vector<int> spots;  // Of the arrays in the key. Beside an array, an integer counts as one.
    int axis = 0;
    int view_axis = 0;
    const auto pick = [&](Index entry, Array positions) {
      basic.push_back(std::move(entry));
      picked.push_back(view_axis++);
      positions_.push_back(std::move(positions));
    };
    for (int spot = 0; spot < std::ssize(key); ++spot) {
      const Index& entry = key[spot];
      const auto* array = std::get_if<Array>(&entry);
      const bool is_position = std::holds_alternative<int64_t>(entry);
      if (array != nullptr || is_position) {
        if (spots.empty()) place_ = view_axis;
        spots.push_back(spot);
      }
      if (array == nullptr) {
        basic.push_back(entry);
        const int length = std::holds_alternative<Ellipsis>(entry) ? skipped : 1;
        if (!std::holds_alternative<NewAxis>(entry)) axis += length;
        if (!is_position) view_axis += length;
      } else if (array->type() != DType::Bool) {
        pick(Slice{}, checked_positions(*array, shape[axis], axis));
        ++axis;
      } else if (array->rank() == 0) {
        pick(NewAxis{}, arange(array->item().as<int64_t>()));
      } else {
        check_mask(*array, shape, axis);
        for (const Array& positions : nonzero(*array)) pick(Slice{}, positions);
        axis += array->rank();
      }
    }
    if (spots.back() - spots.front() >= std::ssize(spots)) place_ = 0;
    view_ = index(std::move(view_), basic);
    const Axes order = joined(picked, other_axes(picked, view_.rank()));
    view_ = permute_dims(std::move(view_), order);
    try {
      positions_ = broadcast_arrays(positions_);
    } catch (const Error& error) {
      fail(ErrorKind::Index, "the index arrays do not fit: {}", error.what());
    }
  }

  View view_;
  std::vector<Array> positions_;  ///< Of one shape.
  int place_ = 0;  ///< Where that shape's axes go in the result: first, unless the arrays are adjacent.
  Shape gathered_;
  Axes order_;  ///< From `gathered_` to the result.
};

/// For a key of nothing but arrays of integers, or of one mask, on the leading axes; else none. It needs no
/// view.
std::vector<Array> leading_positions(const Array& x, Key key) {
  if (plain_elements(x) == nullptr || std::cmp_greater(key.size(), x.rank())) return {};
  if (const Array* mask = only_mask(key, x.shape()))
    return mask->rank() == 1 ? nonzero(*mask) : std::vector<Array>();
  const auto is_like_first = [&](const Index& entry) {
    const auto* indices = std::get_if<Array>(&entry);
    return indices != nullptr && is_integer(indices->type()) &&
           indices->shape() == std::get<Array>(key[0]).shape();
  };
  std::vector<Array> positions;
  if (!std::ranges::all_of(key, is_like_first)) return positions;
  for (const int axis : all_axes(key.size()))
    positions.push_back(checked_positions(std::get<Array>(key[axis]), x.shape()[axis], axis));
  return positions;
}

Array element(const Dense& dense, Key key) {
  int64_t offset = 0;
  for (int axis = 0; axis < dense.rank(); ++axis) {
    offset += checked_position(std::get<int64_t>(key[axis]), dense.shape[axis], axis) * dense.strides[axis];
  }
  Dense copy = Dense::allocate(dense.type, {});
  std::memcpy(copy.data, dense.data + (offset * size_of(dense.type)), size_of(dense.type));
  return Array(std::move(copy));
}

}  // namespace

Array index(const Array& x, Key key) {
  if (!is_basic(key)) {
    const std::vector<Array> positions = leading_positions(x, key);
    return positions.empty() ? Selection(x.shape(), key).read(x) : prim::gather(x, positions);
  }
  if (is_element(key, x.rank()) && x.is_computed())
    return tape::is_traced(x) ? copy(index(View(x.shape()), key).read(x)) : element(x.elements(), key);
  return index(View(x.shape()), key).read(x);
}

void assign(Array& x, Key key, Array value) {
  if (is_basic(key)) {
    index(View(x.shape()), key).write(x, std::move(value));
  } else if (const Array* mask = only_mask(key, x.shape()); mask != nullptr && value.rank() == 0) {
    // One value needs no positions, so this fuses.
    const Shape shape = joined(mask->shape(), Shape(x.rank() - mask->rank(), 1));
    x = where(reshape(*mask, shape), astype(value, x.type()), x);
  } else {
    const std::vector<Array> positions = leading_positions(x, key);
    if (positions.empty()) return Selection(x.shape(), key).write(x, std::move(value));
    const Shape shape =
        joined(positions[0].shape(), Shape(x.shape().begin() + std::ssize(positions), x.shape().end()));
    value = assigned_value(value, x.type(), shape);
    prim::scatter(x, positions, std::move(value));
  }
}

void fold_at(Array& x, Key key, Reduction kind, const Array& value) {
  if (!is_basic(key)) return Selection(x.shape(), key).fold(x, kind, to_dense(value));
  const Array part = index(x, key);
  assign(x, key, prim::map(combiner(kind), part, assigned_value(value, x.type(), part.shape())));
}

Array take(const Array& x, const Array& indices, int axis) {
  std::vector<Index> key(checked_axis(axis, x.rank()), Slice{});
  key.emplace_back(indices.type() == DType::Bool || indices.size() == 0 ? astype(indices, DType::I64)
                                                                        : indices);
  return index(x, key);
}

Array take_along_axis(const Array& x, const Array& indices, int axis) {
  axis = checked_axis(axis, x.rank());
  if (indices.rank() != x.rank()) {
    fail(ErrorKind::Shape, "indices of shape {} need as many axes as the shape {}",
         to_string(indices.shape()), to_string(x.shape()));
  }
  std::vector<Array> positions;
  for (int i = 0; i < x.rank(); ++i) {
    const int64_t extent = x.shape()[i];
    positions.push_back(i == axis ? checked_positions(indices, extent, axis)
                                  : expand_dims(arange(extent), other_axes({i}, x.rank())));
  }
  return prim::gather(x, broadcast_arrays(positions));
}

}  // namespace tempe::ops
