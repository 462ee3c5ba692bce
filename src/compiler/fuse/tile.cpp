#include "compiler/fuse/tile.h"

#include <bit>

#include "compiler/fuse/footprint.h"
#include "compiler/fuse/split_call.h"
#include "prim/serial.h"

namespace tempe::compiler {
namespace {

constexpr double kStagedTileBytes = 32 << 10;    // A few such arrays stay in the nearest caches.
constexpr double kStreamedTileBytes = 64 << 10;  // Nothing is read twice, so only the calls' overhead counts.
constexpr double kDeepTileBytes = 128 << 10;
constexpr int64_t kShortRun = 64;
constexpr double kBlockWork = 1 << 16;  // Additions that outweigh waking a thread.
constexpr double kBriefWork = 4 * kBlockWork;
constexpr double kMinorBy = 4;
constexpr int64_t kMostBlocks = 256;
constexpr int64_t kLargeResult = 1 << 16;
constexpr double kPartialBytes = 64 << 20;

struct Member {
  mlir::Operation* op;
  Footprint footprint;
  Axes loops;
};

class Tiler {
 public:
  Tiler(ir::PipelineOp pipeline, bool is_serial)
      : pipeline_(pipeline), is_serial_(is_serial), extents_(pipeline.getExtents().vec()) {
    for (mlir::Operation& op : *pipeline.getBody()) {
      const auto loops = op.getAttrOfType<mlir::DenseI32ArrayAttr>(ir::kLoops);
      if (!loops) continue;
      const std::vector<Read> reads = trace_reads(&op);
      const Member& member = members_.emplace_back(&op, Footprint(&op, reads), loops.asArrayRef().vec());
      work_ += member.footprint.work;
      staged_ |= member.footprint.staged || (member.footprint.reduced != 0 && members_.size() > 1);
    }
    const Member& largest = *std::ranges::max_element(
        members_, {}, [](const Member& m) { return m.footprint.tile_bytes(m.footprint.extents); });
    data_bytes_ = largest.footprint.tile_bytes(largest.footprint.extents);
    order_ = all_axes(extents_.size());
    std::ranges::stable_sort(order_, std::greater(),
                             [&](int d) { return largest.footprint.order[largest.loops[d]]; });
    is_deep_ = largest.footprint.is_deep;
    // A large result is finished piece by piece, while the piece is in the cache, and needs no copies.
    const int64_t large = is_serial_ ? kLargeResult / 16 : kLargeResult;
    if (!mlir::isa<ir::ReduceOp>(largest.op) || ir::count_of(largest.op->getResult(0)) <= large) return;
    for (const int d : order_)
      innermost_ |= (largest.footprint.reduced & loop_bit(largest.loops[d])) != 0 ? loop_bit(d) : 0;
  }

  void run() {
    tile_ = extents_;
    for (const int d : order_) tile_[d] = tile_extent(d);
    std::erase_if(order_, [&](int d) { return tile_[d] == extents_[d]; });
    std::ranges::stable_sort(order_, {}, [&](int d) { return (innermost_ & loop_bit(d)) != 0; });
    choose_blocks();

    const auto in_order = [&](const auto& all) {
      return llvm::map_to_vector(order_, [&](int d) { return all[d]; });
    };
    pipeline_.setExtents(in_order(extents_));
    pipeline_.setTile(in_order(tile_));
    pipeline_.setBlock(in_order(block_));
    for (const Member& member : members_) {
      member.op->setAttr(ir::kLoops,
                         mlir::DenseI32ArrayAttr::get(pipeline_.getContext(), in_order(member.loops)));
    }
  }

 private:
  int64_t tile_extent(int dimension) const {
    int64_t least = 1;
    int64_t tolerable = 1;
    int64_t unit = 1;
    double bytes = 1;
    for (const auto& [op, footprint, loops] : members_) {
      Shape tile = footprint.extents;
      for (size_t d = 0; d < loops.size(); ++d) tile[loops[d]] = tile_[d];
      // A member that touches little, such as one value for each row, makes do with what suits the others.
      const bool matters = kMinorBy * footprint.tile_bytes(footprint.extents) > data_bytes_;
      least = std::max(least, matters ? footprint.least[loops[dimension]] : 1);
      tolerable = std::max(tolerable, matters ? footprint.tolerable(loops[dimension]) : 1);
      unit = common_unit(unit, footprint.unit[loops[dimension]], extents_[dimension]);
      bytes = std::max(bytes, footprint.tile_bytes(tile, loop_bit(loops[dimension])));
    }
    const double share = (staged_ ? kStagedTileBytes : kStreamedTileBytes) / bytes;
    if (share >= 1) return extents_[dimension];
    if (is_deep_) {
      const auto fitting =
          static_cast<int64_t>(static_cast<double>(extents_[dimension]) * kDeepTileBytes / bytes);
      least = std::min(least, std::max(kShortRun, fitting / kShortRun * kShortRun));
    }
    if (dimension == order_.back()) {
      const double cached = static_cast<double>(extents_[dimension]) * kCachedTileBytes / 2 / bytes;
      const auto fitting = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(cached)));
      least = std::min(least, std::max(fitting, tolerable));
    }
    // Whole vectors and whole unrolled rounds, where the tile is long enough.
    const auto fitting =
        static_cast<uint64_t>(std::max(1.0, static_cast<double>(extents_[dimension]) * share));
    const auto rounded = static_cast<int64_t>(fitting >= 64 ? fitting / 64 * 64 : std::bit_floor(fitting));
    const int64_t extent = round_up(std::max(rounded, least), unit);
    return 4 * extent > 3 * extents_[dimension] ? extents_[dimension] : extent;
  }

