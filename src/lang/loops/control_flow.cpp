#include <algorithm>
#include <ranges>

#include "lang/loops/joins.h"
#include "prim/index_map.h"

namespace tempe::lang {
namespace {

using loops::Term;
using loops::Unrecordable;
using Kind = Statement::Kind;

bool has_statement(const loops::Body& body, loops::Statement::Kind kind) {
  bool found = false;
  loops::for_each_statement(body,
                            [&](const loops::Statement& statement) { found |= statement.kind == kind; });
  return found;
}

void for_each_part(const Expr& expression, const std::function<void(const Expr&)>& f) {
  f(expression);
  for (const Expr& operand : expression.operands) for_each_part(operand, f);
}

/// Whether the value that a statement names is used once, by the next, before anything can be stored. A
/// formula then needs no array.
bool is_used_at_once(const Statement& statement, const Statement& next) {
  if (statement.kind != Kind::Assign || statement.targets.size() != 1 || next.kind != Kind::Assign)
    return false;
  int uses = 0;
  bool is_last = false;
  bool may_store = false;
  for_each_part(next.expressions[0], [&](const Expr& e) {
    if (e.kind == Expr::Kind::Variable && e.slot == statement.targets[0].slot) {
      ++uses;
      is_last = e.last_use;
    }
    if (e.kind == Expr::Kind::Call)
      may_store |= e.builtin == nullptr || (!e.builtin->pure && &e != next.expressions.data());
  });
  return uses == 1 && is_last && !may_store;
}

}  // namespace

std::vector<Slot> assigned_slots(const Statement& loop) {
  std::set<Slot> slots;
  for_each_statement(loop.blocks[0], [&](const Statement& statement) {
    for (const Target& target : statement.targets) slots.insert(target.slot);
  });
  slots.erase(kNoSlot);
  return {slots.begin(), slots.end()};
}

void for_each_expression(const Statement& loop, const std::function<void(const Expr&)>& f) {
  const auto visit = [&](const Statement& statement) {
    for (const Expr& expression : statement.expressions) for_each_part(expression, f);
  };
  if (loop.kind != Kind::For) visit(loop);
  for_each_statement(loop.blocks[0], visit);
}

void Recorder::record(const Statement& loop, const Count& count, bool tests_first,
                      const std::function<void()>& ended, const std::function<void(const Value&)>& returned) {
  builder.block([&](int end) {
    Join returns;
    return_ = &returns;
    const bool can_return = join(returns, [&] {
      if (!execute_loop(loop, count, tests_first)) return;
      ended();
      builder.exit(end);
    });
    if (can_return) returned(returns.merged[0]);
  });
}

bool Recorder::execute(const Block& block) {
  release(block.released);
  for (auto statement = block.statements.begin(); statement != block.statements.end(); ++statement) {
    if (statement + 1 != block.statements.end() && is_used_at_once(*statement, statement[1])) {
      Value value = evaluate(statement->expressions[0]);
      variable(statement->targets[0].slot) = std::move(value);
    } else if (!execute(*statement)) {
      return false;
    }
  }
  return true;
}

bool Recorder::execute(const Statement& statement) {
  builder.location = statement.location;
  switch (statement.kind) {
    case Kind::Assign: assign(statement); return true;
    case Kind::Define: return true;
    case Kind::Break: leave(*loop_, *break_); return false;
    case Kind::Continue: arrive(*continue_); return false;
    case Kind::If: {
      Join after;
      return join_frames(after, [&] { write_branches(statement, 0, after); });
    }
    case Kind::Return: {
      const size_t base = stack_.size();
      for (const Expr& expression : statement.expressions) stack_.push_back(evaluate(expression));
      std::vector<Value> items(stack_.begin() + static_cast<ptrdiff_t>(base), stack_.end());
      stack_.resize(base);
      Value result = items.size() == 1 ? items[0] : (items.empty() ? Value() : Value(std::move(items)));
      arrive(*return_, {named(result, true)});
      return false;
    }
    case Kind::For: {
      const size_t base = stack_.size();
      for (const Expr& expression : statement.expressions) stack_.push_back(evaluate(expression));
      builder.location = statement.location;
      const Count count = recording_.counter(*this, std::span(stack_).subspan(base));
      stack_.resize(base);
      return execute_loop(statement, count, true);
    }
    default: return execute_loop(statement, {}, statement.kind == Kind::While);
  }
}

bool Recorder::join_frames(Join& point, const std::function<void()>& body) {
  if (!join(point, body)) return false;
  std::ranges::move(point.merged, stack_.data() + frame_);
  return true;
}

void Recorder::fork(Term condition, const std::function<void()>& body,
                    const std::function<void()>& otherwise) {
  if (const std::optional<int64_t> known = builder.known(condition))
    return *known != 0 ? body() : otherwise();
  const std::vector<Value> state = stack_;
  builder.branch(condition, body, [&] {
    stack_ = state;
    otherwise();
  });
}

void Recorder::write_branches(const Statement& statement, size_t branch, Join& after) {
  const auto take = [&] {
    if (execute(statement.blocks[branch])) arrive(after);
  };
  if (branch == statement.expressions.size()) return take();
  fork(holds(statement.expressions[branch]), take, [&] { write_branches(statement, branch + 1, after); });
}

bool Recorder::execute_loop(const Statement& loop, const Count& count, bool tests_first) {
  const std::vector<Slot> hoisted = hoist_invariants(loop);
  Join after;
  const bool goes_on = join_frames(after, [&] { write_rounds(loop, count, tests_first, after, 0); });
  release(hoisted);
  return goes_on;
}

/// The evaluator computes an invariant when it first reaches it. Here it comes before the loop, which is the
/// same as long as it cannot fail.
std::vector<Slot> Recorder::hoist_invariants(const Statement& loop) {
  std::set<Slot> inner;
  for_each_statement(loop.blocks[0], [&](const Statement& s) {
    inner.insert(s.loop.invariants.begin(), s.loop.invariants.end());
  });
  std::vector<Slot> hoisted;
  for_each_expression(loop, [&](const Expr& e) {
    if (e.kind != Expr::Kind::Invariant || inner.contains(e.slot) || !variable(e.slot).is_nothing()) return;
    hoisted.push_back(e.slot);
    loops::Body& place = builder.hole();
    builder.at(place, [&] { variable(e.slot) = named(evaluate(e.operands[0])); });
    const bool has_loops = has_statement(place, loops::Statement::Kind::For);
    if (!has_statement(place, loops::Statement::Kind::Check) &&
        !has_statement(place, loops::Statement::Kind::Repeat))
      return;
    if (has_loops) throw Unrecordable("it would repeat costly work that may fail");
    place.clear();
    variable(e.slot) = Value();
  });
  return hoisted;
}

void Recorder::leave(const Statement& loop, Join& after) {
  release(loop.loop.released);
  release(loop.loop.invariants);
  if (loop.kind == Kind::For) variable(loop.targets[0].slot) = Value();
  arrive(after);
}

bool Recorder::leave_unless(const Statement& loop, Term condition, Join& after) {
  fork(builder.map(ScalarOp::Not, {condition}), [&] { leave(loop, after); }, [] {});
  builder.ranges.assume(condition, true);
  return builder.known(condition) != 0;
}

bool Recorder::execute_round(const Statement& loop, Term counter, Join& after) {
  Join next;
  const auto outer =
      std::tuple(std::exchange(loop_, &loop), std::exchange(break_, &after), std::exchange(continue_, &next));
  const bool goes_on = join_frames(next, [&] {
    if (loop.kind == Kind::For)
      variable(loop.targets[0].slot) = value_of(builder.single(builder.let(counter)));
    if (!execute(loop.blocks[0])) return;
    arrive(next);
  });
  std::tie(loop_, break_, continue_) = outer;
  return goes_on;
}

void Recorder::write_rounds(const Statement& loop, const Count& count, bool tests_first, Join& after,
                            int peeled) {
  constexpr int kMostTries = 3;
  Losses losses;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const std::vector<Value> state = stack_;
    const auto arrivals = std::pair(after.arrivals.size(), return_->arrivals.size());
    loops::Body& place = builder.hole();
    std::map<Slot, Value> changes;
    builder.at(place, [&] { changes = write_steady(loop, count, tests_first, after, losses); });
    if (changes.empty()) return;
    after.arrivals.resize(arrivals.first);
    return_->arrivals.resize(arrivals.second);
    place.clear();
    stack_ = state;

    // A first round often settles the shapes.
    if (loop.kind == Kind::For && peeled > 0 && losses.empty()) {
      losses = guess_losses(changes, count);
      if (!losses.empty()) continue;
    }
    const auto widens = [&](const auto& change) {
      Value unified = recording_.unify(*this, variable(change.first), change.second);
      if (unified.is_nothing()) return false;
      variable(change.first) = named(unified);
      return true;
    };
    if (recording_.unify == nullptr || !std::ranges::all_of(changes, widens)) break;
  }
  if (peeled == kMostTries)
    throw Unrecordable("a variable changes its type or its shape from round to round");

