#include "compiler/codegen/emit_loops.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/codegen/emit_terms.h"
#include "compiler/codegen/machine_code.h"
#include "compiler/codegen/sliding_loads.h"
#include "jit/kernel_cache.h"
#include "prim/reduction.h"

namespace tempe::compiler {
namespace {

using llvm::Value;
using loops::Code;
using loops::Expression;
using loops::Statement;
using loops::Term;
using Kind = Statement::Kind;

/// The statements of one function: the loop's own, a task for threads, or a routine.
class LoopEmitter {
 public:
  LoopEmitter(const Code& code, const Target& target, llvm::Function& function)
      : code_(code),
        program_(code.program),
        target_(target),
        function_(function),
        b_(function, target),
        terms_(code, b_) {
    terms_.declare(kFuel, b_.argument(Code::kFuel, b_.getInt64Ty()));
  }

  void emit_main() {
    emit(program_.body);
    for (const auto& [position, variable] : llvm::enumerate(program_.outputs))
      b_.store(terms_.get(variable),
               terms_.argument_address(code_.output_argument(static_cast<int>(position))));
    b_.CreateRetVoid();
  }

  void emit_task(const Statement& loop, const std::vector<int>& captured) {
    take_captures(captured, function_.getArg(1));
    emit_rounds(loop, function_.getArg(2), function_.getArg(3));
    b_.store(terms_.get(kFuel), terms_.argument_address(Code::kFuel));
    b_.CreateRetVoid();
  }

 private:
  static constexpr int kFuel = -2;  ///< As a variable.

  struct Routine {
    llvm::Function* function = nullptr;
    std::vector<int> captured;  ///< Its results come first.
    size_t results = 0;
  };

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(b_.getContext(), "", &function_); }

