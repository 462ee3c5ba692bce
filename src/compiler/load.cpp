#include "base/parallel.h"
#include "base/stack.h"
#include "compiler/codegen/emit_kernel.h"
#include "compiler/compile.h"

namespace tempe::compiler {

std::shared_ptr<const jit::Kernel> load_kernel(const KernelBody& body) {
  const Target& target = host_target();
  return jit::find_kernel(body.key() + target.triple + target.cpu + target.features,
                          [&] { return with_ample_stack([&] { return emit_kernel(body, target); }); });
}

runtime::Executable load_plan(runtime::Plan plan) {
  std::vector<std::shared_ptr<const jit::Kernel>> kernels(plan.kernels.size());
  parallel_for(std::ssize(kernels), [&](int64_t i) { kernels[i] = load_kernel(plan.kernels[i]); });
  return {std::move(plan), std::move(kernels)};
}

}  // namespace tempe::compiler
