#include "compiler/text/check.h"

#include "base/error.h"
#include "catalog/operation.h"
#include "compiler/fuse/footprint.h"
#include "compiler/fuse/split_call.h"

namespace tempe::compiler {
namespace {

using mlir::failure;
using mlir::LogicalResult;
using mlir::Operation;
using mlir::success;
using mlir::Value;

// The passes recurse along chains of operations.
constexpr int64_t kMostOperations = 5000;
constexpr int kLongestChain = 1000;
constexpr double kMostBlocks = 1 << 16;

bool is_array(mlir::Type type) {
  const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
  if (!tensor || tensor.getEncoding() || tensor.getRank() > kMaxRank) return false;
  double count = 1;
  for (const int64_t extent : tensor.getShape()) count *= extent < 1 ? HUGE_VAL : static_cast<double>(extent);
  return count <= kMaxElements && llvm::any_of(kDTypes, [&](DType known) {
           return ir::tensor_type(type.getContext(), known, {}).getElementType() == tensor.getElementType();
         });
}

LogicalResult check_arrays(Operation* op, mlir::TypeRange types) {
  const auto other = llvm::find_if_not(types, is_array);
  if (other == types.end()) return success();
  return op->emitOpError("needs arrays of i1, si8 to ui64, f32 or f64, with at most ")
         << kMaxRank << " axes and 1 to 2^56 elements, not " << *other;
}

/// The sum of the sizes of an expression's terms, at the far corner.
double reach_of(mlir::AffineExpr expression, llvm::ArrayRef<int64_t> extents) {
  if (auto constant = mlir::dyn_cast<mlir::AffineConstantExpr>(expression))
    return std::abs(static_cast<double>(constant.getValue()));
  if (auto loop = mlir::dyn_cast<mlir::AffineDimExpr>(expression))
    return loop.getPosition() < extents.size() ? static_cast<double>(extents[loop.getPosition()]) : 0;
  auto binary = mlir::dyn_cast<mlir::AffineBinaryOpExpr>(expression);
  if (!binary) return 0;
  const double left = reach_of(binary.getLHS(), extents);
  const double right = reach_of(binary.getRHS(), extents);
  return expression.getKind() == mlir::AffineExprKind::Mul ? left * right : left + right;
}

LogicalResult check_outline_of(Operation* op, Operation* root) {
  if (!mlir::isa<ir::TempeDialect>(op->getDialect()) || (op != root && mlir::isa<ir::ProgramOp>(op)) ||
      (mlir::isa<ir::PipelineOp>(op) && op->getParentOp() != root)) {
    return op->emitOpError("cannot stand here");
  }
  for (mlir::Region& region : op->getRegions()) {
    if (!region.hasOneBlock() || region.front().empty() || !mlir::isa<ir::YieldOp>(region.front().back()))
      return op->emitOpError("needs one block, which ends in tempe.yield");
    if (op != root && region.getNumArguments() > 0) return op->emitOpError("takes no arguments");
    if (failed(check_arrays(op, region.getArgumentTypes()))) return failure();
  }
  if (failed(check_arrays(op, op->getResultTypes()))) return failure();
  const auto map = op->getAttrOfType<mlir::AffineMapAttr>("map");
  if (!map || op->getNumResults() != 1) return success();
  for (const mlir::AffineExpr row : map.getValue().getResults()) {
    if (reach_of(row, ir::shape_of(op->getResult(0))) > 0x1p62)
      return op->emitOpError("reads outside its source");
  }
  return success();
}

LogicalResult check_call(ir::CallOp call) {
  std::vector<ArrayType> operands;
  for (const Value input : call.getInputs()) operands.push_back({ir::type_of(input), ir::shape_of(input)});
  if (operands.empty()) return call.emitOpError("needs an operand");
  const ArrayType result = {ir::type_of(call), ir::shape_of(call)};
  try {
    const auto operation = catalog::find_operation(call.getCallee());
    if (operation->result_types(operands) != std::vector{result})
      return call.emitOpError("does not have the type that `") << call.getCallee() << "` gives";
    const std::vector<Split> splits = catalog::checked_splits(*operation, operands, result);
    if (call.getSplits() && call.getSplitsAttr() != ir::CallOp::splits_attribute(call.getContext(), splits))
      return call.emitOpError("does not have the splits that `") << call.getCallee() << "` declares";
  } catch (const Error& error) {
    return call.emitOpError("fails: ") << error.what();
  } catch (const InternalError&) {
    return call.emitOpError("has operands that `") << call.getCallee() << "` does not take";
  }
  return success();
}

bool can_be_member(Operation* op) {
  return is_elementwise(op) || is_fold(op) || is_split_call(op) ||
         mlir::isa<ir::ReduceOp, ir::ContractOp>(op);
}

llvm::ArrayRef<int> loops_of(Operation* op) {
  return op->getAttrOfType<mlir::DenseI32ArrayAttr>(ir::kLoops).asArrayRef();
}

LogicalResult check_pieces(ir::PipelineOp pipeline) {
  const llvm::ArrayRef<int64_t> extents = pipeline.getExtents();
  const llvm::ArrayRef<int64_t> tile = pipeline.getTile().value_or(extents);
  const llvm::ArrayRef<int64_t> block = pipeline.getBlock().value_or(extents);
  if (tile.size() != extents.size() || block.size() != extents.size())
    return pipeline.emitOpError("needs a tile and a block with one extent for each dimension");
  double blocks = 1;
  for (const auto [whole, small, large] : llvm::zip(extents, tile, block)) {
    if (small < 1 || small > whole)
      return pipeline.emitOpError("needs tiles of 1 to ") << whole << ", not " << small;
    if (large < 1 || large > 2 * kMaxElements || (large % small != 0 && large < whole))
      return pipeline.emitOpError("needs blocks that are a multiple of ") << small << ", not " << large;
    blocks *= std::ceil(static_cast<double>(whole) / static_cast<double>(large));
  }
  if (blocks > kMostBlocks) return pipeline.emitOpError("has more than 65536 blocks");
  return success();
}

LogicalResult check_member(Operation* op, ir::PipelineOp pipeline) {
  const auto attribute = op->getAttrOfType<mlir::DenseI32ArrayAttr>(ir::kLoops);
  if (!attribute || std::cmp_not_equal(attribute.size(), pipeline.getExtents().size()))
    return op->emitOpError("needs `loops`, an array<i32> with one loop for each dimension of its pipeline");
  if (op->use_empty()) return op->emitOpError("is a member that nothing uses");
  const std::vector<Read> reads = trace_reads(op);
  const Footprint footprint(op, reads);
  for (const auto [loop, extent] : llvm::zip(loops_of(op), pipeline.getExtents())) {
    if (loop < 0 || loop >= std::ssize(footprint.extents) || footprint.extents[loop] != extent ||
        llvm::count(loops_of(op), loop) > 1) {
      return op->emitOpError("has no loop ") << loop << " of its own with the pipeline's extent " << extent;
    }
    if ((footprint.cuttable & loop_bit(loop)) == 0)
      return op->emitOpError("cannot be cut along loop ") << loop;
  }
  for (const auto [loop, tile, extent] :
       llvm::zip(loops_of(op), pipeline.getTile().value_or(pipeline.getExtents()), pipeline.getExtents())) {
    if (tile != extent && tile % footprint.unit[loop] != 0)
      return op->emitOpError("needs tiles that are a multiple of ") << footprint.unit[loop];
  }
  for (const Read& read : reads) {
    Operation* source = read.value.getDefiningOp();
    if (is_inlined(read.value) || source == nullptr || source->getParentOp() != pipeline) continue;
    const auto in_step = [&](int own, int other) {
      const int axis = result_map(source).axis_of(other);
      return axis >= 0 && read.map.loop_of(axis) == own;
    };
    if (ends_late(source) || !std::ranges::equal(loops_of(op), loops_of(source), in_step))
      return op->emitOpError("reads more of another member than one tile has made");
  }
  return success();
}

LogicalResult check_pipeline(ir::PipelineOp pipeline) {
  Operation* yield = pipeline.getBody()->getTerminator();
  if (yield->getNumOperands() == 0 || yield->getOperandTypes() != pipeline.getResultTypes())
    return pipeline.emitOpError("must yield values of the types that it gives");
  for (const Value value : yield->getOperands()) {
    Operation* source = value.getDefiningOp();
    if (source == nullptr || source->getParentOp() != pipeline || is_inlined(value) ||
        llvm::count(yield->getOperands(), value) > 1) {
      return yield->emitOpError("takes only members of its pipeline, each once");
    }
  }
  llvm::DenseMap<Operation*, int> chains;
  for (Operation& op : pipeline.getBody()->without_terminator()) {
    if (!can_be_member(&op)) return op.emitOpError("cannot stand in a pipeline");
    if (op.use_empty()) return op.emitOpError("is not used");
    if (mlir::isa<ir::GatherOp>(op) && op.getOperand(0).getParentBlock() == pipeline.getBody())
      return op.emitOpError("needs a source from outside its pipeline");
    if (!is_inlined(op.getResult(0))) {
      if (failed(check_member(&op, pipeline))) return failure();
      continue;
    }
    int chain = 0;
    for (const Value operand : op.getOperands())
      chain = std::max(chain, chains.lookup(operand.getDefiningOp()));
    chains[&op] = ++chain;
    if (chain > kLongestChain)
      return op.emitOpError("ends a chain of more than ")
             << kLongestChain << " operations that are no members";
  }
  return check_pieces(pipeline);
}

/// What holds for an operation by itself.
LogicalResult check_alone(Operation* op, bool is_fused) {
  const bool is_inside = mlir::isa_and_present<ir::PipelineOp>(op->getParentOp());
  if (op->getDiscardableAttr(kAnchor) && (is_fused || !can_be_member(op)))
    return op->emitOpError("cannot be an anchor");
  if (op->getDiscardableAttr(ir::kLoops) && !is_inside)
    return op->emitOpError("has `loops`, but no pipeline");
  if (mlir::isa<ir::PipelineOp>(op) && !is_fused)
    return op->emitOpError("needs a program that says `after = \"fuse\"`, or a later pass");
  if (is_fused && !is_inside && can_be_member(op) && !mlir::isa<ir::ViewOp>(op))
    return op->emitOpError("must be in a pipeline once the program is fused");
  auto map = mlir::dyn_cast<ir::MapOp>(op);
  if (map && map.scalar_op() == ScalarOp::Random && ir::type_of(map) != DType::U64)
    return op->emitOpError("needs ui64 operands");
  if (mlir::isa<ir::ContractOp>(op)) {
    const Shape loops = loop_extents(op);
    if (ir::type_of(op->getResult(0)) == DType::Bool)
      return op->emitOpError("does not take this element type");
    if (loops.back() > kMaxElements / ir::count_of(op->getResult(0)))
      return op->emitOpError("has over 2^56 terms");
  }
  auto call = mlir::dyn_cast<ir::CallOp>(op);
  return call ? check_call(call) : success();
}

}  // namespace

LogicalResult check_outline(ir::ProgramOp program) {
  int64_t count = 0;
  const mlir::WalkResult result =
      program->walk<mlir::WalkOrder::PreOrder>([&](Operation* op) -> mlir::WalkResult {
        if (++count > kMostOperations)
          return op->emitOpError("is past the limit of ") << kMostOperations << " operations";
        return check_outline_of(op, program);
      });
  return failure(result.wasInterrupted());
}

LogicalResult check_structure(ir::ProgramOp program, bool is_fused) {
  const auto each = [&](Operation* op) -> mlir::WalkResult { return check_alone(op, is_fused); };
  if (program->walk<mlir::WalkOrder::PreOrder>(each).wasInterrupted()) return failure();
  const mlir::OperandRange results = program.getBody()->getTerminator()->getOperands();
  if (program.getGuarded() &&
      (results.empty() ||
       results.back().getType() != ir::tensor_type(program.getContext(), DType::Bool, {}))) {
    return program.emitOpError("is guarded, so it must yield a tensor<i1> last");
  }
  return success(llvm::all_of(program.getOps<ir::PipelineOp>(),
                              [](ir::PipelineOp pipeline) { return succeeded(check_pipeline(pipeline)); }));
}

}  // namespace tempe::compiler