  void when(Value* condition, llvm::function_ref<void()> body, bool is_rare = false) {
    llvm::BasicBlock* inside = new_block();
    llvm::BasicBlock* after = new_block();
    b_.CreateCondBr(condition, inside, after,
                    is_rare ? llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights() : nullptr);
    b_.SetInsertPoint(inside);
    body();
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

  void give_up() {
    b_.CreateRetVoid();
    b_.SetInsertPoint(new_block());
  }

  void stop(int64_t status) {
    b_.store(b_.getInt64(status), terms_.argument_address(Code::kStatus));
    give_up();
  }

  void call_back(Code::Argument function, std::vector<Value*> arguments) {
    arguments.insert(arguments.begin(), b_.argument(Code::kContext, b_.getPtrTy()));
    const auto types = llvm::map_to_vector(arguments, [](Value* value) { return value->getType(); });
    Value* stops = b_.CreateCall(llvm::FunctionType::get(b_.getInt8Ty(), types, false),
                                 b_.argument(function, b_.getPtrTy()), arguments);
    when(b_.CreateIsNotNull(stops), [&] { stop(Code::kStopped); }, true);
  }

  void burn_fuel(Value* work) {
    Value* left = b_.CreateSub(terms_.get(kFuel), work);
    terms_.set(kFuel, left);
    when(
        b_.CreateIsNeg(left),
        [&] {
          call_back(Code::kPoll, {});
          terms_.set(kFuel, b_.getInt64(Code::kFullFuel));
        },
        true);
  }

  void emit(const loops::Body& body) {
    for (const Statement& s : body) {
      terms_.begin_statement();
      const bool in_lanes = terms_.vectors.lanes != nullptr;
      switch (s.kind) {
        case Kind::Declare: {
          const bool varies = in_lanes && terms_.vectors.lanes->variable_varies(s.id);
          terms_.declare(s.id, varies ? terms_.vector(s.terms[0]) : terms_.value(s.terms[0]));
          break;
        }
        case Kind::Assign: assign(s.id, operand(s.terms[0])); break;
        case Kind::Fold: emit_fold(s); break;
        case Kind::Store: terms_.store(s.terms[1], s.terms[0]); break;
        case Kind::Allocate: break;
        case Kind::Check: emit_check(s); break;
        case Kind::If: emit_if(s); break;
        case Kind::For: emit_for(s); break;
        case Kind::Repeat: emit_repeat(s); break;
        case Kind::Routine: emit_routine(s); break;
        case Kind::Recur: call(routine_, s.terms); break;
        case Kind::Block:
          exits_[s.id] = new_block();
          emit(s.body);
          b_.CreateBr(exits_.at(s.id));
          b_.SetInsertPoint(exits_.at(s.id));
          break;
        case Kind::Exit:
          b_.CreateBr(exits_.at(s.id));
          b_.SetInsertPoint(new_block());
          break;
      }
    }
  }

  Value* operand(Term term) {
    return terms_.vectors.lanes != nullptr ? terms_.vector(term) : terms_.value(term);
  }

  Value* masked(Value* condition) {
    return terms_.vectors.mask != nullptr ? b_.CreateAnd(terms_.vectors.mask, condition) : condition;
  }

  void assign(int variable, Value* value) {
    Value* mask = terms_.vectors.mask;
    terms_.set(variable, mask != nullptr ? b_.CreateSelect(mask, value, terms_.get(variable)) : value);
  }

  void emit_fold(const Statement& fold) {
    const Expression& e = program_[fold.terms[0]];
    if (fold.op == ScalarOp::Add && is_float(e.type) && e.kind == Expression::Kind::Map &&
        e.op == ScalarOp::Mul) {
      Value* factor = operand(e.operands[0]);
      Value* other = operand(e.operands[1]);
      return assign(fold.id, b_.multiply_add(factor, other, terms_.get(fold.id)));
    }
    Value* term = operand(fold.terms[0]);
    assign(fold.id, b_.fold(fold.op, e.type, {terms_.get(fold.id), term}));
  }

  void emit_check(const Statement& check) {
    const bool by_lane = terms_.vectors.lanes != nullptr;
    Value* fails = masked(b_.CreateNot(operand(check.terms[0])));
    if (by_lane) fails = b_.CreateBitCast(fails, b_.getIntNTy(terms_.vectors.width));
    when(
        b_.CreateIsNotNull(fails),
        [&] {
          for (size_t i = 1; i < check.terms.size(); ++i) {
            Value* shown = operand(check.terms[i]);
            if (by_lane)
              shown = b_.CreateExtractElement(
                  shown, b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, fails, b_.getFalse()));
            b_.store(shown, terms_.argument_address(Code::kValues + static_cast<int>(i) - 1));
          }
          stop(check.site + 1);
        },
        true);
  }

  void emit_if(const Statement& branch) {
    Value* condition = terms_.value(branch.terms[0]);
    Value* outer = terms_.vectors.mask;
    for (const loops::Body* body : {&branch.body, &branch.otherwise}) {
      if (body->empty()) continue;
      Value* taken = body == &branch.body ? condition : b_.CreateNot(condition);
      if (terms_.varies(branch.terms[0])) {
        terms_.vectors.mask = masked(taken);
        taken = b_.CreateOrReduce(terms_.vectors.mask);
      }
      when(taken, [&] { emit(*body); });
      terms_.vectors.mask = outer;
    }
  }

  void emit_repeat(const Statement& loop) {
    Value* work = terms_.value(loop.terms.back());
    llvm::BasicBlock* head = new_block();
    b_.CreateBr(head);
    b_.SetInsertPoint(head);
    burn_fuel(work);
    emit(loop.body);
    b_.CreateBr(head);
    b_.SetInsertPoint(new_block());
  }

  /// The variables from outside that its body uses, after those given.
  std::vector<int> captured_by(const Statement& s, std::vector<int> captured) const {
    for (const Term term : loops::parts_of(program_, s.body)) {
      const Expression& e = program_[term];
      if (e.kind == Expression::Kind::Variable && (s.kind != Kind::For || e.id != s.id) &&
          terms_.variables.contains(e.id) && !llvm::is_contained(program_.inputs, e.id) &&
          !llvm::is_contained(captured, e.id)) {
        captured.push_back(e.id);
      }
    }
    return captured;
  }

