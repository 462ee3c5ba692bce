#pragma once

#include <memory>

#include "prim/program.h"
#include "runtime/run.h"

namespace tempe {

/// The executable of a program, made only if no program of the same structure and shapes has run lately.
std::shared_ptr<const runtime::Executable> find_executable(const Program& program);

}  // namespace tempe
