#include "compiler/codegen/emit_kernel.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <functional>
#include <map>

#include "compiler/codegen/machine_code.h"
#include "compiler/codegen/vector_builder.h"
#include "jit/kernel_cache.h"
#include "prim/index_map.h"
#include "prim/reduction.h"

namespace tempe::compiler {
namespace {

using Kind = Instruction::Kind;
using llvm::Value;
using Values = std::vector<Value*>;

/// Which unrolled copy of each loop is meant.
using Copy = std::vector<int>;

/// One round of a loop.
struct Round {
  Value* counter = nullptr;
  int copies = 1;
  Value* mask = nullptr;  ///< Of the last copy, if not all its lanes are in range.
};

/// What is known inside the loops that are open.
struct Scope {
  std::vector<Round> rounds;
  Values positions;  ///< Of each access, with the open loops' counters added.
  std::map<std::pair<int, Copy>, Value*> values;
  std::map<Value*, Value*> splats;
};

class KernelEmitter {
 public:
  KernelEmitter(const KernelBody& body, const Target& target, llvm::Function& function)
      : body_(body),
        b_(function, target),
        depth_(static_cast<int>(body.loops.size())),
        parallel_(static_cast<int>(std::ranges::count(body.loops, false, &KernelBody::Loop::reduces))) {
    analyse();
  }

  void emit() {
    const auto argument = [&](int64_t known, int position) {
      return known == KernelBody::kDynamic ? b_.argument(position, b_.getInt64Ty()) : b_.getInt64(known);
    };
    Scope scope;
    for (int loop = 0; loop < depth_; ++loop) extents_.push_back(argument(body_.loops[loop].extent, loop));
    for (const int a : all_axes(body_.accesses.size())) {
      llvm::Type* type = access_types_[a] ? static_cast<llvm::Type*>(b_.getPtrTy()) : b_.getInt64Ty();
      scope.positions.push_back(b_.argument(body_.address_argument(a), type));
      Values& strides = strides_.emplace_back();
      for (int loop = 0; loop < depth_; ++loop) {
        strides.push_back(argument(body_.accesses[a].strides[loop], body_.stride_argument(a, loop)));
      }
    }
    for (const KernelBody::Prefetch& prefetch : body_.prefetches) {
      prefetch_steps_.push_back(argument(KernelBody::kDynamic, body_.stride_argument(prefetch.access, 0)));
    }
    Values cursors(body_.prefetches.size(), b_.getInt64(0));
    emit_parallel(scope, cursors);
    b_.CreateRetVoid();
  }

 private:
  void analyse() {
    const size_t count = body_.instructions.size();
    access_types_.resize(body_.accesses.size());
    for (const int i : all_axes(count)) {
      const Instruction& instruction = body_.instructions[i];
      LoopSet loops = 0;
      for (const int operand : instruction.operands) loops |= operand < 0 ? 0 : varies_[operand];
      for (int loop = 0; instruction.access >= 0 && loop < depth_; ++loop) {
        loops |= body_.accesses[instruction.access].strides[loop] != 0 ? loop_bit(loop) : 0;
      }
      if (instruction.kind == Kind::Load) access_types_[instruction.access] = instruction.type;
      if (instruction.kind == Kind::Reduce) {
        loops = loop_bit(parallel_) - 1;
        reductions_.push_back(i);
      }
      varies_.push_back(loops);
    }

    for (const KernelBody::Prefetch& prefetch : body_.prefetches) access_types_[prefetch.access] = DType::U8;
    if (body_.runs.offsets >= 0) access_types_[body_.runs.offsets] = DType::I64;

    inner_.resize(count);
    for (const Store& store : body_.stores) {
      access_types_[store.access] = body_.instructions[store.value].type;
      if (!store.reduced) inner_[store.value] = true;
      if (store.moved_by >= 0) inner_[store.moved_by] = true;
    }
    for (size_t i = count; i-- > 0;) {
      for (const int operand : body_.instructions[i].operands) {
        if (operand >= 0 && (inner_[i] || body_.instructions[i].kind == Kind::Reduce)) inner_[operand] = true;
      }
    }
  }

