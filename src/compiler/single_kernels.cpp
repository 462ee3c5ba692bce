#include "compiler/single_kernels.h"

#include <map>
#include <unordered_map>

#include "base/stack.h"
#include "compiler/compile.h"
#include "compiler/stage/merge.h"
#include "compiler/stage/schedule.h"

namespace tempe::compiler {
namespace {

using Kind = SingleKernel::Kind;

KernelBody body_of(const SingleKernel& kernel) {
  constexpr int64_t kAny = 2;
  Nest nest({.extents = {kAny, kAny, kAny}});
  const auto access = [&](int id, DType type) {
    Strides strides(3, kAny);
    strides[kernel.vector_loop] = static_cast<int64_t>(kernel.strides[id]);
    return Storage{
        .space = runtime::Address::Space::Slot, .id = id, .type = type, .layout = {.strides = strides}};
  };
  const int arity = kernel.kind == Kind::Map ? info(kernel.op).arity : (kernel.kind == Kind::Product ? 2 : 1);
  std::array<int, 3> in = {-1, -1, -1};
  for (int i = 0; i < arity; ++i) {
    in[i] = nest.load(access(i, kernel.op == ScalarOp::Select && i == 0 ? DType::Bool : kernel.operand_type));
  }
  int value = in[0];
  if (kernel.kind == Kind::Map) {
    value = kernel.op == ScalarOp::Cast ? nest.cast(value, kernel.result_type)
                                        : nest.map(kernel.op, in[0], in[1], in[2]);
  } else {
    nest.reduced = loop_bit(2);
    if (kernel.kind == Kind::Product) value = nest.map(ScalarOp::Mul, in[0], in[1]);
    value = nest.reduce(kernel.op, value, kernel.result_type);
  }
  nest.store(access(arity, kernel.result_type), value, kernel.kind != Kind::Map);
  return compact_kernel(nest, kernel.vector_loop, host_target());
}

}  // namespace

const jit::Kernel& find_single_kernel(const SingleKernel& kernel) {
  uint64_t key = kernel.vector_loop;
  const auto append = [&](auto field, int bits) { key = (key << bits) | static_cast<uint64_t>(field); };
  append(kernel.kind, 2);
  append(kernel.op, 8);
  append(kernel.operand_type, 8);
  append(kernel.result_type, 8);
  for (const SingleKernel::Stride stride : kernel.strides) append(stride, 2);

  thread_local std::unordered_map<uint64_t, std::shared_ptr<const jit::Kernel>> kernels;
  if (const auto found = kernels.find(key); found != kernels.end()) return *found->second;
  // Types and strides make tens of thousands. Those still in use come back from the process's cache.
  constexpr size_t kMostKept = 1024;
  if (kernels.size() == kMostKept) kernels.clear();
  return *kernels.emplace(key, with_ample_stack([&] { return load_kernel(body_of(kernel)); })).first->second;
}

const jit::Kernel& find_merge_kernel(Reduction kind, DType type) {
  thread_local std::map<std::pair<Reduction, DType>, std::shared_ptr<const jit::Kernel>> kernels;
  std::shared_ptr<const jit::Kernel>& known = kernels[{kind, type}];
  if (!known) known = load_kernel(merge_kernel(kind, type, host_target()));
  return *known;
}

}  // namespace tempe::compiler
