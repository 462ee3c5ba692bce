#include "compiler/codegen/target.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace tempe::compiler {
namespace {

using Isa = Target::Isa;

Target detect() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> flags;
  for (const auto& feature : features) flags.push_back((feature.second ? "+" : "-") + feature.first().str());
  std::ranges::sort(flags);

  Target target{.triple = llvm::sys::getProcessTriple(),
                .cpu = llvm::sys::getHostCPUName().str(),
                .features = fmt::to_string(fmt::join(flags, ","))};
  const auto has = [&](auto... names) { return (features.lookup(names) && ...); };
  if (has("avx512f", "avx512dq", "avx512bw", "avx512vl")) {
    target.isa = Isa::Avx512;
    target.vector_bytes = 64;
    target.vector_registers = 32;
  } else if (has("avx2", "fma")) {
    target.isa = Isa::Avx2;
    target.vector_bytes = 32;
  } else if (target.triple.starts_with("aarch64")) {
    target.isa = Isa::Neon;
    target.vector_registers = 32;
  }
  return target;
}

Target held_to(std::string_view limit, Target host) {
  if (limit.empty()) return host;
  if (limit != "avx2" && limit != "portable") {
    fail(ErrorKind::Value, "TEMPE_ISA must be `avx2` or `portable`, not `{}`", limit);
  }
  if (limit == "portable") return {.triple = host.triple, .cpu = "generic"};
  if (host.isa != Isa::Avx512) return host;
  return {.isa = Isa::Avx2, .vector_bytes = 32, .triple = host.triple, .cpu = "x86-64-v3"};
}

}  // namespace

const Target& host_target() {
  static const Target* const target = [] {
    const char* limit = std::getenv("TEMPE_ISA");
    return new Target(held_to(limit != nullptr ? limit : "", detect()));
  }();
  return *target;
}

}  // namespace tempe::compiler
