#pragma once

#include <set>

#include "lang/evaluator.h"
#include "lang/loops/recording.h"

namespace tempe::lang {

/// Pipelines are better than a compiled loop at making arrays of more elements.
inline constexpr int64_t kLargeTemporary = 1 << 15;

/// Walks a loop of the program tree once, as the evaluator would, but with symbols for the values that
/// change, and writes a `loops::Program`. Functions are inlined, and recursive ones become routines. Whatever
/// is known, it computes at once.
class Recorder {
 public:
  Recorder(const Language& language, const RunOptions& options, size_t slots);

  // For built-ins.

  /// Null unless the value is symbolic.
  static const loops::Symbol* symbol(const Value& value);
  /// Also of a known number. Raises `Unrecordable` for anything else.
  loops::Symbol as_symbol(const Value& value);
  /// A constant of rank 0 becomes a known number.
  Value value_of(loops::Symbol symbol, bool marked = false);
  /// What the built-in gives, by tracing it.
  Value trace(const Call& call);
  /// Whether the value is all of an array that nothing else can see. It may itself lie on the stack.
  bool is_exclusive(const Value& value) const;

  // For whoever compiles the loop.

  /// The top-level loop's frame. It must be filled before `record`.
  Value& variable(Slot slot) { return stack_[frame_ + slot]; }
  /// Memory that something outside the program can see.
  void mark_shared(int memory) { shared_.insert(memory); }
  /// Memory that the loop cannot write to, so that a view of it needs no copy.
  void mark_constant(int memory) { constant_.insert(memory); }

  /// `tests_first` is false for a `DoWhile` before its first round. `ended` is called where the loop ends,
  /// and `returned` where its function returns, if they can happen.
  void record(const Statement& loop, const Count& count, bool tests_first, const std::function<void()>& ended,
              const std::function<void(const Value&)>& returned);

  /// A variable that has a value on some paths only, or values of different kinds.
  struct Unset : Object {};

  loops::ArrayBuilder builder;

 private:
  class Frame;
  class Holder;
  struct Join;
  struct Routine;
  /// For each array that shrinks, what each of its extents loses in a round.
  using Losses = std::map<Slot, Shape>;

  // Each says whether control can go on after it.
  bool execute(const Block& block);
  bool execute(const Statement& statement);
  bool execute_loop(const Statement& loop, const Count& count, bool tests_first);
  bool execute_round(const Statement& loop, loops::Term counter, Join& after);

  void write_branches(const Statement& statement, size_t branch, Join& after);
  /// Both paths start from the present state.
  void fork(loops::Term condition, const std::function<void()>& body, const std::function<void()>& otherwise);
  /// Writes the loop; first peels off rounds, as long as they change the types of its variables.
  void write_rounds(const Statement& loop, const Count& count, bool tests_first, Join& after, int peeled);
  /// Gives the variables to which a round gives values of another type or shape, with those values. The
  /// statements are of no use unless there are none.
  std::map<Slot, Value> write_steady(const Statement& loop, const Count& count, bool tests_first, Join& after,
                                     const Losses& losses);
  /// Guesses from one round's changes which arrays shrink in every round, as in a binomial tree.
  Losses guess_losses(const std::map<Slot, Value>& changes, const Count& count);
  /// Gives the slots that it has filled.
  std::vector<Slot> hoist_invariants(const Statement& loop);
  void leave(const Statement& loop, Join& after);
  /// Goes on only if the condition holds, and else leaves the loop. False if it never does.
  bool leave_unless(const Statement& loop, loops::Term condition, Join& after);

  /// Runs `body`, all of whose paths end in `arrive`, and merges the states in which they do.
  bool join(Join& point, const std::function<void()>& body);
  /// Likewise for the states of the frame, which it leaves merged.
  bool join_frames(Join& point, const std::function<void()>& body);
  void arrive(Join& point, std::vector<Value> state);
  void arrive(Join& point);
  Value merge(Join& point, size_t slot);
  bool can_copy(const Value& value, std::span<const Value> state) const;

  void assign(const Statement& statement);
  /// The value as a variable keeps it.
  Value named(const Value& value, bool is_parameter = false);
  void release(std::span<const Slot> slots);
  loops::Term holds(const Expr& condition);

  Value evaluate(const Expr& expression);
  Value call_builtin(const Expr& call);
  Value call_function(const Expr& call, size_t base);
  Value inline_body(const Function& function, std::vector<Value> arguments, Join& returned);
  const Callee& choose_callee(const Expr& call, size_t base);
  bool accepts(const Constraint& constraint, const Value& value);

  /// Other than by way of the present routine.
  bool calls_itself(const Function& function) const;
  bool is_routine(const Function& function) const;
  Value write_routine(const Function& function, const std::vector<Value>& arguments);
  /// Gives the result if the guess does not fit it.
  std::optional<Value> try_routine(Routine& routine);
  void hold_result(Routine& routine);
  Value recur(std::vector<Value> arguments);
  /// Gives the value the other's type if no program can tell the difference. Says whether they then have one
  /// type.
  bool fit(Value& value, const Value& like);

  const Language& language_;
  const Recording& recording_;
  Evaluator scratch_;         ///< For traced built-ins, which may leave it in any state.
  std::vector<Value> stack_;  ///< Frames, and the operands of calls under way.
  size_t frame_ = 0;
  size_t slots_;   ///< Of the frame.
  int depth_ = 0;  ///< Open loops.
  Join* break_ = nullptr;
  Join* continue_ = nullptr;
  Join* return_ = nullptr;
  Routine* routine_ = nullptr;
  const Statement* loop_ = nullptr;
  std::vector<const Function*> inlined_;
  std::set<int> shared_;
  std::set<int> constant_;
};

/// The slots that a loop's body assigns.
std::vector<Slot> assigned_slots(const Statement& loop);

/// Calls `f` on each expression that a loop evaluates in its rounds, at any depth, outermost first.
void for_each_expression(const Statement& loop, const std::function<void(const Expr&)>& f);

}  // namespace tempe::lang
