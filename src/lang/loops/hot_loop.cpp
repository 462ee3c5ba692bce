#include "lang/loops/hot_loop.h"

#include <algorithm>
#include <atomic>
#include <list>

#include "array/plan_log.h"
#include "array/tape.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "lang/console.h"
#include "lang/loops/compiled_loop.h"
#include "loops/polyhedral.h"
#include "prim/index_map.h"

namespace tempe::lang {

struct LoopHistory {
  /// What came of compiling for one kind of entry.
  struct Variant {
    std::string signature;
    std::vector<int64_t> numbers;
    std::vector<Value> objects;  ///< Keeps the identities in the signature from being used again.
    std::optional<CompiledLoop> compiled;
    std::string reason;  ///< If it is not.
    Location where;
  };

  std::map<Slot, std::string> names;  ///< Of the slots that it reads or assigns.
  std::vector<Slot> assigned;
  bool is_nest = false;
  bool is_deep = false;
  bool is_call = false;  ///< It stands for a recursive function.

  std::atomic<int64_t> interpreted = 0;  ///< Rounds.
  std::atomic<int64_t> next_try = 0;     ///< After failures, so many must have been.

  // Guarded by `lock`.
  std::list<std::shared_ptr<const Variant>> variants;  ///< The latest used first.
  std::vector<bool> changes;  ///< For each leaf, whether its integer has been seen to.
  int failures = 0;
};

namespace {

using Variant = LoopHistory::Variant;

/// Interpreting so many rounds takes about as long as compiling.
constexpr int64_t kHotRounds = 2000;
constexpr int64_t kNestWeight = 32;
/// A nest this deep is hot with a few rounds on each level. Waiting would compile its inner loops one by one.
constexpr int kDeepNest = 4;
constexpr int64_t kLargeArray = 4096;
constexpr size_t kMostVariants = 32;
constexpr size_t kMostLeaves = 1024;

std::unique_lock<std::mutex> lock() {
  static auto* const mutex = new ForkSafeMutex;
  return std::unique_lock<std::mutex>(*mutex);
}

/// Whether loops are nested `depth` deep in the block and the `calls` levels of functions that it calls.
bool has_nest(const Block& block, int depth, int calls);

bool has_nest(const Expr& expression, int depth, int calls) {
  const auto in_callee = [&](const Callee& callee) {
    return calls > 0 && callee.function != nullptr && has_nest(callee.function->body, depth, calls - 1);
  };
  return std::ranges::any_of(expression.callees, in_callee) ||
         std::ranges::any_of(expression.operands, [&](const Expr& e) { return has_nest(e, depth, calls); });
}

bool has_nest(const Block& block, int depth, int calls) {
  return depth == 0 || std::ranges::any_of(block.statements, [&](const Statement& s) {
           const int rest = s.is_loop() ? depth - 1 : depth;
           return std::ranges::any_of(s.blocks, [&](const Block& b) { return has_nest(b, rest, calls); }) ||
                  std::ranges::any_of(s.expressions,
                                      [&](const Expr& e) { return has_nest(e, depth, calls); });
         });
}

void add_leaves(Value& value, LoopEntry::Leaf like, std::vector<LoopEntry::Leaf>& leaves) {
  if (value.items() != nullptr) {
    for (Value& item : *value.items()) add_leaves(item, like, leaves);
    return;
  }
  like.value = &value;
  leaves.push_back(like);
}

/// Integers are built in, since loops gain much from knowing their bounds, until they are seen to change.
void choose_inputs(LoopEntry& entry, const std::vector<bool>& changes) {
  for (size_t i = 0; i < entry.leaves.size(); ++i) {
    LoopEntry::Leaf& leaf = entry.leaves[i];
    const Scalar* number = leaf.value->number();
    leaf.is_input = number != nullptr &&
                    (leaf.is_assigned || (number->type() != DType::I64 && number->type() != DType::Bool) ||
                     (i < changes.size() && changes[i]));
  }
}

/// Null if there is none yet. It leaves the entry's inputs chosen, and its signature in `wanted`.
std::shared_ptr<const Variant> find_variant(LoopHistory& history, LoopEntry& entry, Variant& wanted) {
  std::unique_lock guard = lock();
  const std::vector<bool> changes = history.changes;
  guard.unlock();
  choose_inputs(entry, changes);
  wanted.numbers.clear();
  wanted.signature = signature_of(entry, wanted.numbers);

  guard.lock();
  auto& variants = history.variants;
  const auto is_alike = [&](const auto& variant) { return variant->signature == wanted.signature; };
  const auto found = std::ranges::find_if(
      variants, [&](const auto& v) { return is_alike(v) && v->numbers == wanted.numbers; });
  if (found != variants.end()) {
    variants.splice(variants.begin(), variants, found);
    return variants.front();
  }
  const auto alike = std::ranges::find_if(variants, is_alike);
  if (alike == variants.end() || history.failures > 0) return nullptr;
  history.changes.resize(std::max(history.changes.size(), wanted.numbers.size()));
  for (size_t i = 0; i < wanted.numbers.size(); ++i)
    history.changes[i] = history.changes[i] || wanted.numbers[i] != (*alike)->numbers[i];
  guard.unlock();
  return find_variant(history, entry, wanted);
}

std::shared_ptr<const Variant> variant_for(const Language& language, const RunOptions& options,
                                           LoopEntry& entry) {
  LoopHistory& history = *entry.loop.loop.history;
  Variant wanted;
  if (std::shared_ptr<const Variant> known = find_variant(history, entry, wanted)) return known;
  const auto made = std::make_shared<Variant>(std::move(wanted));
  for (const LoopEntry::Leaf& leaf : entry.leaves) {
    const auto* object = leaf.value->object<Object>();
    if (object != nullptr && object->identity() != nullptr) made->objects.push_back(*leaf.value);
  }
  loops::ScopExchange* exchange = loops::ScopExchange::current();
  if (exchange != nullptr) exchange->note(entry.loop.location, "");
  try {
    made->compiled.emplace(language, options, entry, made->where);
  } catch (const loops::Unrecordable& reason) {
    made->reason = reason.what();
    if (exchange != nullptr) exchange->note(entry.loop.location, made->reason);
  }

  std::shared_ptr<const Variant> dropped;  // Its objects are freed outside the lock.
  std::unique_lock guard = lock();
  history.variants.push_front(made);
  if (history.variants.size() > kMostVariants) {
    dropped = std::move(history.variants.back());
    history.variants.pop_back();
  }
  if (made->compiled) return made;
  // A loop that fails with ever new shapes is tried ever more rarely.
  constexpr int kFreeTries = 4;
  if (++history.failures > kFreeTries) history.next_try = 2 * history.interpreted;
  if (std::exchange(history.changes, {}).empty()) return made;
  guard.unlock();
  return variant_for(language, options, entry);  // It may have needed an integer that had become an input.
}

void log_variant(const Variant& variant, bool is_call) {
  if (variant.compiled) return note_in_plan_log("a compiled loop:\n" + variant.compiled->description());
  note_in_plan_log(
      fmt::format("{}, since at line {} {}\n",
                  is_call ? "a recursion that runs call by call" : "a loop that runs round by round",
                  loops::line_number(variant.where), variant.reason));
}

}  // namespace

std::shared_ptr<LoopHistory> make_loop_history(const Statement& loop) {
  auto history = std::make_shared<LoopHistory>();
  history->assigned = assigned_slots(loop);
  for (const Slot slot : history->assigned) history->names[slot];
  const auto is_bound = [&](const Expr& e) {
    return e.kind == Expr::Kind::Variable && !std::ranges::binary_search(loop.loop.read, e.slot);
  };
  for_each_expression(loop, [&](const Expr& e) {
    if (e.slot != kNoSlot && !is_bound(e))
      history->names[e.slot] = e.kind == Expr::Kind::Variable ? e.name : "";
    history->is_nest |= e.kind == Expr::Kind::Call && e.builtin == nullptr;
  });
  for_each_statement(loop.blocks[0], [&](const Statement& inner) { history->is_nest |= inner.is_loop(); });
  history->is_deep = has_nest(loop.blocks[0], kDeepNest - 1, 1);
  return history;
}

std::shared_ptr<const Statement> call_as_loop(const Function& function) {
  const Location& at = function.location;
  const std::vector<Slot> slots = all_axes(function.parameters.size());
  Expr call{.kind = Expr::Kind::Call, .location = at, .name = function.name, .results = Expr::kAnyResults};
  call.callees = {{&function, slots}};
  for (const Slot slot : slots) {
    call.operands.push_back({.kind = Expr::Kind::Variable,
                             .location = at,
                             .name = function.parameters[slot].target.name,
                             .slot = slot});
  }
  auto loop = std::make_shared<Statement>(Statement::Kind::DoWhile, at);
  loop->expressions.push_back({.location = at, .constant = Scalar(false)});
  loop->blocks.emplace_back()
      .statements.emplace_back(Statement::Kind::Return, at)
      .expressions.push_back(std::move(call));
  loop->loop.read = slots;
  loop->loop.history = make_loop_history(*loop);
  loop->loop.history->is_call = true;
  loop->loop.history->changes.assign(slots.size(), true);
  return loop;
}

HotLoop::HotLoop(const Language& language, const RunOptions& options, const Statement& loop,
                 const Range& range)
    : language_(language), options_(options), loop_(loop), range_(range) {
  const Settings current = settings();
  // A compiled loop would leave nothing on the tape of a gradient.
  if (language.recording == nullptr || !current.fuse || tape::open_count > 0 ||
      (loop.loop.history->is_call && loops::ScopExchange::current() != nullptr))
    next_try_ = -1;
}

HotLoop::~HotLoop() { loop_.loop.history->interpreted += round_ + 1; }

HotLoop::Outcome HotLoop::attempt(std::span<Value> frame, Value& returned) {
  LoopHistory& history = *loop_.loop.history;
  const bool is_for = loop_.kind == Statement::Kind::For;
  const bool updates_large = std::ranges::any_of(loop_.loop.carried, [&](Slot slot) {
    return frame[slot].array() != nullptr && frame[slot].array()->size() >= kLargeArray;
  });
  const int64_t enough =
      language_.recording->is_eager || history.is_deep || loops::ScopExchange::current() != nullptr
          ? 0
          : kHotRounds / (history.is_nest || updates_large ? kNestWeight : 1);
  const int64_t seen = history.interpreted + round_;
  const int64_t wait =
      std::max(enough - std::min(enough, is_for ? range_.count - round_ : 0), history.next_try.load()) - seen;
  if (wait > 0) {
    next_try_ = round_ + wait;
    return Outcome::Interpret;
  }

  const auto first = static_cast<int64_t>(range_.start + (static_cast<uint64_t>(range_.step) * round_));
  LoopEntry entry{
      .loop = loop_,
      .frame = frame,
      .range = {Scalar(is_for ? first : 0), Scalar(is_for ? range_.count - round_ : 0), Scalar(range_.step)},
      .tests_first = loop_.kind != Statement::Kind::DoWhile || round_ > 0};
  for (const auto& [slot, name] : history.names) {
    entry.slots.push_back(slot);
    if (frame[slot].is_pending() && frame[slot].array()->rank() == 0) frame[slot].array()->elements();
    frame[slot].unwrap();
    add_leaves(frame[slot], {.is_assigned = std::ranges::binary_search(history.assigned, slot), .name = name},
               entry.leaves);
  }
  for (Value& number : entry.range) entry.leaves.push_back({&number});
  if (entry.leaves.size() > kMostLeaves) return Outcome::Interpret;

  std::shared_ptr<const Variant> variant = variant_for(language_, options_, entry);
  while (variant->compiled) {
    const CompiledLoop::Readiness readiness = variant->compiled->prepare(entry);
    if (readiness == CompiledLoop::Readiness::Ready) break;
    if (readiness == CompiledLoop::Readiness::Apart) {
      if (is_logging_plans())
        log_variant({.reason = "a view merges axes that lie apart", .where = loop_.location},
                    history.is_call);
      return Outcome::Interpret;
    }
    variant = variant_for(language_, options_, entry);
  }
  if (is_logging_plans()) log_variant(*variant, history.is_call);
  if (!variant->compiled) {
    // A round may set the variables, settle their types, or give them arrays of their own.
    if (++failures_ < 2) next_try_ = round_ + 1;
    if (history.is_call) history.next_try = 2 * (history.interpreted + 1);
    return Outcome::Interpret;
  }
  console::flush_output();
  std::optional<Value> result;
  try {
    result = variant->compiled->run(entry);
  } catch (const Error& error) {
    // The evaluator's integers may be longer, and it can start again if nothing has changed.
    if (error.kind != ErrorKind::Overflow || variant->compiled->writes(entry)) throw;
    return Outcome::Interpret;
  }
  if (result) returned = std::move(*result);
  return result ? Outcome::Returned : Outcome::Ended;
}

}  // namespace tempe::lang
