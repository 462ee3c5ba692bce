#pragma once

#include <string>
#include <vector>

#include "lang/program.h"

namespace tempe::lang {

/// Raises an error if the result is higher than `kMaxHeight`.
Expr make_call(std::string name, std::vector<Expr> operands, Location location);

}  // namespace tempe::lang
