#pragma once

#include <vector>

#include "compiler/codegen/emit_terms.h"

namespace tempe::compiler {

/// Loads of neighbours in one row, such as `A[j - 1]`, `A[j]` and `A[j + 1]`, in a loop that runs in vectors.
/// Each round loads one new vector of the row, and shuffles the neighbours out of it and the earlier ones:
///
///     kept      kept      loaded
///     [......x] [xxxxxxx.] [........]      A[j - 1]
///     [.......] [.xxxxxxx] [x.......]      A[j + 1]
///
/// This applies where a vector fills a cache line, since every load but one would then straddle two.
class SlidingLoads {
 public:
  /// The builder is before the loop. The loaded vectors line up with `store`, if there is one.
  SlidingLoads(const loops::Program& program, const loops::Statement& loop, loops::Lanes& lanes, int width,
               const loops::Statement* store, TermEmitter& terms, VectorBuilder& builder);

  bool empty() const { return rows_.empty(); }

  /// Before the first round. This and `advance` read ahead, so the loop must have two vectors of rounds left.
  void start();
  /// At the start of each round. Gives the loads their values, in `TermEmitter::vectors`.
  void advance();

 private:
  struct Row {
    std::map<int64_t, loops::Term> loads;  ///< By their distance from the start of the first kept vector.
    std::vector<llvm::AllocaInst*> kept;
  };

  void add_row(const std::map<int64_t, loops::Term>& by_offset, std::optional<int64_t> aligned);
  llvm::Value* load(const Row& row, int64_t distance);

  const loops::Program& program_;
  int width_;
  TermEmitter& terms_;
  VectorBuilder& b_;
  std::vector<Row> rows_;
  int64_t registers_ = 0;
};

}  // namespace tempe::compiler