  const bool is_for = loop.kind == Kind::For;
  const Term has_round = is_for ? builder.map(ScalarOp::Lt, {builder.number(0), count.count})
                                : (tests_first ? holds(loop.expressions[0]) : builder.constant(true));
  if (!leave_unless(loop, has_round, after) || !execute_round(loop, count.first, after)) return;
  const Count rest = is_for ? Count{builder.add(count.first, count.step),
                                    builder.sub(count.count, builder.number(1)), count.step}
                            : count;
  write_rounds(loop, rest, true, after, peeled + 1);
}

Recorder::Losses Recorder::guess_losses(const std::map<Slot, Value>& changes, const Count& count) {
  const auto shape_of = [&](const Value& value) {
    return symbol(value) != nullptr ? builder.shape_of(*symbol(value)).value_or(Shape()) : Shape();
  };
  const int64_t rounds = builder.known(count.count).value_or(0);
  Losses losses;
  for (const auto& [slot, value] : changes) {
    const Shape before = shape_of(variable(slot));
    Shape loss = shape_of(value);
    // Each round copies the array, where the evaluator might only take a view.
    if (rounds < 1 || before == loss || before.size() != loss.size() ||
        element_count(before) > kLargeTemporary)
      continue;
    bool lasts = true;
    for (const int axis : all_axes(loss.size())) {
      loss[axis] = before[axis] - loss[axis];
      lasts &= loss[axis] >= 0 && loss[axis] <= (before[axis] - 1) / rounds;
    }
    if (lasts && element_count(before) > 0) losses[slot] = std::move(loss);
  }
  return losses;
}

