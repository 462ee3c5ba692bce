#pragma once

#include <string>

#include "runtime/plan.h"

namespace tempe::runtime {

/// The plan in words: each pipeline with what it fuses, reads and writes, then the passes and the peak
/// memory.
std::string describe(const Plan& plan);

}  // namespace tempe::runtime
