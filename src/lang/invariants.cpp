#include <algorithm>
#include <unordered_set>

#include "lang/language.h"
#include "lang/prepare.h"

namespace tempe::lang {
namespace {

class Lifter {
 public:
  Lifter(Function& function, Statement& loop) : function_(function), loop_(loop) {}

  void run() {
    const auto note_targets = [&](const Statement& statement) {
      for (const Target& target : statement.targets) assigned_.insert(target.slot);
    };
    const auto lift = [&](Statement& statement) {
      for (Expr& expression : statement.expressions) {
        if (lift_parts(expression)) wrap(expression);
      }
    };
    note_targets(loop_);
    for_each_statement(loop_.blocks[0], note_targets);
    if (loop_.kind != Statement::Kind::For) lift(loop_);
    for_each_statement(loop_.blocks[0], lift);
  }

 private:
  /// Whether the whole expression is invariant. If it is not, wraps its parts that are.
  bool lift_parts(Expr& expression) {
    if (expression.kind == Expr::Kind::Variable) return !assigned_.contains(expression.slot);
    if (expression.kind == Expr::Kind::Invariant) return true;

    std::vector<Expr*> invariant;
    for (Expr& operand : expression.operands) {
      if (lift_parts(operand)) invariant.push_back(&operand);
    }
    const bool pure =
        expression.builtin != nullptr
            ? expression.builtin->pure
            : std::ranges::all_of(expression.callees, [](const Callee& c) { return c.function->pure; });
    if (pure && expression.results == 1 && invariant.size() == expression.operands.size()) return true;
    for (Expr* operand : invariant) wrap(*operand);
    return false;
  }

  void wrap(Expr& expression) {
    if (expression.kind != Expr::Kind::Call) return;
    Expr kept{.kind = Expr::Kind::Invariant, .location = expression.location, .slot = function_.slots++};
    loop_.loop.invariants.push_back(kept.slot);
    kept.operands.push_back(std::move(expression));
    expression = std::move(kept);
  }

  Function& function_;
  Statement& loop_;
  std::unordered_set<Slot> assigned_;
};

}  // namespace

void lift_invariants(Function& function) {
  // Outer loops come first, so an expression belongs to the outermost loop that does not change it.
  for_each_statement(function.body, [&](Statement& statement) {
    if (statement.is_loop()) Lifter(function, statement).run();
  });
}

}  // namespace tempe::lang