  Value* slot(Value* captures, size_t position) {
    return b_.CreateConstGEP1_64(b_.getInt64Ty(), captures, position);
  }

  Value* put_captures(llvm::ArrayRef<int> captured, Value* captures = nullptr) {
    if (captures == nullptr)
      captures = terms_.place(llvm::ArrayType::get(b_.getInt64Ty(), captured.size() + 1));
    for (const auto& [position, variable] : llvm::enumerate(captured))
      b_.store(terms_.get(variable), slot(captures, position));
    return captures;
  }

  void take_captures(llvm::ArrayRef<int> captured, Value* captures) {
    for (const auto& [position, variable] : llvm::enumerate(captured))
      terms_.declare(variable, b_.load(program_.variables[variable], slot(captures, position)));
  }

  void emit_routine(const Statement& s) {
    std::vector<int> results;
    for (const Term term : llvm::drop_end(s.terms)) results.push_back(program_[term].id);
    auto* type = llvm::FunctionType::get(b_.getVoidTy(), {b_.getPtrTy(), b_.getPtrTy()}, false);
    const Routine routine{
        llvm::Function::Create(type, llvm::Function::InternalLinkage, "routine", function_.getParent()),
        captured_by(s, results), results.size()};
    LoopEmitter(code_, target_, *routine.function).emit_routine_body(s, routine);
    call(routine, {});
  }

  void emit_routine_body(const Statement& s, const Routine& routine) {
    routine_ = routine;
    Value* captures = function_.getArg(1);
    take_captures(routine.captured, captures);
    // The captures lie on the caller's stack.
    Value* is_full = b_.CreateICmpULT(captures, b_.argument(Code::kStackFloor, b_.getPtrTy()));
    when(is_full, [&] { stop(s.site + 1); }, true);
    burn_fuel(terms_.value(s.terms.back()));
    emit(s.body);
    put_captures(llvm::ArrayRef(routine.captured).take_front(routine.results), captures);
    b_.store(terms_.get(kFuel), terms_.argument_address(Code::kFuel));
    b_.CreateRetVoid();
  }

  void call(const Routine& routine, llvm::ArrayRef<Term> changes) {
    Value* captures = put_captures(routine.captured);
    for (size_t i = 0; i < changes.size(); i += 2) {
      const auto position = llvm::find(routine.captured, program_[changes[i]].id) - routine.captured.begin();
      b_.store(terms_.value(changes[i + 1]), slot(captures, position));
    }
    b_.store(terms_.get(kFuel), terms_.argument_address(Code::kFuel));
    b_.CreateCall(routine.function, {function_.getArg(0), captures});
    Value* status = b_.load(DType::I64, terms_.argument_address(Code::kStatus));
    when(b_.CreateIsNotNull(status), [&] { give_up(); }, true);
    terms_.set(kFuel, b_.load(DType::I64, terms_.argument_address(Code::kFuel)));
    for (size_t i = 0; i < routine.results; ++i)
      terms_.set(routine.captured[i], b_.load(program_.variables[routine.captured[i]], slot(captures, i)));
  }

  void emit_for(const Statement& loop) {
    Value* first = terms_.value(loop.terms[0]);
    Value* end = terms_.value(loop.terms[1]);
    if (!loop.on_threads) return emit_rounds(loop, first, end);

    const std::vector<int> captured = captured_by(loop, {});
    Value* captures = put_captures(captured);
    auto* type = llvm::FunctionType::get(
        b_.getVoidTy(), {b_.getPtrTy(), b_.getPtrTy(), b_.getInt64Ty(), b_.getInt64Ty()}, false);
    auto* task = llvm::Function::Create(type, llvm::Function::InternalLinkage, "task", function_.getParent());
    LoopEmitter(code_, target_, *task).emit_task(loop, captured);
    call_back(Code::kParallel, {task, captures, first, end, terms_.value(loop.terms[2])});
  }

