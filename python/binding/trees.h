#pragma once

#include "interpreter.h"

namespace tempe::python {

/// Arrays nested in dicts, lists and tuples, in which None stands for no array.
void bind_trees(nb::module_& module);

}  // namespace tempe::python
