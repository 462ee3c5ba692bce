#include "compiler/codegen/vector_builder.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/codegen/emit_scalar.h"

namespace tempe::compiler {
namespace {

using llvm::Value;

/// Loads of a stride up to this take whole vectors and shuffle them, which beats a gather.
constexpr int64_t kShuffledStride = 4;

int lanes_of(Value* vector) {
  return static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
}

llvm::Align alignment(llvm::Type* type) { return llvm::Align(type->getScalarSizeInBits() / 8); }

std::optional<int64_t> known(Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant != nullptr ? std::optional(constant->getSExtValue()) : std::nullopt;
}

}  // namespace

VectorBuilder::VectorBuilder(llvm::Function& function, const Target& target)
    : IRBuilder(llvm::BasicBlock::Create(function.getContext(), "", &function)),
      function_(function),
      target_(target) {}

Value* VectorBuilder::argument(int position, llvm::Type* type) {
  return CreateAlignedLoad(type, CreateConstGEP1_64(getInt64Ty(), function_.getArg(0), position),
                           llvm::Align(8));
}

Value* VectorBuilder::constant(DType type, uint64_t bits) {
  llvm::Type* element = register_type(getContext(), type);
  return CreateBitCast(getIntN(element->getScalarSizeInBits(), bits), element);
}

Value* VectorBuilder::loop(Value* first, Value* limit, int64_t step, Values& carried,
                           llvm::function_ref<Values(Value*, Values)> body) {
  const std::optional<int64_t> from = known(first);
  const std::optional<int64_t> to = known(limit);
  if (from && to && *from >= *to) return first;
  if (from && to && *from + step >= *to) {
    carried = body(first, carried);
    return getInt64(*from + step);
  }

  llvm::BasicBlock* before = GetInsertBlock();
  llvm::BasicBlock* inside = llvm::BasicBlock::Create(getContext(), "", &function_);
  llvm::BasicBlock* after = llvm::BasicBlock::Create(getContext());
  CreateCondBr(CreateICmpSLT(first, limit), inside, after);

  Values initial = carried;
  initial.push_back(first);
  const auto make_phis = [&] {
    Values phis;
    for (Value* value : initial) {
      llvm::PHINode* phi = CreatePHI(value->getType(), 2);
      phi->addIncoming(value, before);
      phis.push_back(phi);
    }
    return phis;
  };
  SetInsertPoint(inside);
  const Values current = make_phis();
  Values next = body(current.back(), {current.begin(), current.end() - 1});
  next.push_back(CreateNSWAdd(current.back(), getInt64(step)));
  llvm::BasicBlock* latch = GetInsertBlock();
  CreateCondBr(CreateICmpSLT(next.back(), limit), inside, after);

  after->insertInto(&function_);
  SetInsertPoint(after);
  carried = make_phis();
  for (size_t i = 0; i < next.size(); ++i) {
    llvm::cast<llvm::PHINode>(current[i])->addIncoming(next[i], latch);
    llvm::cast<llvm::PHINode>(carried[i])->addIncoming(next[i], latch);
  }
  Value* last = carried.back();
  carried.pop_back();
  return last;
}

Value* VectorBuilder::first_lanes(Value* count, int lanes) {
  Value* limit = getInt64(lanes);
  Value* clamped = CreateSelect(CreateICmpSLT(count, limit), count, limit);
  llvm::Type* lane = getIntNTy(std::clamp(target_.vector_bytes * 8 / lanes, 8, 32));
  std::vector<llvm::Constant*> numbers;
  numbers.reserve(lanes);
  for (int i = 0; i < lanes; ++i) numbers.push_back(llvm::ConstantInt::get(lane, i));
  return CreateICmpSLT(llvm::ConstantVector::get(numbers),
                       CreateVectorSplat(lanes, CreateTrunc(clamped, lane)));
}

Value* VectorBuilder::ramp(Value* first, Value* stride, int lanes) {
  std::vector<uint64_t> numbers(lanes);
  std::iota(numbers.begin(), numbers.end(), 0);
  Value* steps =
      CreateMul(llvm::ConstantDataVector::get(getContext(), numbers), CreateVectorSplat(lanes, stride));
  return known(first) == 0 ? steps : CreateAdd(CreateVectorSplat(lanes, first), steps);
}

llvm::Type* VectorBuilder::memory_type(DType type) {
  return type == DType::Bool ? getInt8Ty() : register_type(getContext(), type);
}

Value* VectorBuilder::from_memory(DType type, Value* value) {
  return type == DType::Bool ? CreateIsNotNull(value) : value;
}

Value* VectorBuilder::to_memory(Value* value) {
  llvm::Type* type = value->getType();
  return type->isIntOrIntVectorTy(1) ? CreateZExt(value, type->getWithNewBitWidth(8)) : value;
}

Value* VectorBuilder::advance(DType type, Value* address, Value* distance) {
  return CreateGEP(memory_type(type), address, distance);
}

Value* VectorBuilder::load(DType type, Value* address) {
  return from_memory(type, CreateAlignedLoad(memory_type(type), address, alignment(memory_type(type))));
}

Value* VectorBuilder::load(DType type, Value* address, Value* stride, int lanes, Value* mask) {
  llvm::Type* vector = llvm::FixedVectorType::get(memory_type(type), lanes);
  const int64_t step = known(stride).value_or(0);
  if (step == 1 && mask != nullptr) {
    return from_memory(type, CreateMaskedLoad(vector, address, alignment(vector), mask,
                                              llvm::Constant::getNullValue(vector)));
  }
  if (step == 1) return from_memory(type, CreateAlignedLoad(vector, address, alignment(vector)));
  if (mask == nullptr && step == -1) {
    return CreateVectorReverse(
        load(type, advance(type, address, getInt64(1 - lanes)), getInt64(1), lanes, nullptr));
  }
  if (mask == nullptr && step > 1 && step <= kShuffledStride)
    return load_and_pick(type, address, static_cast<int>(step), 0, ((lanes - 1) * step) + 1, lanes);
  if (mask != nullptr) return gather(type, address, ramp(getInt64(0), stride, lanes), mask);
  return load_each(type, address, lanes, [&](int lane) { return CreateMul(stride, getInt64(lane)); });
}

Value* VectorBuilder::load_each(DType type, Value* address, int lanes,
                                llvm::function_ref<Value*(int)> distance) {
  llvm::Type* element = memory_type(type);
  Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(element, lanes));
  for (int lane = 0; lane < lanes; ++lane) {
    Value* loaded = CreateAlignedLoad(element, advance(type, address, distance(lane)), alignment(element));
    vector = CreateInsertElement(vector, loaded, lane);
  }
  return from_memory(type, vector);
}

