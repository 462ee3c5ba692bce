#pragma once

#include "runtime/plan.h"

namespace tempe::runtime {

/// Runs a stage of BLAS on the tile at `origin`. A product's tiles are large and few, so each may have
/// several `threads`. That changes no bit.
void run_blas(const Stage& stage, const int64_t* arguments, const int64_t* origin, int64_t threads);

}  // namespace tempe::runtime
