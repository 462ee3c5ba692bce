#pragma once

#include <optional>

#include "ops/key.h"
#include "variable.h"

/// `random.shuffle` and NumPy's `shuffle` know a Tempe array only as a sequence, and swap its rows by
///
///     x[i], x[j] = x[j], x[i]
///
/// Rows are views, so that repeats one row and loses the other. For those callers, row `i` is set aside
/// before it is overwritten. The same line in a user's program does what it does in NumPy.
namespace tempe::python {

/// After `view = x[key]`.
void note_view(const Variable& x, ops::Key key, nb::handle view);

/// Before a view is destroyed.
void forget_view(const Variable& view);

/// Before `x[key] = value`. Gives what to assign in place of the value, if anything.
std::optional<Array> swapped_row(Variable& x, ops::Key key, nb::handle value);

}  // namespace tempe::python