Value* VectorBuilder::load_interleaved(DType type, Value* address, int count, int place, int lanes) {
  return load_and_pick(type, address, count, place, count * lanes, lanes);
}

Value* VectorBuilder::load_and_pick(DType type, Value* address, int stride, int first, int span, int lanes) {
  llvm::Type* vector = llvm::FixedVectorType::get(memory_type(type), lanes);
  Value* picked = llvm::PoisonValue::get(vector);
  for (int covered = 0; covered < span; covered += lanes) {
    // The last load stops at the last element that is wanted.
    const int start = std::min(covered, span - lanes);
    Value* piece = CreateAlignedLoad(vector, advance(type, address, getInt64(start)), alignment(vector));
    std::vector<int> order(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      const int at = first + (lane * stride) - start;
      order[lane] = at >= 0 && at < lanes ? lanes + at : lane;
    }
    picked = CreateShuffleVector(picked, piece, order);
  }
  return from_memory(type, picked);
}

Value* VectorBuilder::gather(DType type, Value* address, Value* distances, Value* mask) {
  if (mask == nullptr) {
    return load_each(type, address, lanes_of(distances),
                     [&](int lane) { return CreateExtractElement(distances, lane); });
  }
  llvm::Type* vector = llvm::FixedVectorType::get(memory_type(type), lanes_of(distances));
  return from_memory(type, CreateMaskedGather(vector, advance(type, address, distances), alignment(vector),
                                              mask, llvm::Constant::getNullValue(vector)));
}

void VectorBuilder::store(Value* scalar, Value* address) {
  scalar = to_memory(scalar);
  CreateAlignedStore(scalar, address, alignment(scalar->getType()));
}

void VectorBuilder::store(Value* vector, Value* address, Value* stride, Value* mask) {
  vector = to_memory(vector);
  llvm::Type* type = vector->getType();
  if (known(stride) != 1 && mask == nullptr) {
    for (int lane = 0; lane < lanes_of(vector); ++lane) {
      store(CreateExtractElement(vector, lane),
            CreateGEP(type->getScalarType(), address, CreateMul(stride, getInt64(lane))));
    }
  } else if (known(stride) != 1) {
    Value* addresses = CreateGEP(type->getScalarType(), address, ramp(getInt64(0), stride, lanes_of(vector)));
    CreateMaskedScatter(vector, addresses, alignment(type), mask);
  } else if (mask != nullptr) {
    CreateMaskedStore(vector, address, alignment(type), mask);
  } else {
    CreateAlignedStore(vector, address, alignment(type));
  }
}

