#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "array/array.h"
#include "prim/index_map.h"
#include "prim/reduction.h"
#include "prim/scalar_op.h"

/// The few operations that make graph nodes. They neither promote nor check on the user's behalf: `ops` does
/// both first, and a broken precondition here is an `InternalError`. Empty arrays are fine everywhere, unless
/// noted.
///
/// Small work on computed operands runs at once, and a view of a computed value is computed and copies
/// nothing.
///
/// Those that only move elements take complex arrays too: all but `map` (other than `Copy`), `reduce` and
/// `contract`.
namespace tempe::prim {

/// Element-wise. The operands have one type (see `scalar_ops.def`), and shapes that broadcast together as in
/// NumPy. `ScalarOp::Copy` gives a row-major value in a buffer of its own.
Array map(ScalarOp op, const Array& x);
Array map(ScalarOp op, const Array& x, const Array& y);
Array select(const Array& condition, const Array& x, const Array& y);
/// A complex number becomes a bool by both its parts, and no other real type.
Array cast(const Array& x, DType type);

/// Of two floats of one type, whose shapes broadcast together.
Array complex(const Array& real, const Array& imag);
/// The parts of a complex array. They copy nothing.
Array real(const Array& z);
Array imag(const Array& z);
/// A complex array as floats, with a new last axis for the two parts; and back.
Array as_reals(const Array& z);
Array as_complex(const Array& x);

/// Drops `axes`, which are distinct and ascending. Only `Sum`, `Prod` and `Deviations` can reduce no
/// elements.
Array reduce(Reduction kind, const Array& x, const Axes& axes);

/// Folds runs along the first axis: row i of the result is the fold of `x[offsets[i] : offsets[i + 1]]`, and
/// the identity if that is empty. The offsets are computed int64, and rise from 0 to the length of `x`. The
/// kind is `Sum`, `Prod`, `Min` or `Max`, with the result type of `reduce`.
Array fold_runs(Reduction kind, const Array& x, const Array& offsets);

/// Likewise, but row i of the result, which has `count`, is the fold of all `x[e]` with `targets[e] == i`.
/// The targets are int64, and nothing checks that they are within bounds.
Array fold_into(Reduction kind, const Array& x, const Array& targets, int64_t count);

/// [batch..., m, k] times [batch..., k, n], with equal batch extents and one type that is not bool.
Array contract(const Array& x, const Array& y);

/// `x` through any map, which stays within its bounds.
Array view(const Array& x, Shape shape, IndexMap map);

/// One range for each axis, within bounds unless it is empty.
Array slice(const Array& x, std::span<const Range> ranges);
/// Axis i of the result is axis `order[i]` of `x`.
Array transpose(const Array& x, const Axes& order);
/// As in NumPy: may add leading axes. A constant array is a broadcast scalar, and takes no memory.
Array broadcast(const Array& x, const Shape& shape);
/// Row-major order, and the same number of elements.
Array reshape(const Array& x, const Shape& shape);

/// At least one part; all of one type, and of one shape but for `axis`.
Array concatenate(std::span<const Array> parts, int axis);

/// 0, 1, ... `count - 1` as int64. Ranges and random numbers are maps over it.
Array iota(int64_t count);

/// `x[indices[0], indices[1], ...]`: int64 arrays of one shape index the leading axes, and the result's shape
/// is theirs followed by the remaining axes. Every index must be within bounds and not negative: nothing
/// checks it.
Array gather(const Array& x, std::span<const Array> indices);

/// Such indices into an array of this shape as one vector, which indexes their axes merged into one.
Array merged_indices(std::span<const Array> indices, const Shape& shape);

/// `x` with the slice replaced by `value`, which has its type and broadcasts to the slice. It runs at once,
/// and in place if nothing else can see the elements of `x`: then `x` is the only holder. After an error `x`
/// is unchanged.
void update(Array& x, std::span<const Range> ranges, Array value);

/// Likewise `x[indices...] = value`, with indices as for `gather`. The last of equal indices wins.
void scatter(Array& x, std::span<const Array> indices, Array value);

/// An operation of the catalog. One with a single result is recorded; one with several, or with complex
/// operands or results, runs at once.
std::vector<Array> call(std::string_view operation, std::span<const Array> operands);

}  // namespace tempe::prim
