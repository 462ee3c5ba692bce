#include "compiler/codegen/math_builder.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace tempe::compiler {
namespace {

using llvm::Value;

/// 0 for a scalar.
unsigned lanes_of(Value* x) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(x->getType());
  return type != nullptr ? type->getNumElements() : 0;
}

/// `count` lanes from `first` on, wrapping round.
Value* take_lanes(llvm::IRBuilder<>& ir, Value* x, unsigned first, unsigned count) {
  const unsigned lanes = lanes_of(x);
  if (lanes == count) return x;
  if (lanes == 0) return ir.CreateVectorSplat(count, x);
  llvm::SmallVector<int> mask;
  for (unsigned i = 0; i < count; ++i) mask.push_back(static_cast<int>((first + i) % lanes));
  return ir.CreateShuffleVector(x, mask);
}

}  // namespace

Value* MathBuilder::any(Value* condition) const {
  return lanes_of(condition) == 0 ? condition : ir.CreateOrReduce(condition);
}

Value* MathBuilder::per_register(Values operands, llvm::function_ref<Value*(Values)> f) const {
  const unsigned lanes = lanes_of(operands[0]);
  const unsigned native = 8 * target.vector_bytes / width(operands[0]);
  llvm::SmallVector<Value*> results;
  for (unsigned first = 0; first < std::max(lanes, 1U); first += native) {
    llvm::SmallVector<Value*> pieces;
    for (Value* operand : operands) pieces.push_back(take_lanes(ir, operand, first, native));
    results.push_back(f(pieces));
  }
  if (lanes == 0) return ir.CreateExtractElement(results[0], uint64_t{0});
  return results.size() == 1 ? take_lanes(ir, results[0], 0, lanes) : llvm::concatenateVectors(ir, results);
}

Value* MathBuilder::call(const llvm::Twine& name, Values operands) const {
  llvm::Type* type = operands[0]->getType();
  auto* signature =
      llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*>(operands.size(), type), false);
  llvm::Module* module = ir.GetInsertBlock()->getModule();
  llvm::CallInst* result = ir.CreateCall(module->getOrInsertFunction(name.str(), signature), operands);
  result->setDoesNotThrow();
  return result;
}

Value* MathBuilder::call_libm(llvm::StringRef name, Values operands) const {
  const std::string symbol = name.str() + (is_double(operands[0]) ? "" : "f");
  const unsigned lanes = lanes_of(operands[0]);
  if (lanes == 0) return call(symbol, operands);

  // A loop, since a call for each lane takes long to compile.
  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* loop = add_block();
  ir.CreateBr(loop);
  ir.SetInsertPoint(loop);
  llvm::PHINode* lane = ir.CreatePHI(ir.getInt32Ty(), 2);
  llvm::PHINode* partial = ir.CreatePHI(operands[0]->getType(), 2);
  llvm::SmallVector<Value*> elements;
  for (Value* operand : operands) elements.push_back(ir.CreateExtractElement(operand, lane));
  Value* result = ir.CreateInsertElement(partial, call(symbol, elements), lane);
  Value* next = ir.CreateAdd(lane, ir.getInt32(1));
  lane->addIncoming(ir.getInt32(0), before);
  lane->addIncoming(next, loop);
  partial->addIncoming(operands[0], before);
  partial->addIncoming(result, loop);

  llvm::BasicBlock* after = add_block();
  ir.CreateCondBr(ir.CreateICmpULT(next, ir.getInt32(lanes)), loop, after);
  ir.SetInsertPoint(after);
  return result;
}

Value* MathBuilder::patch(Value* usual, Value* rare, llvm::function_ref<Value*()> fallback) const {
  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* after = add_block();
  llvm::BasicBlock* slow = add_block();
  ir.CreateCondBr(any(rare), slow, after, llvm::MDBuilder(ir.getContext()).createUnlikelyBranchWeights());

  ir.SetInsertPoint(slow);
  Value* patched = ir.CreateSelect(rare, fallback(), usual);
  slow = ir.GetInsertBlock();
  ir.CreateBr(after);

  ir.SetInsertPoint(after);
  llvm::PHINode* result = ir.CreatePHI(usual->getType(), 2);
  result->addIncoming(usual, before);
  result->addIncoming(patched, slow);
  return result;
}

llvm::BasicBlock* MathBuilder::add_block() const {
  llvm::BasicBlock* current = ir.GetInsertBlock();
  return llvm::BasicBlock::Create(ir.getContext(), "", current->getParent(), current->getNextNode());
}

}  // namespace tempe::compiler