std::map<Slot, Value> Recorder::write_steady(const Statement& loop, const Count& count, bool tests_first,
                                             Join& after, const Losses& losses) {
  std::vector<Slot> carried;
  std::vector<Slot> fresh;  // Set anew in each round.
  // An array with other names cannot move to a holder. But `x += y` leaves the variable on its array.
  std::map<Slot, const Symbolic*> pinned;
  const auto can_move = [&](Slot slot) {
    return can_copy(variable(slot), std::span(stack_).subspan(frame_));
  };
  for (const Slot slot : assigned_slots(loop)) {
    if (variable(slot).is_nothing() && std::ranges::count(loop.loop.read, slot) == 0) {
      fresh.push_back(slot);
    } else if (symbol(variable(slot)) != nullptr && !can_move(slot)) {
      pinned[slot] = variable(slot).object<Symbolic>();
    } else {
      carried.push_back(slot);
    }
  }
  const auto check_copies = [&] {
    const auto stays = [&](const auto& pin) {
      return variable(pin.first).template object<Symbolic>() == pin.second;
    };
    if (!std::ranges::all_of(carried, can_move) || !std::ranges::all_of(pinned, stays))
      throw Unrecordable("a variable moves between arrays that have other names");
  };
  check_copies();
  std::vector<Holder> holders;
  std::vector<Value> first;
  for (const Slot slot : carried) {
    holders.emplace_back(*this, variable(slot), is_exclusive(variable(slot))).put(variable(slot));
    first.push_back(variable(slot));
  }

  std::map<Slot, Value> changes;
  const std::vector<Holder> whole = holders;
  const auto shrink = [&](Term rounds) {
    for (size_t i = 0; i < carried.size(); ++i) {
      if (!losses.contains(carried[i])) continue;
      holders[i] = whole[i].shrunk(losses.at(carried[i]), rounds);
      first[i] = holders[i].get();
    }
  };
  const auto take_state = [&] {
    for (size_t i = 0; i < carried.size(); ++i) variable(carried[i]) = holders[i].get();
  };
  const auto end_round = [&] {
    check_copies();
    for (size_t i = 0; i < carried.size(); ++i) {
      Value& value = variable(carried[i]);
      if (!fit(value, first[i])) changes[carried[i]] = value;
    }
    for (const Slot slot : fresh) {
      if (!variable(slot).is_nothing() && std::ranges::count(loop.loop.released, slot) == 0)
        changes[slot] = variable(slot);
    }
    if (!changes.empty()) return;
    for (size_t i = 0; i < carried.size(); ++i)
      variable(carried[i]) = Holder::clear_of(*this, variable(carried[i]), holders[i], holders);
    for (size_t i = 0; i < carried.size(); ++i) holders[i].put(variable(carried[i]));
  };

  const std::vector<Value> before = stack_;
  ++depth_;
  if (loop.kind == Kind::For) {
    const bool counts_up = builder.known(count.step) == 1;
    const Term from = counts_up ? count.first : builder.number(0);
    builder.loop(from, builder.add(from, count.count), false, [&](Term round) {
      const Term done = builder.sub(round, from);
      shrink(done);
      take_state();
      shrink(builder.add(done, builder.number(1)));
      if (execute_round(loop, counts_up ? round : builder.add(count.first, builder.mul(round, count.step)),
                        after))
        end_round();
    });
  } else {
    builder.repeat([&] {
      take_state();
      if (tests_first && !leave_unless(loop, holds(loop.expressions[0]), after)) return;
      if (execute_round(loop, -1, after) &&
          (tests_first || leave_unless(loop, holds(loop.expressions[0]), after)))
        end_round();
    });
  }
  --depth_;
  if (loop.kind == Kind::For && changes.empty()) {
    stack_ = before;
    shrink(count.count);
    take_state();
    for (const Slot slot : std::views::keys(losses))
      variable(slot) = value_of(builder.copy(*symbol(variable(slot))), variable(slot).marked);
    leave(loop, after);
  }
  return changes;
}

}  // namespace tempe::lang
