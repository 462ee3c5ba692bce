#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/axes.h"
#include "ops/key.h"
#include "prim/index_map.h"

namespace tempe::ops {

/// A way of looking at any array of one shape: the sum of basic indexing, transposing and reshaping. It holds
/// no array, and can be written through:
///
///     const View row = index(View(x.shape()), key);
///     row.write(x, row.read(x) * 2);
class View {
 public:
  /// All of the array, as it is.
  explicit View(Shape shape);
  /// Likewise, of one that counts as stored with these strides rather than row-major.
  View(Shape shape, Strides strides);

  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }

  /// Whether NumPy's reshape would be a view too, if the array were stored row-major.
  bool reshapes_without_copy(const Shape& shape) const;

  /// Whether its elements would follow each other, if the array were stored row-major.
  bool is_contiguous() const;

  bool is_read_only() const { return is_read_only_; }
  /// Raises an error if it is read-only.
  void check_writable() const;

  /// All of the array that `read` gives. It remembers the strides for `reshapes_without_copy`.
  View rebased() const;

  Array read(const Array& x) const;
  /// The type that `read` gives.
  DType type_for(DType type) const { return imaginary_ ? real_type(type) : type; }

  /// Rebinds `x` as `assign` does.
  void write(Array& x, Array value) const;

  /// Lets `change` rebind what the view shows to a value of the same shape and type, and writes that back.
  void modify(Array& x, const std::function<void(Array&)>& change) const;

  /// One part of what the view shows of a complex array.
  friend View part(View view, bool imaginary);
  /// The key is basic.
  friend View index(View view, Key key);
  friend View permute_dims(View view, const Axes& order);
  friend View reshape(View view, const Shape& shape);
  /// Any affine view, such as a diagonal or a broadcast. The map stays within bounds.
  friend View mapped(View view, const Shape& shape, IndexMap map, bool is_read_only);

 private:
  /// Reshapes to `source`, slices, and arranges the axes. Only a reshape that merges or splits axes needs
  /// another.
  struct Stage {
    static constexpr int kNewAxis = -1;

    explicit Stage(const Shape& shape);

    bool is_sliced() const;
    Shape shape() const;
    Axes order() const;
    /// The array in the shape `source`.
    Array source_of(const Array& x) const;
    Array read(const Array& x) const;
    /// From the stage's own shape back to that of its ranges.
    Array unarrange(const Array& part) const;
    void write(Array& x, Array part) const;

    /// If there is one, it leads from `source` to the array, reshaped to `unmapped`.
    std::optional<IndexMap> map;
    Shape unmapped;
    Shape source;
    std::vector<Range> ranges;
    Axes axes;  ///< The source axis that each axis shows. Source axes left out have one position.
  };

  /// What it shows of the elements, if that is only a matter of strides.
  std::optional<Dense> within(const Dense& x) const;

  static void modify(std::span<const Stage> stages, Array& x, const std::function<void(Array&)>& change);

  std::vector<Stage> stages_;  ///< At least one. They mean nothing once the view is empty.
  Shape shape_;
  Strides strides_;
  std::optional<bool> imaginary_;  ///< Which part it shows of a complex array, if only one.
  bool is_read_only_ = false;
};

View part(View view, bool imaginary);
View mapped(View view, const Shape& shape, IndexMap map, bool is_read_only);

// As their namesakes in `manipulation.h`.
View index(View view, Key key);
View permute_dims(View view, const Axes& order);
View reshape(View view, const Shape& shape);
View matrix_transpose(View view);
View moveaxis(View view, const Axes& sources, const Axes& destinations);
View expand_dims(View view, const Axes& axes);
View squeeze(View view, const OptionalAxes& axes);
View flip(View view, const OptionalAxes& axes);

/// The value of an assignment, as the type and shape of what it replaces. Raises an error if it does not
/// broadcast.
Array assigned_value(const Array& value, DType type, const Shape& shape);

}  // namespace tempe::ops
