#pragma once

#include <cstdint>
#include <string>

namespace tempe::compiler {

/// The CPU that code is generated for.
struct Target {
  enum class Isa : uint8_t { Portable, Avx2, Avx512, Neon };

  Isa isa = Isa::Portable;
  int vector_bytes = 16;
  int vector_registers = 16;
  std::string triple;
  std::string cpu;
  std::string features;  ///< In LLVM's spelling, in a fixed order.
};

/// The CPU at hand. `TEMPE_ISA=avx2` or `portable` holds it to less than it can do.
const Target& host_target();

}  // namespace tempe::compiler