VectorBuilder::Values VectorBuilder::interleave(llvm::ArrayRef<Value*> vectors) {
  const auto count = static_cast<int>(vectors.size());
  const int lanes = lanes_of(vectors[0]);
  Values pieces(count, vectors[0]);
  std::vector<int> order(lanes);
  for (int piece = 0; piece < count; ++piece) {
    for (int source = 1; source < count; ++source) {
      for (int lane = 0; lane < lanes; ++lane) {
        const int at = (piece * lanes) + lane;
        order[lane] = at % count == source ? lanes + (at / count) : (source == 1 ? at / count : lane);
      }
      pieces[piece] = CreateShuffleVector(pieces[piece], vectors[source], order);
    }
  }
  return pieces;
}

void VectorBuilder::stream(Value* vector, Value* address) {
  vector = to_memory(vector);
  const llvm::Align whole(vector->getType()->getPrimitiveSizeInBits() / 8);
  CreateAlignedStore(vector, address, whole)
      ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                    llvm::MDNode::get(getContext(), llvm::ConstantAsMetadata::get(getInt32(1))));
}

void VectorBuilder::prefetch(Value* address, int64_t bytes) {
  constexpr int64_t kLine = 64;
  for (int64_t offset = 0; offset < bytes; offset += kLine) {
    CreateIntrinsic(llvm::Intrinsic::prefetch, {getPtrTy()},
                    {advance(DType::U8, address, getInt64(offset)), getInt32(0), getInt32(2), getInt32(1)});
  }
}

Value* VectorBuilder::scalar_op(ScalarOp op, DType operand_type, DType result_type,
                                llvm::ArrayRef<Value*> operands) {
  return emit_scalar(*this, target_, op, operand_type, result_type, operands);
}

Value* VectorBuilder::multiply_add(Value* a, Value* b, Value* addend) {
  return CreateIntrinsic(llvm::Intrinsic::fmuladd, {a->getType()}, {a, b, addend});
}

Value* VectorBuilder::fold(ScalarOp op, DType type, Values values) {
  for (size_t next = 0; next + 1 < values.size(); next += 2) {
    values.push_back(scalar_op(op, type, type, {values[next], values[next + 1]}));
  }
  return values.back();
}

Value* VectorBuilder::extreme(ScalarOp op, DType type, const Values& values, Value* for_nan) {
  llvm::Type* vector = values[0]->getType();
  Value* best = llvm::ConstantFP::getInfinity(vector, op == ScalarOp::Max);
  for (Value* value : values) {
    best = CreateSelect(op == ScalarOp::Max ? CreateFCmpOGT(value, best) : CreateFCmpOLT(value, best), value,
                        best);
  }
  Values unordered;
  for (size_t i = 0; i < values.size(); i += 2) {
    unordered.push_back(CreateFCmpUNO(values[i], values[std::min(i + 1, values.size() - 1)]));
  }
  Value* with_nan = for_nan != nullptr ? fold(op, type, {best, for_nan}) : llvm::ConstantFP::getNaN(vector);
  return CreateSelect(CreateOr(unordered), with_nan, best);
}

VectorBuilder::Values VectorBuilder::fold_lanes(ScalarOp op, DType type, const Values& vectors) {
  // Each step folds neighbouring lanes and packs two vectors into one, until every vector is down to one
  // lane.
  Values packed = vectors;
  packed.resize(std::bit_ceil(vectors.size()), vectors.back());
  for (int left = lanes_of(vectors[0]); left > 1; left /= 2) {
    const bool pairs = packed.size() > 1;
    const int lanes = lanes_of(packed[0]) / (pairs ? 1 : 2);
    std::vector<int> low(lanes);
    std::vector<int> high(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      low[lane] = (lane / (left / 2) * left) + (lane % (left / 2));
      high[lane] = low[lane] + (left / 2);
    }
    Values folded;
    for (size_t i = 0; i < packed.size(); i += 2) {
      Value* second = packed[pairs ? i + 1 : i];
      folded.push_back(
          fold(op, type,
               {CreateShuffleVector(packed[i], second, low), CreateShuffleVector(packed[i], second, high)}));
    }
    packed = std::move(folded);
  }
  const size_t lanes = lanes_of(packed[0]);
  Values scalars;
  for (size_t i = 0; i < vectors.size(); ++i)
    scalars.push_back(CreateExtractElement(packed[i / lanes], i % lanes));
  return scalars;
}

}  // namespace tempe::compiler
