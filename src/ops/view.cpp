#include "ops/view.h"

#include <algorithm>
#include <utility>

#include "array/direct.h"
#include "array/in_place.h"
#include "array/labelled.h"
#include "array/plain.h"
#include "array/primitives.h"
#include "array/small_work.h"
#include "base/error.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/manipulation.h"

namespace tempe::ops {
namespace {

Axes long_axes(const Shape& shape) {
  Axes axes = other_axes({}, static_cast<int>(shape.size()));
  std::erase_if(axes, [&](int axis) { return shape[axis] == 1; });
  return axes;
}

/// Before one is added.
void check_stages(size_t count) {
  constexpr size_t kMaxStages = 64;
  if (count < kMaxStages) return;
  throw Error(ErrorKind::Limit,
              fmt::format("a view can be sliced and reshaped in turn at most {} times", kMaxStages),
              "copy it first");
}

Array part_of(const Array& z, bool imaginary) { return imaginary ? prim::imag(z) : prim::real(z); }

/// Runs `change` while `x` is rearranged. No second holder is kept, so an update stays in place.
template <class Change, class Restore>
void rearranged(Array& x, Array arrangement, const Change& change, const Restore& restore) {
  x = std::move(arrangement);
  try {
    change();
  } catch (...) {
    x = restore();
    throw;
  }
  x = restore();
}

}  // namespace

View::Stage::Stage(const Shape& shape)
    : source(shape), ranges(whole_ranges(shape)), axes(other_axes({}, static_cast<int>(shape.size()))) {}

bool View::Stage::is_sliced() const {
  return map || !std::ranges::equal(ranges, source, [](Range range, int64_t extent) {
           return range.count == extent && range.step == 1;
         });
}

Shape View::Stage::shape() const {
  Shape result(axes.size());
  std::ranges::transform(axes, result.begin(),
                         [&](int axis) { return axis == kNewAxis ? 1 : ranges[axis].count; });
  return result;
}

Axes View::Stage::order() const {
  // The source axes that are shown change places among themselves; the others stay where they are.
  Axes shown = axes;
  std::erase(shown, kNewAxis);
  Axes places = shown;
  std::ranges::sort(places);
  return moved_order(shown, places, static_cast<int>(source.size()));
}

Array View::Stage::source_of(const Array& x) const {
  return map ? prim::view(reshape(x, unmapped), source, *map) : reshape(x, source);
}

Array View::Stage::read(const Array& x) const {
  Array part = source_of(x);
  if (is_sliced()) part = prim::slice(part, ranges);
  const auto arranged = [&] {
    return reshape(std::ranges::is_sorted(axes) ? part : permute_dims(part, order()), shape());
  };
  return part.labels() ? labelled::moved(arranged(), part, axes) : arranged();
}

Array View::Stage::unarrange(const Array& part) const {
  Shape counts(ranges.size());
  std::ranges::transform(ranges, counts.begin(), &Range::count);
  if (std::ranges::is_sorted(axes)) return reshape(part, counts);
  const Axes moved = order();
  return moveaxis(reshape(part, extents(counts, moved)), other_axes({}, static_cast<int>(moved.size())),
                  moved);
}

void View::Stage::write(Array& x, Array part) const {
  part = unarrange(part);
  if (!is_sliced()) {
    x = reshape(part, x.shape());
    return;
  }
  if (!map && x.shape() == source) return prim::update(x, ranges, std::move(part));
  const Shape shape = x.shape();
  if (map) {
    std::vector<Index> key;
    for (const int axis : all_axes(unmapped.size()))
      key.emplace_back(
          prim::slice(prim::view(arange(unmapped[axis]), source, map->only_axes(axis, 1)), ranges));
    return rearranged(
        x, reshape(x, unmapped), [&] { assign(x, key, std::move(part)); }, [&] { return reshape(x, shape); });
  }
  rearranged(
      x, reshape(x, source), [&] { prim::update(x, ranges, std::move(part)); },
      [&] { return reshape(x, shape); });
}

View::View(Shape shape) : shape_(std::move(shape)), strides_(row_major_strides(shape_)) {
  stages_.emplace_back(shape_);
}

View::View(Shape shape, Strides strides) : View(std::move(shape)) { strides_ = std::move(strides); }

void View::check_writable() const {
  if (is_read_only_)
    throw Error(ErrorKind::Value, "this view is read-only, as in NumPy", "write to a copy of it");
}

bool View::reshapes_without_copy(const Shape& shape) const {
  return reshaped_strides(shape_, strides_, checked_reshape(shape_, shape)).has_value();
}

bool View::is_contiguous() const {
  const Axes axes = long_axes(shape_);
  return extents(strides_, axes) == extents(row_major_strides(shape_), axes);
}

View View::rebased() const {
  View whole(shape_, strides_);
  whole.is_read_only_ = is_read_only_;
  return whole;
}

std::optional<Dense> View::within(const Dense& x) const {
  const Stage& stage = stages_.front();
  if (stages_.size() > 1 || stage.map || imaginary_ || stage.source != x.shape) return std::nullopt;
  Dense part{x.buffer, x.data, x.type, shape_, Strides(shape_.size())};
  for (int axis = 0; axis < x.rank(); ++axis)
    part.data += stage.ranges[axis].start * x.strides[axis] * size_of(x.type);
  for (int axis = 0; axis < rank(); ++axis) {
    const int source = stage.axes[axis];
    if (shape_[axis] > 1) part.strides[axis] = stage.ranges[source].step * x.strides[source];
  }
  return part;
}

Array View::read(const Array& x) const {
  if (element_count(shape_) == 0) return zeros(shape_, type_for(x.type()));
  if (const Dense* elements = plain_elements(x)) {
    if (std::optional<Dense> part = within(*elements)) {
      const bool is_whole =
          !stages_.front().is_sliced() && std::ranges::is_sorted(stages_.front().axes) && shape_ == x.shape();
      return is_whole ? x : Array(std::move(*part));
    }
  }
  Array part = imaginary_ ? part_of(x, *imaginary_) : x;
  for (const Stage& stage : stages_) part = stage.read(part);
  return part;
}

void View::write(Array& x, Array value) const {
  check_writable();
  const int64_t size = element_count(shape_);
  const Dense* const source = plain_elements(value);
  if (source != nullptr && plain_elements(x) != nullptr && size > 0 && size <= kSmallWork &&
      size < x.size() && value.type() == x.type() && (value.rank() == 0 || value.shape() == shape_) &&
      source->buffer != plain_elements(x)->buffer) {
    if (const std::optional<Dense> target = within(prim::make_private(x)))
      return direct::map(ScalarOp::Copy, std::array{source}, *target);
  }
  value = assigned_value(value, type_for(x.type()), shape_);
  if (element_count(shape_) == 0) return;
  if (imaginary_) return modify(x, [&](Array& part) { part = std::move(value); });
  modify(std::span(stages_).first(stages_.size() - 1), x,
         [&](Array& part) { stages_.back().write(part, std::move(value)); });
}

void View::modify(Array& x, const std::function<void(Array&)>& change) const {
  check_writable();
  if (element_count(shape_) == 0) {
    Array nothing = read(x);
    return change(nothing);
  }
  if (!imaginary_) return modify(stages_, x, change);
  modify(stages_, x, [&, imaginary = *imaginary_](Array& z) {
    Array part = part_of(z, imaginary);
    change(part);
    z = imaginary ? prim::complex(prim::real(z), part) : prim::complex(part, prim::imag(z));
  });
}

void View::modify(std::span<const Stage> stages, Array& x, const std::function<void(Array&)>& change) {
  if (stages.empty()) {
    change(x);
    return;
  }
  const Stage& stage = stages.front();
  if (stage.is_sliced()) {
    Array part = stage.read(x);
    modify(stages.subspan(1), part, change);
    stage.write(x, std::move(part));
    return;
  }
  const Shape shape = x.shape();
  rearranged(
      x, stage.read(x), [&] { modify(stages.subspan(1), x, change); },
      [&] { return reshape(stage.unarrange(x), shape); });
}

View part(View view, bool imaginary) {
  view.imaginary_ = imaginary;
  return view;
}

View mapped(View view, const Shape& shape, IndexMap map, bool is_read_only) {
  check_shape(shape);
  check_stages(view.stages_.size());
  view.strides_ = map.apply({.strides = view.strides_}).strides;
  View::Stage& stage = view.stages_.emplace_back(shape);
  stage.map = std::move(map);
  stage.unmapped = std::exchange(view.shape_, shape);
  view.is_read_only_ |= is_read_only;
  return view;
}

View index(View view, Key key) {
  const int skipped = ellipsis_length(key, view.shape_);
  View::Stage& stage = view.stages_.back();
  const Shape shape = std::exchange(view.shape_, {});
  const Strides strides = std::exchange(view.strides_, {});
  const Axes axes = std::exchange(stage.axes, {});
  for (auto* list : {&view.shape_, &view.strides_}) list->reserve(shape.size() + key.size());
  stage.axes.reserve(shape.size() + key.size());
  const auto add_axis = [&](int source, int64_t extent, int64_t stride) {
    stage.axes.push_back(source);
    view.shape_.push_back(extent);
    view.strides_.push_back(stride);
  };
  int axis = 0;
  const auto take = [&](Range part, bool keep_axis) {
    if (axes[axis] != View::Stage::kNewAxis) {
      Range& range = stage.ranges[axes[axis]];
      range = {range.start + (part.start * range.step), part.count,
               part.count > 1 ? part.step * range.step : 1};
    }
    if (keep_axis) add_axis(axes[axis], part.count, strides[axis] * part.step);
    ++axis;
  };
  for (const Index& entry : key) {
    if (const auto* position = std::get_if<int64_t>(&entry)) {
      take({checked_position(*position, shape[axis], axis), 1}, false);
    } else if (const auto* slice = std::get_if<Slice>(&entry)) {
      take(to_range(*slice, shape[axis]), true);
    } else if (std::holds_alternative<NewAxis>(entry)) {
      add_axis(View::Stage::kNewAxis, 1, 0);
    } else {
      expect(std::holds_alternative<Ellipsis>(entry), "a basic key");
      for (int i = 0; i < skipped; ++i) take({0, shape[axis]}, true);
    }
  }
  while (std::cmp_less(axis, shape.size())) take({0, shape[axis]}, true);
  check_shape(view.shape_);
  return view;
}

View permute_dims(View view, const Axes& order) {
  const Axes checked = checked_order(order, view.rank());
  const Axes before = view.stages_.back().axes;
  std::ranges::transform(checked, view.stages_.back().axes.begin(), [&](int axis) { return before[axis]; });
  view.shape_ = extents(view.shape_, checked);
  view.strides_ = extents(view.strides_, checked);
  return view;
}

View reshape(View view, const Shape& shape) {
  Shape target = checked_reshape(view.shape_, shape);
  const Axes before = long_axes(view.shape_);
  const Axes after = long_axes(target);
  View::Stage& last = view.stages_.back();
  if (extents(view.shape_, before) == extents(target, after)) {
    Axes axes(target.size(), View::Stage::kNewAxis);
    for (size_t i = 0; i < after.size(); ++i) axes[after[i]] = last.axes[before[i]];
    last.axes = std::move(axes);
  } else if (!last.is_sliced() && std::ranges::is_sorted(last.order())) {
    last = View::Stage(target);
  } else {
    check_stages(view.stages_.size());
    view.stages_.emplace_back(target);
  }
  view.strides_ = reshaped_strides(view.shape_, view.strides_, target).value_or(row_major_strides(target));
  view.shape_ = std::move(target);
  return view;
}

View matrix_transpose(View view) {
  const Axes order = matrix_transpose_order(view.shape());
  return permute_dims(std::move(view), order);
}

View moveaxis(View view, const Axes& sources, const Axes& destinations) {
  const Axes order = moved_order(sources, destinations, view.rank());
  return permute_dims(std::move(view), order);
}

View expand_dims(View view, const Axes& axes) {
  std::vector<Index> key(expanded_shape(view.shape(), axes).size(), Slice{});
  for (const int axis : checked_axes(axes, static_cast<int>(key.size()))) key[axis] = NewAxis{};
  return index(std::move(view), key);
}

View squeeze(View view, const OptionalAxes& axes) {
  const Shape shape = squeezed_shape(view.shape(), axes);
  if (!axes) return reshape(std::move(view), shape);
  std::vector<Index> key(view.rank(), Slice{});
  for (const int axis : checked_axes(axes, view.rank())) key[axis] = int64_t{0};
  return index(std::move(view), key);
}

View flip(View view, const OptionalAxes& axes) {
  std::vector<Index> key(view.rank(), Slice{});
  for (const int axis : checked_axes(axes, view.rank())) key[axis] = Slice{.step = -1};
  return index(std::move(view), key);
}

Array assigned_value(const Array& value, DType type, const Shape& shape) {
  Shape given = value.shape();
  while (given.size() > shape.size() && given.front() == 1) given.erase(given.begin());
  if (!broadcasts_to(given, shape)) {
    fail(ErrorKind::Shape, "cannot assign a value of shape {} to a selection of shape {}",
         to_string(value.shape()), to_string(shape));
  }
  return broadcast_to(reshape(astype(value, type), given), shape);
}

}  // namespace tempe::ops