  /// How many copies of its partial result a member can have.
  double most_copies(const Member& member) const {
    if (mlir::isa<ir::FoldRunsOp>(member.op)) return kMostBlocks;  // A block keeps only its first run apart.
    if (mlir::isa<ir::FoldIntoOp>(member.op)) {
      // A row of a copy costs about as much to clear and merge as a row of the source costs to fold.
      const int64_t rows = ir::shape_of(member.op->getResult(0))[0];
      const int64_t each = member.footprint.extents[0] / rows;
      return static_cast<double>(each == 0 ? 1 : std::max<int64_t>(2, each / (rows > kLargeResult ? 8 : 32)));
    }
    const double bytes = 8.0 * static_cast<double>(ir::count_of(member.op->getResult(0)));
    const double affordable = std::max(data_bytes_ / 256 / bytes, std::min(16.0, work_ / 4 / bytes));
    return std::min(affordable, kPartialBytes / bytes);
  }

  /// Whether it is brief, and reads a value that one thread has just made. Other threads would take longer to
  /// fetch their shares from that one's cache than to work on them. Reductions keep their blocks, and so
  /// their bits.
  bool stays_on_one_thread() const {
    const auto reduces = [](const Member& member) { return member.footprint.reduced != 0; };
    if (work_ >= kBriefWork || std::ranges::any_of(members_, reduces)) return false;
    int64_t at_hand = 0;
    for (mlir::Operation& op : *ir::PipelineOp(pipeline_).getBody()) {
      for (const mlir::Value operand : op.getOperands()) {
        mlir::Operation* source = operand.getDefiningOp();
        while (mlir::isa_and_present<ir::ViewOp, ir::ReshapeOp>(source))
          source = source->getOperand(0).getDefiningOp();
        auto maker = mlir::dyn_cast_if_present<ir::PipelineOp>(source);
        if (maker && maker.getExtents().empty() && !mlir::isa<ir::ViewOp>(op))
          at_hand += ir::count_of(operand);
      }
    }
    return 2 * at_hand > element_count(extents_);
  }

  void choose_blocks() {
    block_ = extents_;
    if (is_serial_ || stays_on_one_thread()) return;
    auto wanted = static_cast<int64_t>(std::clamp<double>(work_ / kBlockWork, 1, kMostBlocks));
    std::vector<double> copies(members_.size());
    std::ranges::transform(members_, copies.begin(),
                           [&](const Member& member) { return most_copies(member); });
    for (const int d : order_) {
      const auto reduces = [&](int m) {
        return (members_[m].footprint.reduced & loop_bit(members_[m].loops[d])) != 0;
      };
      const int64_t tiles = ceil_div(extents_[d], tile_[d]);
      int64_t parts = std::min(tiles, wanted);
      for (const int m : all_axes(members_.size())) {
        if (reduces(m))
          parts = static_cast<int64_t>(std::clamp<double>(copies[m], 1, static_cast<double>(parts)));
      }
      if (parts < tiles)
        parts = static_cast<int64_t>(std::bit_floor<uint64_t>(parts));  // Threads mostly come in powers of 2.
      block_[d] = ceil_div(tiles, parts) * tile_[d];
      wanted = ceil_div(wanted, parts);
      for (const int m : all_axes(members_.size())) copies[m] /= reduces(m) ? static_cast<double>(parts) : 1;
    }
  }

  ir::PipelineOp pipeline_;
  bool is_serial_;
  Shape extents_;
  std::vector<Member> members_;
  double work_ = 0;
  double data_bytes_ = 0;
  bool staged_ = false;
  bool is_deep_ = false;
  LoopSet innermost_ = 0;  ///< Dimensions that go inside the others, wherever they lie in memory.
  Axes order_;
  Shape tile_;
  Shape block_;
};

}  // namespace

void choose_tiles(ir::ProgramOp program) {
  const mlir::ArrayAttr rewrites = program.getRewritesAttr();
  const bool is_serial =
      rewrites && llvm::is_contained(
                      rewrites, mlir::StringAttr::get(program.getContext(), llvm::StringRef(kOneThreadEach)));
  for (const ir::PipelineOp pipeline : program.getOps<ir::PipelineOp>()) Tiler(pipeline, is_serial).run();
}

}  // namespace tempe::compiler