  bool is_vector(int instruction) const { return (varies_[instruction] & loop_bit(body_.vector_loop)) != 0; }

  /// Every combination of the copies of the given open loops, the innermost changing fastest.
  std::vector<Copy> copies(const Scope& scope, LoopSet loops, const Copy& base = {}) const {
    std::vector<Copy> all = {base.empty() ? Copy(depth_) : base};
    for (const int loop : all_axes(scope.rounds.size())) {
      if ((loops & loop_bit(loop)) == 0) continue;
      std::vector<Copy> longer;
      for (Copy copy : all) {
        for (copy[loop] = 0; copy[loop] < scope.rounds[loop].copies; ++copy[loop]) longer.push_back(copy);
      }
      all = std::move(longer);
    }
    return all;
  }

  Value* mask(const Scope& scope, const Copy& copy) const {
    const Round& round = scope.rounds[body_.vector_loop];
    return copy[body_.vector_loop] == round.copies - 1 ? round.mask : nullptr;
  }

  Value* advance(int access, Value* position, Value* elements) {
    const std::optional<DType>& type = access_types_[access];
    return type ? b_.advance(*type, position, elements) : b_.CreateAdd(position, elements);
  }

  Value* position(const Scope& scope, int access, const Copy& copy) {
    Value* position = scope.positions[access];
    for (int loop = 0; loop < depth_; ++loop) {
      if (copy[loop] == 0 || body_.accesses[access].strides[loop] == 0) continue;
      const int64_t steps = int64_t{copy[loop]} * (loop == body_.vector_loop ? body_.lanes : 1);
      position = advance(access, position, b_.CreateMul(strides_[access][loop], b_.getInt64(steps)));
    }
    return position;
  }

  /// A vector if the instruction varies along the vector loop, and else a scalar.
  Value* value(Scope& scope, int instruction, Copy copy) {
    for (int loop = 0; loop < depth_; ++loop)
      copy[loop] = (varies_[instruction] & loop_bit(loop)) != 0 ? copy[loop] : 0;
    Value*& known = scope.values[{instruction, copy}];
    if (known == nullptr) known = compute(scope, instruction, copy);
    return known;
  }

  Value* vector(Scope& scope, int instruction, const Copy& copy) {
    Value* plain = value(scope, instruction, copy);
    if (is_vector(instruction)) return plain;
    Value*& splat = scope.splats[plain];
    if (splat == nullptr) splat = b_.CreateVectorSplat(body_.lanes, plain);
    return splat;
  }

  Value* compute(Scope& scope, int index, const Copy& copy) {
    const Instruction& instruction = body_.instructions[index];
    if (instruction.kind == Kind::Constant) return b_.constant(instruction.type, instruction.bits);
    if (instruction.kind == Kind::Count) {
      Value* count = b_.getInt64(1);
      for (int loop = parallel_; loop < depth_; ++loop) count = b_.CreateMul(count, extents_[loop]);
      return count;
    }
    if (instruction.kind != Kind::Map) return read(scope, index, copy);
    Values operands;
    for (const int operand : instruction.operands) {
      if (operand >= 0)
        operands.push_back(is_vector(index) ? vector(scope, operand, copy) : value(scope, operand, copy));
    }
    const DType type = body_.instructions[instruction.operands[operands.size() - 1]].type;
    return b_.scalar_op(instruction.op, type, instruction.type, operands);
  }

  /// The load of adjacent signed integers that an instruction is, perhaps widened; or -1.
  int loaded_indices(int index) const {
    const Instruction& outer = body_.instructions[index];
    if (outer.kind == Kind::Map && outer.op == ScalarOp::Cast) index = outer.operands[0];
    const Instruction& load = body_.instructions[index];
    const bool is_plain = load.kind == Kind::Load && load.operands[0] < 0 && is_signed(load.type) &&
                          body_.accesses[load.access].strides[body_.vector_loop] == 1;
    return is_plain ? index : -1;
  }

  /// How far from a gather's position its lanes load.
  Value* distances(Scope& scope, const Instruction& gather, const Copy& copy) {
    return b_.CreateAdd(value(scope, gather.operands[0], copy),
                        b_.ramp(b_.getInt64(0), strides_[gather.access][body_.vector_loop], body_.lanes));
  }

