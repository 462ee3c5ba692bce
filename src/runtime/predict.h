#pragma once

#include <string>

#include "base/work.h"
#include "runtime/plan.h"

/// How long a plan should take, from its work and this machine's limits.
namespace tempe::runtime {

double predict_seconds(const Plan& plan);
double predict_seconds(const Work& work);

/// A step's work, with the cycles that the CPU's threads lose while it starts, for want of blocks, and on
/// each other's caches.
Work work_with_waiting(const Plan& plan, const Step& step);

/// A line for `explain`, with the longest step and what binds it.
std::string describe_time(const Plan& plan);
std::string describe_time(double seconds);

}  // namespace tempe::runtime