  /// Gives the counter's value after the last round.
  Value* count(const Statement& loop, Value* first, Value* end, int step,
               llvm::function_ref<void(Value*)> round) {
    VectorBuilder::Values nothing;
    return b_.loop(first, end, step, nothing, [&](Value* counter, VectorBuilder::Values carried) {
      terms_.declare(loop.id, counter);
      round(counter);
      return carried;
    });
  }

  void emit_rounds(const Statement& loop, Value* first, Value* end) {
    const auto run = [&](Value* from, Value* to) {
      if (loop.in_vectors) return emit_aligned(loop, from, to);
      count(loop, from, to, 1, [&](Value*) { emit(loop.body); });
    };
    if (loop.terms.size() < 3) return run(first, end);

    // In strips, so that the innermost loop has no call. Their length does not depend on the work, and so
    // neither does the order of a fold.
    constexpr int64_t kStrip = 1 << 12;
    bool is_innermost = true;
    loops::for_each_statement(loop.body, [&](const Statement& s) {
      is_innermost &= s.kind != Kind::For && s.kind != Kind::Repeat && s.kind != Kind::Routine;
    });
    terms_.begin_statement();
    Value* work = terms_.value(loop.terms[2]);
    const int64_t strip = is_innermost ? kStrip : (loop.in_vectors ? kWidest : 1);
    VectorBuilder::Values nothing;
    b_.loop(first, end, strip, nothing, [&](Value* from, VectorBuilder::Values carried) {
      Value* length =
          b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b_.CreateSub(end, from), b_.getInt64(strip));
      if (strip == 1) length = b_.getInt64(1);
      burn_fuel(b_.CreateMul(work, length));
      if (strip == 1) {
        terms_.declare(loop.id, from);
        emit(loop.body);
      } else {
        run(from, b_.CreateAdd(from, length));
      }
      return carried;
    });
  }

  /// A store whose place is known before the loop, and moves on by one element.
  const Statement* leading_store(const Statement& loop, loops::Lanes& lanes) const {
    const auto found = std::ranges::find_if(loop.body, [&](const Statement& s) {
      return s.kind == Kind::Store && lanes.stride(s.terms[1]) == 1 &&
             terms_.is_placed_before(s.terms[1], loop);
    });
    return found == loop.body.end() ? nullptr : &*found;
  }

  /// A long loop first runs up to where its stores fill whole cache lines. One that folds does not, since the
  /// order of its terms would depend on the address.
  void emit_aligned(const Statement& loop, Value* first, Value* end) {
    constexpr int64_t kLong = 96;
    loops::Lanes lanes(program_, loop);
    const Statement* store = lanes.outer_folds().empty() ? leading_store(loop, lanes) : nullptr;
    if (store == nullptr) return emit_vectors(loop, lanes, first, end);
    terms_.declare(loop.id, first);
    terms_.begin_statement();
    const Expression& target = program_[store->terms[1]];
    Value* gap = b_.CreateAnd(b_.CreateNeg(b_.CreatePtrToInt(terms_.address(target), b_.getInt64Ty())),
                              target_.vector_bytes - 1);
    Value* middle = b_.CreateAdd(first, b_.CreateUDiv(gap, b_.getInt64(size_of(target.type))));
    Value* is_long = b_.CreateICmpSGE(b_.CreateSub(end, first), b_.getInt64(kLong));
    VectorBuilder::Values from = {first};
    b_.loop(b_.CreateSelect(is_long, b_.getInt64(0), b_.getInt64(1)), b_.getInt64(2), 1, from,
            [&](Value* part, VectorBuilder::Values start) {
              Value* to = b_.CreateSelect(b_.CreateIsNull(part), middle, end);
              emit_vectors(loop, lanes, start[0], to);
              return VectorBuilder::Values{to};
            });
  }