  /// The same, lane by lane, where all lanes are in range.
  std::function<Value*(int)> lane_distances(Scope& scope, const Instruction& gather, const Copy& copy) {
    const int loaded = loaded_indices(gather.operands[0]);
    if (loaded < 0)
      return [this, all = distances(scope, gather, copy)](int lane) {
        return b_.CreateExtractElement(all, lane);
      };
    // Loading each index by itself is cheaper than taking it out of a vector.
    const DType type = body_.instructions[loaded].type;
    Value* indices = position(scope, body_.instructions[loaded].access, copy);
    Value* stride = strides_[gather.access][body_.vector_loop];
    return [this, type, indices, stride](int lane) {
      Value* one = b_.load(type, b_.advance(type, indices, b_.getInt64(lane)));
      return b_.CreateAdd(b_.CreateSExt(one, b_.getInt64Ty()), b_.CreateMul(stride, b_.getInt64(lane)));
    };
  }

  Value* read(Scope& scope, int index, const Copy& copy) {
    const Instruction& instruction = body_.instructions[index];
    Value* first = position(scope, instruction.access, copy);
    Value* stride = strides_[instruction.access][body_.vector_loop];
    if (instruction.kind == Kind::Index)
      return is_vector(index) ? b_.ramp(first, stride, body_.lanes) : first;
    if (const int moved_by = instruction.operands[0]; moved_by >= 0) {
      if (is_vector(moved_by)) {
        if (Value* in_range = mask(scope, copy))
          return b_.gather(instruction.type, first, distances(scope, instruction, copy), in_range);
        return b_.load_each(instruction.type, first, body_.lanes, lane_distances(scope, instruction, copy));
      }
      first = b_.advance(instruction.type, first, value(scope, moved_by, copy));
    }
    if (const int ahead = body_.accesses[instruction.access].ahead; ahead > 0) {
      b_.prefetch(b_.advance(DType::U8, first, b_.getInt64(ahead)),
                  (is_vector(index) ? body_.lanes : 1) * size_of(instruction.type));
    }
    if (!is_vector(index)) return b_.load(instruction.type, first);
    // A gather may have the same access as a plain load, but it reads elsewhere.
    if (const KernelBody::Access& access = body_.accesses[instruction.access];
        access.group >= 0 && instruction.operands[0] < 0 && mask(scope, copy) == nullptr) {
      return b_.load_interleaved(instruction.type, position(scope, access.group, copy),
                                 static_cast<int>(access.strides[body_.vector_loop]), access.place,
                                 body_.lanes);
    }
    return b_.load(instruction.type, first, stride, body_.lanes, mask(scope, copy));
  }

  /// Computes what the loops further in need and do not change.
  void hoist(Scope& scope) {
    const LoopSet open = loop_bit(static_cast<int>(scope.rounds.size())) - 1;
    const auto ready = [&](int i) { return i >= 0 && inner_[i] && (varies_[i] & ~open) == 0; };
    for (const int i : all_axes(body_.instructions.size())) {
      if (ready(i)) {
        for (const Copy& copy : copies(scope, varies_[i])) value(scope, i, copy);
      } else if (inner_[i] && is_vector(i) && body_.instructions[i].kind == Kind::Map) {
        for (const int operand : body_.instructions[i].operands) {
          if (!ready(operand)) continue;
          for (const Copy& copy : copies(scope, varies_[operand])) vector(scope, operand, copy);
        }
      }
    }
  }

