#pragma once

#include <string>

#include "compiler/codegen/target.h"

namespace llvm {
class Module;
}

namespace tempe::compiler {

/// The object file for a module, for `jit::find_kernel`. Runs LLVM's back end alone: the module is already
/// explicit vector code. Sets the triple, data layout and CPU attributes. Safe from several threads, each
/// with its own context.
std::string emit_object(llvm::Module& module, const Target& target);

}  // namespace tempe::compiler