  /// Wide rounds hide the latency of folds. Then come whole vectors, and then the rest.
  void emit_vectors(const Statement& loop, loops::Lanes& lanes, Value* first, Value* end) {
    int64_t widest = 1;
    bool contiguous = true;
    const std::vector<Term> parts = loops::parts_of(program_, loop.body);
    for (const Term term : parts) {
      const Expression& e = program_[term];
      const bool is_load = e.kind == Expression::Kind::Load;
      if (lanes.varies(term) && (is_load || is_float(e.type))) widest = std::max(widest, size_of(e.type));
      contiguous &= !is_load || !lanes.varies(term) || lanes.stride(term) == 1;
    }
    bool folds = false;
    loops::for_each_statement(loop.body, [&](const Statement& s) { folds |= s.kind == Kind::Fold; });
    const auto native = static_cast<int>(target_.vector_bytes / std::max<int64_t>(widest, 4));
    const int wide = folds && contiguous && parts.size() < 64 ? std::min(4 * native, kWidest) : native;

    const auto outer = terms_.variables;
    const auto start_folds = [&](int width) {
      for (const Statement* fold : lanes.outer_folds()) {
        const DType type = program_.variables[fold->id];
        terms_.declare(fold->id,
                       b_.CreateVectorSplat(width, b_.constant(type, identity(fold->op, type).bits())));
      }
    };
    const auto end_folds = [&] {
      for (const Statement* fold : lanes.outer_folds()) {
        const DType type = program_.variables[fold->id];
        Value* folded = b_.fold_lanes(fold->op, type, {terms_.get(fold->id)})[0];
        terms_.variables[fold->id] = outer.at(fold->id);
        terms_.set(fold->id, b_.fold(fold->op, type, {terms_.get(fold->id), folded}));
      }
    };
    // The rest may have two vectors then, so it must run in vectors too.
    SlidingLoads sliding(program_, loop, lanes, contiguous ? wide : 0, leading_store(loop, lanes), terms_,
                         b_);
    const auto rounds = [&](int width, bool is_rest) {
      const bool slides = !is_rest && !sliding.empty();
      Value* limit = is_rest ? end : b_.CreateSub(end, b_.getInt64(((slides ? 2 : 1) * width) - 1));
      if (slides) {
        terms_.declare(loop.id, first);
        when(b_.CreateICmpSLT(first, limit), [&] { sliding.start(); });
      }
      first = count(loop, first, limit, width, [&](Value* counter) {
        terms_.vectors = {&lanes, loop.id, width,
                          is_rest ? b_.first_lanes(b_.CreateSub(end, counter), width) : nullptr};
        if (slides) sliding.advance();
        emit(loop.body);
        terms_.vectors = {};
      });
    };

    start_folds(wide);
    rounds(wide, false);
    for (const Statement* fold : lanes.outer_folds())
      terms_.declare(fold->id, narrowed(*fold, terms_.get(fold->id), wide, native));
    if (contiguous) rounds(native, true);
    end_folds();
    // A masked gather is slower than its lanes one by one.
    if (!contiguous) count(loop, first, end, 1, [&](Value*) { emit(loop.body); });
  }

  Value* narrowed(const Statement& fold, Value* vector, int from, int to) {
    VectorBuilder::Values pieces;
    for (int lane = 0; lane < from; lane += to)
      pieces.push_back(b_.CreateShuffleVector(vector, llvm::to_vector(llvm::seq(lane, lane + to))));
    return b_.fold(fold.op, program_.variables[fold.id], pieces);
  }

  static constexpr int kWidest = 64;

  const Code& code_;
  const loops::Program& program_;
  const Target& target_;
  llvm::Function& function_;
  VectorBuilder b_;
  TermEmitter terms_;
  std::map<int, llvm::BasicBlock*> exits_;
  Routine routine_;  ///< The one whose body this is.
};

}  // namespace

std::string emit_loops(const Code& code, const Target& target) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("loops", context);
  auto* type =
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), {llvm::PointerType::get(context, 0)}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, jit::kKernelSymbol, module);
  LoopEmitter(code, target, *function).emit_main();
  return emit_object(module, target, Passes::Scalar);
}

}  // namespace tempe::compiler