  /// `cursors` say how far each prefetch has come. They are carried through every loop, after any
  /// accumulators.
  Values emit_parallel(Scope& scope, Values cursors) {
    if (std::cmp_less(scope.rounds.size(), parallel_)) {
      hoist(scope);
      return emit_loop(scope, cursors, [&](Scope& inside, Values carried) {
        return emit_parallel(inside, std::move(carried));
      });
    }
    const std::vector<Copy> outputs = copies(scope, ~LoopSet{0});
    Values accumulators;
    for (const int i : reductions_)
      accumulators.insert(accumulators.end(), outputs.size(), neutral(i, body_.instructions[i].type));
    llvm::append_range(accumulators, cursors);
    accumulators = emit_reducing(scope, outputs, accumulators);

    for (size_t r = 0; r < reductions_.size(); ++r) {
      const Instruction& reduction = body_.instructions[reductions_[r]];
      Values results = llvm::ArrayRef(accumulators).slice(r * outputs.size(), outputs.size());
      if (body_.vector_loop >= parallel_) results = b_.fold_lanes(reduction.op, reduction.type, results);
      for (size_t i = 0; i < outputs.size(); ++i) scope.values[{reductions_[r], outputs[i]}] = results[i];
    }
    emit_stores(scope, true);
    return llvm::ArrayRef(accumulators).take_back(cursors.size());
  }

  Values emit_reducing(Scope& scope, const std::vector<Copy>& outputs, Values accumulators) {
    if (std::cmp_less(scope.rounds.size(), depth_)) {
      hoist(scope);
      return emit_loop(scope, accumulators, [&](Scope& inside, Values carried) {
        return emit_reducing(inside, outputs, std::move(carried));
      });
    }
    auto cursor = accumulators.end() - std::ssize(body_.prefetches);
    for (const KernelBody::Prefetch& prefetch : body_.prefetches) {
      *cursor = emit_prefetch(scope, prefetch, *cursor);
      ++cursor;
    }
    // A long chain waits on itself, so its copies are interleaved. A product is not: it would run out of
    // registers.
    for (const int i : all_axes(body_.instructions.size())) {
      const Instruction& instruction = body_.instructions[i];
      if (!inner_[i] || instruction.kind != Kind::Map ||
          (!reductions_.empty() && instruction.op == ScalarOp::Mul))
        continue;
      for (const Copy& copy : copies(scope, varies_[i])) value(scope, i, copy);
    }
    auto accumulator = accumulators.begin();
    for (const int reduction : reductions_) {
      for (const Copy& output : outputs) {
        *accumulator = accumulate(scope, reduction, *accumulator, output);
        ++accumulator;
      }
    }
    emit_stores(scope, false);
    return accumulators;
  }

  Value* emit_prefetch(const Scope& scope, const KernelBody::Prefetch& prefetch, Value* cursor) {
    const int64_t vectors = std::ssize(copies(scope, ~LoopSet{0}));
    Value* first = advance(prefetch.access, scope.positions[prefetch.access], b_.CreateLShr(cursor, 8));
    b_.prefetch(first, vectors * prefetch.most_bytes);
    return b_.CreateAdd(
        cursor, b_.CreateMul(prefetch_steps_[&prefetch - body_.prefetches.data()], b_.getInt64(vectors)));
  }

  Value* neutral(int reduction, DType type) {
    return b_.CreateVectorSplat(body_.lanes,
                                b_.constant(type, identity(body_.instructions[reduction].op, type).bits()));
  }

  /// Whether this is `x != x ? c : x`, for a `c` that stays the same while the reducing loops run.
  bool replaces_nan(const Instruction& select) const {
    if (select.kind != Kind::Map || select.op != ScalarOp::Select) return false;
    const auto [condition, replacement, x] = select.operands;
    const Instruction is_nan{
        .kind = Kind::Map, .type = DType::Bool, .op = ScalarOp::Ne, .operands = {x, x, -1}};
    return body_.instructions[condition] == is_nan && varies_[replacement] < loop_bit(parallel_);
  }

