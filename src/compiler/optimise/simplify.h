#pragma once

#include "ir/dialect.h"

namespace tempe::compiler {

/// Removes what is unused or computed twice, and rewrites by these rules. None changes a bit of any result.
///
///     view(view(x))                          becomes   view(x), or x if that shows it as it is
///     map(f, broadcast(x), broadcast(y))     becomes   broadcast(map(f, x, y))
///     map(f, transpose(x), y)                becomes   transpose(map(f, x, transpose(y))), to run in x's
///     order concat(concat(x, y), z)                becomes   concat(x, y, z), along one axis reshape(map(f,
///     x, scalar))             becomes   map(f, reshape(x), scalar), if x is row-major in memory contract(x,
///     transpose(y))              becomes   contract(x, copy(transpose(y))), if y is much the smaller
void simplify(ir::ProgramOp program);

}  // namespace tempe::compiler
