#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/shape.h"
#include "prim/scalar_op.h"

namespace tempe {

/// What an operation adds to the time that its kernel takes to compile.
constexpr int code_size(ScalarOp op) { return 4 + info(op).cost; }

/// The `code_size` at which a kernel takes no more work. Compile time grows faster than a kernel, and a long
/// formula that repeats itself is cut into equal pieces that share one.
inline constexpr int kLargeKernel = 640;

/// One value that a loop nest computes at each of its points.
struct Instruction {
  enum class Kind : uint8_t {
    Load,      ///< The element at `access`, moved by `operands[0]` elements if there is that operand.
    Index,     ///< The position of `access` itself, as int64.
    Constant,  ///< `bits`.
    Count,     ///< How many points the reducing loops have, as int64.
    Map,       ///< `op` on the operands.
    Reduce,    ///< `operands[0]` folded by `op` over the reducing loops, in any order; float32 may widen to
               ///< float64.
  };

  Kind kind = Kind::Constant;
  DType type = DType::F64;
  ScalarOp op = ScalarOp::Copy;
  int access = -1;
  std::array<int, 3> operands = {-1, -1, -1};  ///< Earlier instructions.
  uint64_t bits = 0;

  auto operator<=>(const Instruction&) const = default;
};

struct Store {
  int access = 0;
  int value = 0;
  bool reduced = false;  ///< Happens once after the reducing loops, and not at each of their points.
  int interleaved =
      1;  ///< This many stores in a row write the neighbouring elements that start at one access.
  bool streaming = false;  ///< Its whole vectors are aligned, and go past the caches.
  int moved_by = -1;       ///< As for a load. It is the same in every lane.
};

/// A loop nest as a code generator takes it. Addresses, and the extents and strides that are `kDynamic`, are
/// arguments.
///
///     for each point of the parallel loops:
///       for each point of the reducing loops:  fold the reductions; do the plain stores
///       do the reduced stores
struct KernelBody {
  static constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

  struct Loop {
    int64_t extent = kDynamic;  ///< At least 1.
    bool reduces = false;
    int unroll = 1;  ///< Copies of the body in one round, jammed into the innermost loop.
  };

  struct Access {
    Strides strides;  ///< For each loop, in elements.
    int ahead = 0;    ///< If not 0, each load of a vector asks for the memory so many bytes further on.
    /// If not -1, all the elements up to the next lane's are loaded: by that access first, and by this one at
    /// `place`. They then share their vectors.
    int group = -1;
    int place = 0;
  };

  /// Memory that a later call will read. The nest asks for it bit by bit as it works. The access's address is
  /// its start, and its first stride the way to go for each vector of points, in 256ths of a byte.
  struct Prefetch {
    int access = 0;
    int most_bytes = 0;  ///< A bound on that stride, in bytes.
  };

  /// A load of rows or elements that lie far apart. Each round of `loop` asks for what a later one will load.
  struct Lookahead {
    int load = 0;  ///< An instruction, which is moved by a distance that only `loop` changes.
    int loop = 0;
    int bytes = 0;
  };

  /// Limits the last loop to one run for each point of the first: from the element of `offsets` there to the
  /// next, both counted from the position of `origin`.
  struct Runs {
    int offsets = -1;  ///< An access of int64, or -1 for a plain loop.
    int origin = -1;
  };

  std::vector<Loop> loops;  ///< Outermost first, and the parallel before the reducing.
  std::vector<Access> accesses;
  std::vector<Instruction> instructions;
  std::vector<Store> stores;
  std::vector<Prefetch> prefetches;
  std::vector<Lookahead> lookaheads;
  Runs runs;

  int vector_loop = 0;  ///< The last parallel loop or the last reducing one.
  int lanes = 1;
  bool always_masked = false;   ///< Half the code, for a little speed.
  bool upper_triangle = false;  ///< Points whose first counter exceeds their second may be left out.

  // The arguments are int64: extents, then each access's address (or first position), then each access's
  // strides.
  int address_argument(int access) const { return static_cast<int>(loops.size()) + access; }
  int stride_argument(int access, int loop) const {
    return address_argument(static_cast<int>(accesses.size())) + (access * static_cast<int>(loops.size())) +
           loop;
  }

  /// Equal for equal bodies, and for no others.
  std::string key() const;
};

}  // namespace tempe