  /// Folds this round's terms among themselves first, which shortens the chain through the accumulator, and
  /// lets float32 be widened once.
  Value* accumulate(Scope& scope, int index, Value* accumulator, const Copy& output) {
    const Instruction& reduction = body_.instructions[index];
    const Instruction& term = body_.instructions[reduction.operands[0]];
    const std::vector<Copy> terms = copies(scope, ~(loop_bit(parallel_) - 1), output);
    const auto masked = [&](const Copy& copy, Value* inside, Value* outside) {
      Value* lanes = body_.vector_loop >= parallel_ ? mask(scope, copy) : nullptr;
      return lanes == nullptr ? inside : b_.CreateSelect(lanes, inside, outside);
    };

    Value* partial = nullptr;
    if (reduction.op == ScalarOp::Add && term.kind == Kind::Map && term.op == ScalarOp::Mul &&
        is_float(term.type)) {
      const bool direct = terms.size() == 1 && term.type == reduction.type;
      partial = direct ? accumulator : neutral(index, term.type);
      for (const Copy& copy : terms) {
        Value* lhs = vector(scope, term.operands[0], copy);
        partial = masked(copy, b_.multiply_add(lhs, vector(scope, term.operands[1], copy), partial), partial);
      }
      if (direct) return partial;
    } else {
      const bool extreme = is_float(term.type) && terms.size() > 1 &&
                           (reduction.op == ScalarOp::Min || reduction.op == ScalarOp::Max);
      const bool replaced = extreme && replaces_nan(term);
      Values level;
      for (const Copy& copy : terms) {
        Value* element = vector(scope, replaced ? term.operands[2] : reduction.operands[0], copy);
        level.push_back(masked(copy, element, neutral(index, term.type)));
      }
      partial = extreme ? b_.extreme(reduction.op, term.type, level,
                                     replaced ? vector(scope, term.operands[1], output) : nullptr)
                        : b_.fold(reduction.op, term.type, level);
    }
    if (term.type != reduction.type)
      partial = b_.scalar_op(ScalarOp::Cast, term.type, reduction.type, {partial});
    return b_.fold(reduction.op, reduction.type, {accumulator, partial});
  }

  /// A store may overwrite what another's value is loaded from, so a copy's values all come before its
  /// stores.
  void emit_stores(Scope& scope, bool reduced) {
    const bool vectors = !reduced || body_.vector_loop < parallel_;
    for (const Copy& copy : copies(scope, ~LoopSet{0})) {
      std::vector<Store> stores;
      Values values;
      for (const Store& store : body_.stores) {
        if (store.reduced != reduced) continue;
        stores.push_back(store);
        values.push_back(vectors ? vector(scope, store.value, copy) : value(scope, store.value, copy));
      }
      for (size_t i = 0; i < stores.size(); i += stores[i].interleaved) {
        Value* address = position(scope, stores[i].access, copy);
        if (stores[i].moved_by >= 0)
          address = advance(stores[i].access, address, value(scope, stores[i].moved_by, copy));
        if (!vectors) {
          b_.store(values[i], address);
        } else {
          store_vectors(stores[i], llvm::ArrayRef(values).slice(i, stores[i].interleaved), address,
                        mask(scope, copy));
        }
      }
    }
  }

  void store_vectors(const Store& store, llvm::ArrayRef<Value*> values, Value* address, Value* mask) {
    const bool alone = values.size() == 1;
    const Values pieces = b_.interleave(values);
    const Values masks = mask == nullptr ? Values(values.size()) : b_.interleave(Values(values.size(), mask));
    for (size_t i = 0; i < pieces.size(); ++i) {
      Value* place = advance(store.access, address, b_.getInt64(i * body_.lanes));
      if (store.streaming && mask == nullptr) {
        b_.stream(pieces[i], place);
      } else {
        b_.store(pieces[i], place, alone ? strides_[store.access][body_.vector_loop] : b_.getInt64(1),
                 masks[i]);
      }
    }
  }

  /// The scope inside a round of the next loop.
  Scope enter(Scope scope, const Round& round) {
    const size_t loop = scope.rounds.size();
    scope.rounds.push_back(round);
    for (const int a : all_axes(body_.accesses.size())) {
      if (body_.accesses[a].strides[loop] == 0) continue;
      scope.positions[a] = advance(a, scope.positions[a], b_.CreateMul(round.counter, strides_[a][loop]));
    }
    return scope;
  }

