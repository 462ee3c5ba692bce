#pragma once

#include <string>

#include "compiler/codegen/target.h"
#include "prim/kernel_body.h"

namespace tempe::compiler {

/// The object file of a kernel, as explicit vector code. The ends of rows run through the same instructions
/// under a mask, so an element's result does not depend on where it lies. Each value is computed in the
/// outermost loop that can hold it.
std::string emit_kernel(const KernelBody& body, const Target& target);

}  // namespace tempe::compiler
