#pragma once

#include <span>

#include "interpreter.h"

namespace tempe::python {

/// Calls Tempe's counterpart of a NumPy function or ufunc, or of a method under `jit`, without the general
/// dispatch, which takes longer than small work does. `keywords` is a tuple that names the last arguments.
///
/// Null unless the arguments are plain and one is Tempe's, or if the counterpart refuses them. The caller
/// then takes the general way, so the function must have no effects.
nb::object try_shortcut(nb::handle function, std::span<PyObject* const> arguments, nb::handle keywords);

/// `__array_ufunc__` and `__array_function__`, which try that first.
void bind_numpy_protocols(nb::handle type);

}  // namespace tempe::python
