#pragma once

#include "data/dense.h"
#include "interpreter.h"

/// The memory that NumPy arrays show of Tempe's values.
namespace tempe::python {

/// The owner of a NumPy array over these elements.
nb::capsule lend(const Dense& elements);

/// NumPy's `ufunc.at` writes to a vector even if it is read-only, which would change a Tempe array and every
/// pending value that reads it. From here on it refuses a read-only array over lent memory, and no other.
void guard_lent_memory();

}  // namespace tempe::python
