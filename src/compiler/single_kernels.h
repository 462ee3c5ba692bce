#pragma once

#include <array>

#include "jit/kernel_cache.h"
#include "prim/reduction.h"

namespace tempe::compiler {

/// One primitive on its own, over three loops, with any extents and any strides off the vector loop.
/// Its accesses are the operands and then the result.
struct SingleKernel {
  enum class Kind : uint8_t {
    Map,      ///< Three parallel loops.
    Reduce,   ///< The last loop reduces, by `op`.
    Product,  ///< (m, n, k).
  };
  enum class Stride : uint8_t { Zero, One, Any };

  Kind kind = Kind::Map;
  ScalarOp op = ScalarOp::Copy;
  DType operand_type = DType::F64;
  DType result_type = DType::F64;
  uint8_t vector_loop = 2;          ///< Or 1, unless it is a map.
  std::array<Stride, 4> strides{};  ///< Of each access, along the vector loop.
};

/// Takes nanoseconds after a thread's first use. The kernel lives until the thread's next call.
const jit::Kernel& find_single_kernel(const SingleKernel& kernel);

/// Merges partial results in place: see `stage/merge.h` for the fields, of which the last has this type. The
/// arguments are a count, the address of each field of the target, and those of the source.
const jit::Kernel& find_merge_kernel(Reduction kind, DType type);

}  // namespace tempe::compiler
