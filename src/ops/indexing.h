#pragma once

#include "ops/key.h"
#include "ops/operand.h"
#include "prim/reduction.h"

/// Reading and writing parts of arrays. Index arrays are computed by the call, to check their bounds.
namespace tempe::ops {

/// `x[key]` as in NumPy. One element of a computed array is a copy, and keeps nothing else alive.
Array index(const Array& x, Key key);

/// `x[key] = value`: rebinds `x`, reusing its memory if nothing else can see it. The value is cast to the
/// type of `x` and broadcast. The last of equal positions wins. After an error `x` is unchanged.
void assign(Array& x, Key key, Array value);

/// `x[key] += value` for `Sum`, and likewise for `Prod`, `Min` and `Max`, but a position takes part as often
/// as the key names it. `x` holds real numbers. Many positions fuse, and a few are changed in place.
void fold_at(Array& x, Key key, Reduction kind, const Array& value);

/// `x[:, ..., indices]`, with the integer array at `axis`.
Array take(const Array& x, const Array& indices, int axis);

/// Picks from each line along `axis` by that line of `indices`, which has the rank of `x`: the partner of
/// `argsort`.
Array take_along_axis(const Array& x, const Array& indices, int axis);

}  // namespace tempe::ops
