#pragma once

#include <memory>
#include <span>
#include <string>

#include "prim/program.h"
#include "runtime/run.h"

namespace tempe::compiler {

/// Optimises and fuses a program, and schedules its kernels for this CPU. Generates no machine code.
runtime::Plan make_plan(const Program& program);

/// The kernel from a cache, or else compiled.
std::shared_ptr<const jit::Kernel> load_kernel(const KernelBody& body);

/// Loads a plan's kernels, compiling those that are new in parallel.
runtime::Executable load_plan(runtime::Plan plan);

/// Runs the named passes on IR in text form, and prints it again. The last may be "plan", which describes the
/// plan.
std::string run_passes(const std::string& text, std::span<const std::string> passes);

}  // namespace tempe::compiler
