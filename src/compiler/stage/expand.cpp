#include "compiler/stage/expand.h"

#include <algorithm>
#include <utility>

#include "prim/reduction.h"

namespace tempe::compiler {
namespace {

using Kind = Instruction::Kind;

class Expander {
 public:
  Expander(const Nest& nest, int loop)
      : source_(nest),
        loop_(loop),
        rounds_(nest.space.extents[loop]),
        folds_((nest.reduced & loop_bit(loop)) != 0),
        result_(nest.space) {
    result_.space.extents[loop] = 1;
    result_.reduced = folds_ ? 0 : nest.reduced;
  }

  Nest run() && {
    for (const Instruction& instruction : source_.instructions) {
      std::vector<int> copies;
      copies.reserve(rounds_);
      for (int64_t round = 0; round < rounds_; ++round) copies.push_back(copy(instruction, round));
      copies_.push_back(std::move(copies));
    }
    for (const Store& store : source_.stores) {
      for (int64_t round = 0; round < (folds_ && store.reduced ? 1 : rounds_); ++round)
        result_.store(at(store.access, round), copies_[store.value][round], store.reduced && !folds_);
    }
    return std::move(result_);
  }

 private:
  Storage at(int access, int64_t round) const {
    Storage storage = source_.accesses[access];
    storage.layout.offset += round * std::exchange(storage.layout.strides[loop_], 0);
    return storage;
  }

  int copy(const Instruction& instruction, int64_t round) {
    const auto operand = [&](int i) {
      return instruction.operands[i] < 0 ? -1 : copies_[instruction.operands[i]][round];
    };
    switch (instruction.kind) {
      case Kind::Load: return result_.load(at(instruction.access, round), operand(0));
      case Kind::Index: return result_.index(at(instruction.access, round).layout);
      case Kind::Constant: return result_.constant(Scalar::load(instruction.type, &instruction.bits));
      case Kind::Count: return folds_ ? result_.constant(rounds_) : result_.count();
      case Kind::Map:
        return instruction.op == ScalarOp::Cast
                   ? result_.cast(operand(0), instruction.type)
                   : result_.map(instruction.op, operand(0), operand(1), operand(2));
      case Kind::Reduce: break;
    }
    if (!folds_) return result_.reduce(instruction.op, operand(0), instruction.type);
    int total = result_.constant(identity(instruction.op, instruction.type));
    for (const int term : copies_[instruction.operands[0]])
      total = result_.map(instruction.op, total, result_.cast(term, instruction.type));
    return total;
  }

  const Nest& source_;
  int loop_;
  int64_t rounds_;
  bool folds_;
  Nest result_;
  std::vector<std::vector<int>> copies_;  ///< Of each instruction, for each round.
};

}  // namespace

std::optional<Nest> expand_loop(const Nest& nest, int loop) {
  const bool is_cut = std::ranges::count(nest.space.windows, loop, &runtime::Window::loop) > 0;
  const bool folds_with_others = (nest.reduced & loop_bit(loop)) != 0 && nest.reduced != loop_bit(loop);
  if (is_cut || folds_with_others || nest.symmetric) return std::nullopt;
  Nest expanded = Expander(nest, loop).run();
  if (expanded.is_large()) return std::nullopt;
  return expanded;
}

}  // namespace tempe::compiler
