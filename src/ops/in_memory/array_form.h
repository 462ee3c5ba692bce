#pragma once

#include <functional>
#include <optional>

#include "array/expression.h"
#include "ops/in_memory/cells.h"

namespace tempe::ops::in_memory {

/// The formula as array operations on the columns that `read` gives, by their positions in `schema`. Nothing
/// unless every bit is as the query engine would have it. It computes whether an integer could overflow.
std::optional<Cells> array_form(const Expression& formula, const Schema& schema,
                                const std::function<const Column&(int)>& read);

}  // namespace tempe::ops::in_memory
