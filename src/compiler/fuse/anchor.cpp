#include "compiler/fuse/anchor.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "compiler/fuse/reads.h"
#include "compiler/fuse/split_call.h"
#include "prim/kernel_body.h"

namespace tempe::compiler {
namespace {

using mlir::Operation;
using mlir::Value;

constexpr size_t kFewSlices = 3;
constexpr size_t kMostSlices = 8;
constexpr size_t kManyReaders = 8;
constexpr int kLongChain = 8;
constexpr int64_t kWideProduct = 1024;

void mark(Operation* op) { op->setDiscardableAttr(kAnchor, mlir::UnitAttr::get(op->getContext())); }

bool is_plain(ir::ViewOp view) {
  return view.index_map().is_plain(ir::shape_of(view), ir::shape_of(view.getSource()));
}

bool is_transposition(const IndexMap& map) {
  Axes loops;
  for (int axis = 0; axis < map.axes(); ++axis) {
    if (map.loop_of(axis) >= 0) loops.push_back(map.loop_of(axis));
  }
  return !llvm::is_sorted(loops);
}

/// Names a chain of views. The shift keeps it off the keys that a `DenseMap` reserves.
size_t extend(size_t path, Operation* view) { return size_t{llvm::hash_combine(path, view)} >> 1; }

double ratio(Value numerator, Value denominator) {
  return static_cast<double>(ir::count_of(numerator)) / static_cast<double>(ir::count_of(denominator));
}

/// Sees to it that a value is in memory, or is a view of one that is.
void require_in_memory(Value value) {
  Operation* op = value.getDefiningOp();
  auto view = mlir::dyn_cast_if_present<ir::ViewOp>(op);
  if (view && (ratio(view, view.getSource()) >= 1 || !is_elementwise(view.getSource().getDefiningOp())))
    op = view.getSource().getDefiningOp();
  if (is_elementwise(op)) mark(op);
}

/// Nothing if it needs a copy. An anchor is laid out afresh, but other views and reshapes keep the order of
/// their source.
std::optional<Strides> strides_in_memory(Value value) {
  Operation* op = value.getDefiningOp();
  auto view = mlir::dyn_cast_if_present<ir::ViewOp>(op);
  if (view ? !is_inlined(value) : !mlir::isa_and_present<ir::ReshapeOp>(op)) return ir::strides_of(value);
  const std::optional<Strides> source = strides_in_memory(op->getOperand(0));
  if (!source) return std::nullopt;
  if (view) return view.index_map().apply({.strides = *source}).strides;
  return reshaped_strides(ir::shape_of(op->getOperand(0)), *source, ir::shape_of(value));
}

void require_reshapable(ir::ReshapeOp reshape) {
  if (strides_in_memory(reshape)) return require_in_memory(reshape.getSource());
  mlir::OpBuilder builder(reshape);
  auto copy = builder.create<ir::MapOp>(reshape.getLoc(), reshape.getSource().getType(),
                                        info(ScalarOp::Copy).name, reshape.getSource());
  mark(copy);
  reshape.getSourceMutable().assign(copy);
}

/// How a value would be evaluated if it were inlined.
struct Demand {
  /// For each distinct chain of slices that leads to it (0 for none): how often each element is computed.
  llvm::SmallDenseMap<size_t, double, 2> repeats;
  llvm::SmallPtrSet<Operation*, kManyReaders> readers;
  llvm::SmallDenseSet<size_t, 2> orders;  ///< The distinct chains of transpositions that lead to it.

  bool is_sliced() const { return repeats.size() > repeats.count(0); }
  double total() const {
    double sum = 0;
    for (const auto& [path, repeat] : repeats) sum += repeat;
    return sum;
  }
};

/// An operand that is computed tile by tile ties the pipeline to its own loops. That suits a large one; a
/// small one is better made once. Of two large ones, one gives way unless the sum over k is what is worth
/// cutting.
double product_repeat(ir::ContractOp product, int position) {
  const Value own = product->getOperand(position);
  const Value other = product->getOperand(1 - position);
  const double smaller_by = std::max(ratio(other, own), ratio(product, own));
  if (smaller_by >= 4) return smaller_by;
  const Shape extents = loop_extents(product);
  const auto mnk = extents.end() - 3;
  const bool is_smaller = ratio(other, own) > 1 || (ratio(other, own) == 1 && position == 1);
  const bool large_result = mnk[0] * mnk[1] > (1 << 16) && !is_long_sum(extents);
  // A wide product would be left with too few tiles, and costs far more than storing its operand.
  const bool is_wide = uses_blas(product) && mnk[1 - position] >= kWideProduct;
  return (is_smaller || is_wide) && large_result ? 2 : 1;
}

double repeat_factor(Operation* op, int position) {
  if (auto product = mlir::dyn_cast<ir::ContractOp>(op)) return product_repeat(product, position);
  return mlir::isa<ir::ViewOp, ir::GatherOp>(op) ? ratio(op->getResult(0), op->getOperand(position)) : 1;
}

/// The inlined operations that lead to each value.
class Chains {
 public:
  struct Chain {
    int length = 0;  ///< Of the longest path.
    int cost = 0;    ///< Of those that no earlier reader has been charged for.
  };

  Chain add(Operation* op) {
    auto map = mlir::dyn_cast<ir::MapOp>(op);
    Chain chain{.cost = map ? code_size(map.scalar_op()) : 0};
    for (const Value operand : op->getOperands()) {
      if (!is_inlined(operand)) continue;
      chain.length = std::max(chain.length, chains_[operand].length);
      chain.cost += std::exchange(chains_[operand].cost, 0);
    }
    chain.length += mlir::isa<ir::ViewOp>(op) ? 0 : 1;
    return chains_[op->getResult(0)] = chain;
  }