  void look_ahead(const Scope& outside, const Round& round) {
    constexpr int kBytesAhead = 16 << 10;
    if (round.mask != nullptr) return;
    for (const auto& [load, loop, bytes] : body_.lookaheads) {
      if (std::cmp_not_equal(loop, outside.rounds.size())) continue;
      const Instruction& gather = body_.instructions[load];
      const int width = loop == body_.vector_loop ? body_.lanes : 1;
      Value* last = b_.CreateSub(extents_[loop], b_.getInt64(width));
      for (int copy = 0; copy < round.copies; ++copy) {
        const int ahead = (copy * width) + std::clamp(kBytesAhead / bytes, 4, 128);
        Value* counter = b_.CreateAdd(round.counter, b_.getInt64(ahead));
        Scope later = enter(outside, {b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, counter, last)});
        const auto ask_for = [&](Value* distance) {
          b_.prefetch(advance(gather.access, later.positions[gather.access], distance), bytes);
        };
        if (loop != body_.vector_loop) {
          ask_for(value(later, gather.operands[0], Copy(depth_)));
          continue;
        }
        const auto distance = lane_distances(later, gather, Copy(depth_));
        for (int lane = 0; lane < width; ++lane) ask_for(distance(lane));
      }
    }
  }

  /// Opens the next loop: whole unrolled rounds, then what is left.
  Values emit_loop(const Scope& scope, Values carried, llvm::function_ref<Values(Scope&, Values)> inside) {
    const int index = static_cast<int>(scope.rounds.size());
    const KernelBody::Loop& loop = body_.loops[index];
    const int width = index == body_.vector_loop ? body_.lanes : 1;
    const int64_t step = int64_t{width} * loop.unroll;
    Value* extent = extents_[index];

    const auto round = [&](Value* counter, int copies, Value* mask, Values in) {
      look_ahead(scope, {counter, copies, mask});
      Scope next = enter(scope, {counter, copies, mask});
      return inside(next, std::move(in));
    };
    const auto whole = [&](Value* counter, Values in) {
      return round(counter, loop.unroll, nullptr, std::move(in));
    };
    const auto single = [&](Value* counter, Values in) {
      return round(counter, 1, width == 1 ? nullptr : b_.first_lanes(b_.CreateSub(extent, counter), width),
                   std::move(in));
    };

    Value* counter = b_.getInt64(0);
    if (body_.runs.offsets >= 0 && index == depth_ - 1) {
      const auto offset = [&](int row) {
        Value* address = b_.advance(DType::I64, scope.positions[body_.runs.offsets], b_.getInt64(row));
        return b_.CreateSub(b_.load(DType::I64, address), scope.positions[body_.runs.origin]);
      };
      counter = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, offset(0), counter);
      extent = b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, offset(1), extent);
    } else if (body_.upper_triangle && index == 1) {
      counter = b_.CreateAnd(scope.rounds[0].counter, -int64_t{width});
    } else if (loop.extent != KernelBody::kDynamic) {
      const int64_t rest = loop.extent % step;
      b_.loop(counter, b_.getInt64(loop.extent - rest), step, carried, whole);
      if (rest == 0) return carried;
      Value* mask = rest % width == 0 ? nullptr : b_.first_lanes(b_.getInt64(rest % width), width);
      return round(b_.getInt64(loop.extent - rest), static_cast<int>(ceil_div(rest, width)), mask, carried);
    }
    if (step > 1 && !body_.always_masked) {
      counter = b_.loop(counter, b_.CreateSub(extent, b_.getInt64(step - 1)), step, carried, whole);
    }
    b_.loop(counter, extent, width, carried, single);
    return carried;
  }

  const KernelBody& body_;
  VectorBuilder b_;
  int depth_;
  int parallel_;  ///< How many loops do not reduce.
  std::vector<LoopSet> varies_;
  std::vector<bool> inner_;  ///< Needed at each point, and not only by the reduced stores.
  std::vector<int> reductions_;
  std::vector<std::optional<DType>> access_types_;  ///< None for an index.
  Values extents_;
  Values prefetch_steps_;
  std::vector<Values> strides_;
};

}  // namespace

std::string emit_kernel(const KernelBody& body, const Target& target) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("kernel", context);
  auto* type =
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), {llvm::PointerType::get(context, 0)}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, jit::kKernelSymbol, module);
  function->setDoesNotThrow();
  KernelEmitter(body, target, *function).emit();
  return emit_object(module, target);
}

}  // namespace tempe::compiler
