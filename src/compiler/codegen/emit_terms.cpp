#include "compiler/codegen/emit_terms.h"

#include <llvm/IR/MDBuilder.h>

#include <set>

#include "loops/affine.h"
#include "prim/index_map.h"

namespace tempe::compiler {

using llvm::Value;
using loops::Code;
using loops::Expression;
using loops::Term;

TermEmitter::TermEmitter(const Code& code, VectorBuilder& builder)
    : program_(code.program), b_(builder), function_(*builder.GetInsertBlock()->getParent()) {
  for (const auto& [position, variable] : llvm::enumerate(program_.inputs))
    declare(variable, b_.load(program_.variables[variable],
                              argument_address(Code::kFirstInput + static_cast<int>(position))));
  for (const int id : all_axes(program_.memories.size())) {
    addresses_.push_back(b_.argument(code.address_argument(id), b_.getPtrTy()));
    std::vector<Value*>& strides = strides_.emplace_back();
    for (const int64_t stride : program_.memories[id].strides) {
      const int position = code.stride_argument(id, static_cast<int>(strides.size()));
      strides.push_back(std::abs(stride) <= Code::kSmall ? b_.getInt64(stride)
                                                         : b_.argument(position, b_.getInt64Ty()));
    }
  }
}

Value* TermEmitter::argument_address(int position) {
  return b_.CreateConstGEP1_64(b_.getInt64Ty(), function_.getArg(0), position);
}

llvm::AllocaInst* TermEmitter::place(llvm::Type* type) {
  llvm::BasicBlock& entry = function_.getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

void TermEmitter::declare(int variable, Value* value) {
  variables[variable] = place(value->getType());
  set(variable, value);
}

Value* TermEmitter::get(int variable) {
  llvm::AllocaInst* from = variables.at(variable);
  return b_.CreateLoad(from->getAllocatedType(), from);
}

void TermEmitter::set(int variable, Value* value) { b_.CreateStore(value, variables.at(variable)); }

Value* TermEmitter::value(Term term) {
  if (const auto known = values_.find(term); known != values_.end()) return known->second;
  Value* computed = compute(term);
  return values_[term] = computed;
}

Value* TermEmitter::vector(Term term) {
  return varies(term) ? value(term) : b_.CreateVectorSplat(vectors.width, value(term));
}

Value* TermEmitter::compute(Term term) {
  const Expression& e = program_[term];
  switch (e.kind) {
    case Expression::Kind::Constant: return b_.constant(e.type, e.bits);
    case Expression::Kind::Variable:
      return e.id == vectors.counter ? b_.ramp(get(e.id), b_.getInt64(1), vectors.width) : get(e.id);
    case Expression::Kind::Load: return load(term);
    case Expression::Kind::Map: break;
  }
  std::vector<Value*> operands;
  operands.reserve(e.operands.size());
  for (const Term operand : e.operands) operands.push_back(varies(term) ? vector(operand) : value(operand));
  return b_.scalar_op(e.op, program_[e.operands.back()].type, e.type, operands);
}

Value* TermEmitter::first_lane(Term term) {
  const loops::Affine form = loops::Affine::of(program_, term);
  Value* sum = b_.getInt64(0);
  for (const auto& [atom, factor] : form.factors) {
    Value* part = varies(atom) ? get(vectors.counter) : value(atom);
    sum = b_.CreateAdd(sum, b_.CreateMul(part, b_.getInt64(factor)));
  }
  return b_.CreateAdd(sum, b_.getInt64(form.constant));
}

bool TermEmitter::is_placed_before(Term load, const loops::Statement& loop) const {
  std::set<int> declared;
  loops::for_each_statement(loop.body, [&](const loops::Statement& s) {
    if (s.kind == loops::Statement::Kind::Declare) declared.insert(s.id);
  });
  return std::ranges::none_of(loops::parts_of(program_, program_[load].operands), [&](Term term) {
    const Expression& e = program_[term];
    return e.kind == Expression::Kind::Variable ? declared.contains(e.id) : e.kind == Expression::Kind::Load;
  });
}

Value* TermEmitter::address(const Expression& load) {
  // The subscripts with the latest variables come last, so that the rest can leave the innermost loop.
  const auto latest = [&](int axis) {
    const loops::Affine form = loops::Affine::of(program_, load.operands[axis]);
    Term last = -1;
    for (const auto& [atom, factor] : form.factors) {
      const bool is_input = program_[atom].kind == Expression::Kind::Variable &&
                            llvm::is_contained(program_.inputs, program_[atom].id);
      if (!is_input) last = atom;
    }
    return last;
  };
  Axes axes = all_axes(load.operands.size());
  std::ranges::stable_sort(axes, {}, latest);
  Value* position = addresses_[load.id];
  for (const int axis : axes) {
    const Term subscript = load.operands[axis];
    if (varies(subscript) && !vectors.lanes->step(subscript)) continue;
    position = b_.advance(load.type, position, b_.CreateMul(first_lane(subscript), strides_[load.id][axis]));
  }
  return position;
}

Value* TermEmitter::lane_stride(const Expression& load) {
  Value* stride = b_.getInt64(0);
  for (const auto& [subscript, axis_stride] : llvm::zip(load.operands, strides_[load.id])) {
    if (const int64_t step = vectors.lanes->step(subscript).value_or(0); step != 0)
      stride = b_.CreateAdd(stride, b_.CreateMul(b_.getInt64(step), axis_stride));
  }
  return stride;
}

void TermEmitter::access(int memory, llvm::function_ref<void()> emit) {
  llvm::BasicBlock* block = b_.GetInsertBlock();
  llvm::Instruction* before = block->empty() ? nullptr : &block->back();
  emit();
  llvm::MDBuilder metadata(b_.getContext());
  llvm::MDNode* kind = metadata.createTBAAScalarTypeNode(std::to_string(program_.memories[memory].group),
                                                         metadata.createTBAARoot("memories"));
  for (llvm::Instruction& instruction : llvm::reverse(*block)) {
    if (&instruction == before) break;
    if (instruction.mayReadOrWriteMemory())
      instruction.setMetadata(llvm::LLVMContext::MD_tbaa, metadata.createTBAAStructTagNode(kind, kind, 0));
  }
}

Value* TermEmitter::load(Term term) {
  if (const auto made = vectors.loaded.find(term); made != vectors.loaded.end()) return made->second;
  const Expression& e = program_[term];
  Value* first = address(e);
  Value* distances = nullptr;
  for (const auto& [subscript, stride] : llvm::zip(e.operands, strides_[e.id])) {
    if (!varies(subscript) || vectors.lanes->step(subscript)) continue;
    Value* distance = b_.CreateMul(value(subscript), b_.CreateVectorSplat(vectors.width, stride));
    distances = b_.CreateAdd(
        distance, distances != nullptr ? distances : b_.ramp(b_.getInt64(0), lane_stride(e), vectors.width));
  }
  Value* loaded = nullptr;
  access(e.id, [&] {
    if (distances != nullptr) {
      loaded = b_.gather(e.type, first, distances, vectors.mask);
    } else {
      loaded = varies(term) ? b_.load(e.type, first, lane_stride(e), vectors.width, vectors.mask)
                            : b_.load(e.type, first);
    }
  });
  return loaded;
}

void TermEmitter::store(Term target, Term term) {
  const Expression& e = program_[target];
  Value* stored = varies(target) ? vector(term) : value(term);
  Value* first = address(e);
  access(e.id, [&] {
    varies(target) ? b_.store(stored, first, lane_stride(e), vectors.mask) : b_.store(stored, first);
  });
}

}  // namespace tempe::compiler