 private:
  llvm::DenseMap<Value, Chain> chains_;
};

/// Narrow indices in memory are widened by the instruction that loads them.
bool widens_indices(Operation* op) {
  auto map = mlir::dyn_cast<ir::MapOp>(op);
  return map && map.scalar_op() == ScalarOp::Cast && ir::type_of(op->getResult(0)) == DType::I64 &&
         is_integer(ir::type_of(op->getOperand(0))) && !is_elementwise(op->getOperand(0).getDefiningOp());
}

/// In `where(w != 0, x * w, 0)` the repeated `w` is in a register anyway, and comparing it with a number
/// again is quicker than loading the outcome.
bool tests_repeated_value(Operation* op) {
  auto map = mlir::dyn_cast<ir::MapOp>(op);
  if (!map || info(map.scalar_op()).result != ScalarOpInfo::Result::Bool) return false;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    if (auto view = operand.getDefiningOp<ir::ViewOp>()) return ir::count_of(view.getSource()) == 1;
    return llvm::any_of(operand.getUsers(), [&](Operation* user) {
      return mlir::isa<ir::ViewOp>(user) && ratio(user->getResult(0), operand) > 1;
    });
  });
}

/// One cheap step from one array in memory, as in `x - mean`, is quicker to take again in a few slices than
/// to store and load.
bool is_cheap_in_slices(Operation* op, const Demand& demand) {
  auto map = mlir::dyn_cast<ir::MapOp>(op);
  if (!map || info(map.scalar_op()).cost > 1 || demand.repeats.size() > kFewSlices ||
      demand.orders.size() > 1 ||
      llvm::any_of(demand.repeats, [](const auto& path) { return path.second > 1; }))
    return false;
  const auto arrays = llvm::to_vector(llvm::make_filter_range(op->getOperands(), [](Value operand) {
    auto view = operand.getDefiningOp<ir::ViewOp>();
    return !view || ir::count_of(view.getSource()) > 1;
  }));
  return arrays.size() == 1 && !is_elementwise(arrays[0].getDefiningOp());
}

bool is_worth_a_nest(Operation* op, const Demand& demand) {
  if (mlir::isa<ir::ViewOp, ir::IotaOp>(op) || widens_indices(op) || tests_repeated_value(op) ||
      is_cheap_in_slices(op, demand))
    return false;
  if (mlir::isa<ir::ConcatOp>(op) && demand.is_sliced()) return true;
  return demand.total() >= 1.5 || std::max(demand.repeats.size(), demand.orders.size()) > kMostSlices;
}

}  // namespace

void choose_anchors(ir::ProgramOp program) {
  mlir::Block& body = *program.getBody();
  for (Operation& op : body) {
    if (mlir::isa<ir::ReduceOp, ir::ContractOp>(op) || is_fold(&op) || is_split_call(&op)) mark(&op);
    if (mlir::isa<ir::YieldOp>(op)) llvm::for_each(op.getOperands(), require_in_memory);
    if (auto call = mlir::dyn_cast<ir::CallOp>(op)) {
      for (const int position : all_axes(op.getNumOperands())) {
        if (!is_cut_with_result(call, position)) require_in_memory(op.getOperand(position));
      }
    }
    if (auto gather = mlir::dyn_cast<ir::GatherOp>(op)) require_in_memory(gather.getSource());
    if (auto reshape = mlir::dyn_cast<ir::ReshapeOp>(op)) require_reshapable(reshape);
  }

  llvm::DenseMap<Operation*, Demand> demands;
  for (Operation& op : llvm::reverse(body)) {
    Demand demand = demands.lookup(&op);
    if (is_elementwise(&op) && is_worth_a_nest(&op, demand)) mark(&op);
    if (op.getDiscardableAttr(kAnchor)) demand = {.repeats = {{0, 1.0}}, .readers = {&op}, .orders = {0}};
    auto view = mlir::dyn_cast<ir::ViewOp>(op);
    const bool slices = view && !is_plain(view);
    const bool reorders = view && is_transposition(view.index_map());
    for (mlir::OpOperand& operand : op.getOpOperands()) {
      if (!is_elementwise(operand.get().getDefiningOp()) || demand.repeats.empty()) continue;
      Demand& inner = demands[operand.get().getDefiningOp()];
      const double factor = repeat_factor(&op, static_cast<int>(operand.getOperandNumber()));
      for (const auto& [path, repeat] : demand.repeats) {
        double& known = inner.repeats[slices ? extend(path, &op) : path];
        known = std::max(known, repeat * factor);
      }
      for (const size_t path : demand.orders) inner.orders.insert(reorders ? extend(path, &op) : path);
      for (Operation* reader : demand.readers) {
        if (inner.readers.size() < kManyReaders) inner.readers.insert(reader);
      }
    }
  }

  Chains chains;
  for (Operation& op : body) {
    if (!is_elementwise(&op)) continue;
    const auto [length, cost] = chains.add(&op);
    const Demand& demand = demands[&op];
    // No nest can keep a value for another if they read it in slices.
    const int part = demand.repeats.size() > 1 ? 2 : 1;
    const bool much_read =
        part * length >= kLongChain && !op.hasOneUse() && part * demand.readers.size() >= kManyReaders;
    if ((much_read || cost >= kLargeKernel) && !mlir::isa<ir::ViewOp>(op) && demand.total() >= 1) mark(&op);
  }
}

}  // namespace tempe::compiler
