#pragma once

#include <optional>

#include "array/array.h"
#include "interpreter.h"

/// Types and elements, to and from NumPy.
namespace tempe::python {

/// Loads NumPy's C interface, which the rest needs.
void connect_numpy();

/// Of anything that `numpy.dtype` takes. Raises an error for a type that Tempe lacks.
DType to_dtype(nb::handle object);
nb::object to_numpy(DType type);

/// Whether it is a NumPy array or scalar.
bool is_numpy(nb::handle object);

/// Whether it is one of SciPy's sparse arrays or matrices.
bool is_scipy(nb::handle object);

/// The value of anything that `numpy.asarray` takes. It is copied, unless `borrow`: then it is an error if
/// the memory cannot be used as it is.
Array from_numpy(nb::handle object, std::optional<DType> type = {}, bool borrow = false);

/// A NumPy array over the same memory.
nb::object to_numpy(const Dense& elements, bool is_writable = false);

/// A NumPy scalar.
nb::object to_numpy_scalar(Scalar number);

/// Whether it is a NumPy array, of no subclass but `memmap`, or a NumPy scalar, whose type Tempe has.
bool is_plain_numpy(nb::handle object);

/// Of a NumPy array or scalar.
int rank_of(nb::handle object);

/// The memory of a NumPy array, with no buffer; none if it cannot be used as it is.
std::optional<Dense> memory_of(nb::handle array, bool& is_writable);

}  // namespace tempe::python
