#pragma once

#include "ir/dialect.h"

namespace tempe::compiler {

/// Removes what is unused or computed twice, and rewrites by these rules. None changes a bit of any result.
///
///     view(view(x))                 view(x), or x if that shows it as it is
///     f(broadcast(x))               broadcast(f(x))
///     f(transpose(x), y)            transpose(f(x, transpose(y))), to run in the order in which x lies
///     concat(concat(x, y), z)       concat(x, y, z), along one axis
///     reshape(f(x))                 f(reshape(x)), if that needs no copy
///     gather(f(x), i)               f(gather(x, i)), if that is a small part of x
///     contract(x, transpose(y))     contract(x, copy(transpose(y))), if y is much the smaller
void simplify(ir::ProgramOp program);

}  // namespace tempe::compiler
