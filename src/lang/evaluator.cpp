#include "lang/evaluator.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <new>
#include <utility>

#include "array/plan_log.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/stack.h"
#include "lang/console.h"
#include "lang/diagnostic.h"
#include "lang/language.h"
#include "lang/loops/hot_loop.h"
#include "lang/mutable_reads.h"
#include "lang/prepare.h"

namespace tempe::lang {
namespace {

/// A value that is computed although nothing needs it yet.
constexpr int64_t kSmallElements = int64_t{1} << 16;
/// A value that a loop reads is stored up to this size, rather than made again in each round. Above it,
/// `compute` weighs the memory against the work.
constexpr int64_t kLoopInputElements = int64_t{1} << 21;
/// A loop that has run this many rounds has paid more for making its inputs again than storing them would
/// cost.
constexpr int64_t kManyRounds = 64;

/// A size that leaves most of the memory budget free.
int64_t affordable_elements() {
  return (settings().memory - memory_use().current) / (8 * size_of(DType::F64));
}

[[noreturn]] void rethrow_at(const Location& location) {
  try {
    throw;
  } catch (Error& error) {
    if (!error.location.source) error.location = location;
    throw;
  } catch (const std::bad_alloc&) {
    fail_at(location, ErrorKind::Memory, "out of memory");
  }
}

/// Runs `f`, giving the location to what it records and to its errors.
template <class F>
auto at(const Location& location, const F& f) {
  const LocationScope scope(location);
  try {
    return f();
  } catch (...) {
    rethrow_at(location);
  }
}

bool accepts(const Constraint& constraint, const Value& value) {
  return !constraint.accepts || constraint.accepts(value);
}

[[noreturn]] void no_overload(const Expr& call, std::span<const Value> operands, const Language& language) {
  std::vector<std::string> given;
  given.reserve(operands.size());
  for (const Value& operand : operands) given.push_back(language.describe(operand));
  std::vector<std::string> offered;
  for (const Callee& callee : call.callees) {
    std::vector<std::string> parameters;
    parameters.reserve(callee.function->parameters.size());
    for (const auto& [target, type] : callee.function->parameters) {
      parameters.push_back(type.accepts ? fmt::format("{}: {}", target.name, type.name) : target.name);
    }
    offered.push_back(fmt::format("({})", fmt::join(parameters, ", ")));
  }
  throw Error(
      ErrorKind::Type, fmt::format("`{}` cannot be called with {}", call.name, fmt::join(given, " and ")),
      fmt::format("it takes {}, and arguments are not converted", fmt::join(offered, " or ")), call.location);
}

}  // namespace

Value Evaluator::run(const Function& main, std::vector<Value> arguments) {
  stack_ = std::move(arguments);
  stack_.resize(main.slots);
  with_ample_stack([&] { execute(main.body); });
  console::flush_output();
  return std::exchange(returned_, Value());
}

Value Evaluator::run(const Expr& expression, std::vector<Value> arguments) {
  stack_ = std::move(arguments);
  Value result = with_ample_stack([&] { return evaluate(expression); });
  console::flush_output();
  return result;
}

void Evaluator::release(std::span<const Slot> slots) {
  for (const Slot slot : slots) variable(slot) = Value();
}

Evaluator::Flow Evaluator::execute(const Block& block) {
  release(block.released);
  for (const Statement& statement : block.statements) {
    if (const Flow flow = execute(statement); flow != Flow::Next) return flow;
  }
  return Flow::Next;
}

Evaluator::Flow Evaluator::execute(const Statement& statement) {
  switch (statement.kind) {
    case Statement::Kind::Assign: assign(statement); return Flow::Next;
    case Statement::Kind::If: {
      size_t branch = 0;
      while (branch < statement.expressions.size() && !holds(statement.expressions[branch])) ++branch;
      return execute(statement.blocks[branch]);
    }
    case Statement::Kind::Break: return Flow::Break;
    case Statement::Kind::Continue: return Flow::Continue;
    case Statement::Kind::Return: set_returned(statement); return Flow::Return;
    case Statement::Kind::Define: return Flow::Next;
    default: return execute_loop(statement);
  }
}

Evaluator::Flow Evaluator::execute_loop(const Statement& loop) {
  const bool is_for = loop.kind == Statement::Kind::For;
  const Range range = is_for ? count(loop) : Range{.count = INT64_MAX};
  HotLoop hot(language_, options_, loop, range);
  auto counter = static_cast<uint64_t>(range.start);  // The step past the last round may wrap.
  Flow flow = Flow::Next;
  for (int64_t round = 0; flow == Flow::Next && round < range.count; ++round, counter += range.step) {
    if (hot.is_due(round)) {
      const HotLoop::Outcome outcome =
          at(loop.location, [&] { return hot.attempt(std::span(stack_).subspan(frame_), returned_); });
      if (outcome == HotLoop::Outcome::Ended) break;
      if (outcome == HotLoop::Outcome::Returned) {
        returned_at_ = &loop.location;
        return Flow::Return;
      }
    }
    if (is_for) {
      variable(loop.targets[0].slot) = Scalar(static_cast<int64_t>(counter));
    } else if ((round > 0 || loop.kind == Statement::Kind::While) && !holds(loop.expressions[0])) {
      break;
    }
    flow = execute_round(loop, round);
  }
  if (flow == Flow::Return) return flow;
  if (is_for) variable(loop.targets[0].slot) = Value();
  release(loop.loop.released);
  release(loop.loop.invariants);
  return Flow::Next;
}

Evaluator::Flow Evaluator::execute_round(const Statement& loop, int64_t round) {
  check_interrupt();
  if (round == 0 || round == kManyRounds) {
    const int64_t affordable = affordable_elements();
    want(loop.loop.read, round == 0 ? std::min(affordable, kLoopInputElements) : affordable);
    compute_wanted(loop.location);
  }
  const Flow flow = execute(loop.blocks[0]);
  if (flow == Flow::Return || flow == Flow::Break) return flow;
  want(loop.loop.carried, kMaxElements);
  want(loop.loop.invariants, kSmallElements);
  compute_wanted(loop.location);
  return Flow::Next;
}

void Evaluator::assign(const Statement& statement) {
  Value value = evaluate(statement.expressions[0]);
  const size_t count = statement.targets.size();
  for (size_t i = 0; i < count; ++i) {
    if (const Slot slot = statement.targets[i].slot; slot != kNoSlot) {
      variable(slot) = std::move(count == 1 ? value : (*value.items())[i]);
    }
  }
}

void Evaluator::set_returned(const Statement& statement) {
  if (statement.expressions.size() == 1) {
    returned_ = evaluate(statement.expressions[0]);
  } else {
    std::vector<Value> items;
    items.reserve(statement.expressions.size());
    for (const Expr& expression : statement.expressions) items.push_back(evaluate(expression));
    returned_ = items.empty() ? Value() : Value(std::move(items));
  }
  returned_at_ = &statement.location;
}

bool Evaluator::holds(const Expr& condition) {
  Value value = evaluate(condition);
  return at(condition.location, [&] { return language_.truth(*this, value); });
}

Range Evaluator::count(const Statement& loop) {
  const size_t base = stack_.size();
  for (const Expr& expression : loop.expressions) stack_.push_back(evaluate(expression));
  const Range range =
      at(loop.location, [&] { return language_.counter(*this, std::span(stack_).subspan(base)); });
  stack_.resize(base);
  return range;
}

Value Evaluator::evaluate(const Expr& expression) {
  switch (expression.kind) {
    case Expr::Kind::Constant: return expression.constant;
    case Expr::Kind::Variable:
      return expression.last_use ? std::exchange(variable(expression.slot), Value())
                                 : variable(expression.slot);
    case Expr::Kind::FunctionName: return Value(expression);
    case Expr::Kind::Invariant:
      if (variable(expression.slot).is_nothing()) {
        const int64_t reads = mutable_reads;
        Value value = evaluate(expression.operands[0]);
        if (mutable_reads != reads) return value;
        variable(expression.slot) = std::move(value);
        if (const Array* x = variable(expression.slot).array(); x != nullptr && is_logging_plans())
          noted(*x, "loop invariant lifted");
      }
      return variable(expression.slot);
    case Expr::Kind::Call: break;
  }
  if (expression.builtin != nullptr) return call_builtin(expression);
  const size_t base = stack_.size();
  for (const Expr& operand : expression.operands) stack_.push_back(evaluate(operand));
  return call_function(expression, base);
}

Value Evaluator::call_builtin(const Expr& call) {
  const size_t base = stack_.size();
  const std::vector<int>& positions = call.callees[0].positions;
  size_t i = 0;
  // Most arguments come in their order, and making a value in place is quicker than assigning it.
  for (; i < positions.size() && std::cmp_equal(positions[i], i); ++i)
    stack_.push_back(evaluate(call.operands[i]));
  if (std::cmp_less(i, call.arguments)) stack_.resize(base + call.arguments);
  for (; i < positions.size(); ++i) stack_[base + positions[i]] = evaluate(call.operands[i]);
  Value result = at(call.location, [&] {
    return call.builtin->run({*this, *call.builtin, std::span(stack_).subspan(base)});
  });
  while (stack_.size() > base) stack_.pop_back();
  if (call.builtin->results < 0) check_results(call, static_cast<int>(results_of(result).size()));
  return result;
}

Value Evaluator::apply_to_all(const Expr& function, const Value& cell, Value matrix) {
  stack_.push_back(cell);
  const Function& chosen = *choose_callee(function, stack_.size() - 1).function;
  stack_.pop_back();
  if (!chosen.elementwise) return {};
  apply(function, cell);  // It checks the declared types.

  const size_t caller = std::exchange(frame_, stack_.size());
  stack_.resize(frame_ + chosen.slots);
  variable(0) = std::move(matrix);
  execute(chosen.body);
  stack_.resize(std::exchange(frame_, caller));
  return std::exchange(returned_, Value());
}

Value Evaluator::apply(const Expr& function, Value argument) {
  stack_.push_back(std::move(argument));
  return call_function(function, stack_.size() - 1);
}

Value Evaluator::call_function(const Expr& call, size_t base) {
  check_interrupt();
  check_depth(call);
  const auto& [function, positions] = choose_callee(call, base);
  const size_t caller = std::exchange(frame_, stack_.size());
  stack_.resize(frame_ + function->slots);
  for (size_t i = 0; i < positions.size(); ++i)
    variable(positions[i]) = std::exchange(stack_[base + i], Value());

  constexpr size_t kLongestCycle = 8;
  const auto latest = std::span(active_).last(std::min(active_.size(), kLongestCycle));
  const bool recurs = std::ranges::find(latest, function) != latest.end();
  active_.push_back(function);
  try {
    if (!recurs || !run_compiled(*function))
      check_returned(*function, execute(function->body) == Flow::Return);
  } catch (Error& error) {
    // What the standard library refuses is a mistake in the call to it.
    const auto& source = error.location.source;
    if (source && source->name.starts_with(kStandardFolder)) error.location = call.location;
    throw;
  }
  active_.pop_back();
  frame_ = caller;
  stack_.resize(base);
  return std::exchange(returned_, Value());
}

bool Evaluator::run_compiled(const Function& function) {
  HotLoop hot(language_, options_, *function.as_loop, {.count = 1});
  return hot.is_due(0) && at(function.location, [&] {
           return hot.attempt(std::span(stack_).subspan(frame_), returned_) == HotLoop::Outcome::Returned;
         });
}

const Callee& Evaluator::choose_callee(const Expr& call, size_t base) {
  const std::span<const Value> operands = std::span(stack_).subspan(base);
  const auto callee = std::ranges::find_if(call.callees, [&](const Callee& candidate) {
    return std::ranges::equal(candidate.positions, operands, [&](int position, const Value& operand) {
      return accepts(candidate.function->parameters[position].type, operand);
    });
  });
  if (callee == call.callees.end()) no_overload(call, operands, language_);
  check_results(call, callee->function->results);
  return *callee;
}

void Evaluator::check_depth(const Expr& call) {
  const bool is_full = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < stack_floor();
  if (active_.size() < kMaxCallDepth && !is_full) return;
  throw Error(ErrorKind::Limit,
              fmt::format("calls are nested more than {} deep{}", active_.size(),
                          is_full ? ", which fills the stack" : ""),
              fmt::format("check that the recursion of `{}` ends, or write it as a loop", call.name),
              call.location);
}

void Evaluator::check_returned(const Function& function, bool returned) {
  if (!returned && function.results > 0) {
    fail_at(function.location, ErrorKind::Type, "`{}` ended without reaching a `return`", function.name);
  }
  if (!function.result_types) return;
  for (int i = 0; i < function.results; ++i) {
    const Constraint& type = (*function.result_types)[i];
    const Value& value = function.results == 1 ? returned_ : (*returned_.items())[i];
    if (!accepts(type, value)) {
      fail_at(*returned_at_, ErrorKind::Type, "`{}` must return {}, but this gives {}", function.name,
              type.name, language_.describe(value));
    }
  }
}

void Evaluator::force_array(Value& value) {
  if (value.is_pending()) {
    want(value, kMaxElements);
    for (Value& held : stack_) {
      if (&held != &value) want(held, kSmallElements);
    }
    compute_wanted(LocationScope::current());
  }
  value.unwrap();
}

void Evaluator::force_all() {
  for (Value& held : stack_) want(held, kMaxElements);
  compute_wanted(LocationScope::current());
}

void Evaluator::want(Value& value, int64_t most_elements) {
  if (value.array() != nullptr && !value.array()->node()) return;  // A built-in has moved from its argument.
  if (!value.is_pending()) {
    value.unwrap();
  } else if (value.array()->size() <= most_elements) {
    wanted_.push_back(&value);
  }
}

void Evaluator::want(std::span<const Slot> slots, int64_t most_elements) {
  for (const Slot slot : slots) want(variable(slot), most_elements);
}

void Evaluator::compute_wanted(const Location& location) {
  if (wanted_.empty()) return;
  const std::vector<Value*> values = std::exchange(wanted_, {});
  std::vector<Array> arrays;
  arrays.reserve(values.size());
  for (const Value* value : values) arrays.push_back(*value->array());
  at(location, [&] {
    console::flush_output();  // What was printed so far shows while the work goes on.
    compute(arrays);
  });
  for (Value* value : values) value->unwrap();
}

}  // namespace tempe::lang
