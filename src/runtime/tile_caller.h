#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/location.h"
#include "catalog/operation.h"
#include "runtime/plan.h"

namespace tempe::runtime {

/// Runs a stage that calls an operation of the catalog, for one thread.
class TileCaller {
 public:
  TileCaller(const Stage& stage, std::span<const Dense> slots, const std::shared_ptr<Buffer>& scratch,
             std::span<const Location> sites);

  /// `arguments` point at a tile.
  void call(const int64_t* arguments);

 private:
  const Stage& stage_;
  const TileCall& call_;
  std::shared_ptr<const catalog::Operation> operation_;
  const Location& site_;
  std::vector<Dense> arrays_;  ///< The operands, and then the result.
};

}  // namespace tempe::runtime
