#include "array/routine.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "array/outline.h"
#include "array/routine_node.h"
#include "array/small_work.h"
#include "array/snapshot.h"
#include "array/tape.h"
#include "base/recent.h"
#include "catalog/kernel_choice.h"
#include "prim/box.h"

namespace tempe {
namespace {

using Kind = Primitive::Kind;

/// Elements of an operand or a result. Past this, recording hardly counts, but what is stored and sliced
/// does.
constexpr int64_t kLargestArray = 1 << 18;
constexpr int64_t kMostConstantBytes = 16 << 10;
constexpr int kMostOperations = 512;
constexpr size_t kMostRoutines = 128;

struct NeedsElements {};

bool is_stored_by_columns(const Array& x) {
  const Node& node = *x.node();
  const Strides& strides = node.elements.strides;
  return node.is_computed && !node.sparse && strides.size() >= 2 && strides.rbegin()[1] == 1 &&
         strides.back() > 1;
}

class StandIn : public BlockSource {
 public:
  StandIn(const Array& x, int position)
      : position(position), type_{x.type(), x.shape()}, by_columns_(is_stored_by_columns(x)) {}

  ArrayType type() const override { return type_; }
  Dense read(std::span<const Range> /*ranges*/) const override { throw NeedsElements(); }
  bool is_column_major() const override { return by_columns_; }

  const int position;

 private:
  ArrayType type_;
  bool by_columns_;
};

bool suits(const Array& x) {
  const Node& node = *x.node();
  const int64_t size = node.elements.size();
  return size > 0 && size <= kLargestArray && !is_complex(node.elements.type) && !x.labels() &&
         !node.sparse && !node.storage && !tape::is_traced(x);
}

/// Outside the memory budget, which is the user's.
Dense kept_apart(Dense x) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(x.data, x.data + (x.size() * size_of(x.type)));
  x.buffer = Buffer::borrow(bytes->data(), bytes);
  x.data = x.buffer->data();
  return x;
}

/// Takes the snapshot's values, with its stand-ins first, and gives the new number of each. Nothing if it has
/// an input that is no stand-in and cannot be kept.
std::optional<std::vector<int>> take_values(Routine& routine, const Snapshot& snapshot) {
  std::vector<Program::Value>& values = routine.program.values;
  values.resize(snapshot.reads.size());
  std::vector<int> numbers;
  auto input = snapshot.inputs.begin();
  int64_t constant_bytes = 0;
  for (Program::Value value : snapshot.program.values) {
    const Dense* elements = value.primitive.kind == Kind::Input ? &*input++ : nullptr;
    if (elements != nullptr && !elements->buffer) {
      const size_t number = routine.used.size();
      const auto* stand_in = dynamic_cast<const StandIn*>(snapshot.reads[number].source.get());
      if (stand_in == nullptr) return std::nullopt;
      routine.used.push_back(stand_in->position);
      numbers.push_back(static_cast<int>(number));
      values[number] = std::move(value);
      continue;
    }
    if (elements != nullptr) {
      constant_bytes += elements->size() * size_of(elements->type);
      if (!elements->is_row_major() || constant_bytes > kMostConstantBytes) return std::nullopt;
      routine.constants.push_back(kept_apart(*elements));
    }
    routine.operations += elements == nullptr ? 1 : 0;
    for (int& operand : value.operands) operand = numbers[operand];
    numbers.push_back(static_cast<int>(values.size()));
    values.push_back(std::move(value));
  }
  return numbers;
}

/// For each value, along its dearest chain.
std::vector<double> costs_of(const Program& program) {
  std::vector<double> costs;
  for (const auto& [primitive, type, operands] : program.values) {
    double inherited = 0;
    for (const int operand : operands) inherited = std::max(inherited, costs[operand]);
    const Shape& first = operands.empty() ? type.shape : program.values[operands[0]].type.shape;
    costs.push_back(inherited + own_cost(primitive, type.shape, first));
  }
  return costs;
}

/// Null if the formula cannot be one.
std::shared_ptr<const Routine> record_routine(std::span<const Array> operands, const ArrayFormula& formula) {
  std::vector<Array> stand_ins;
  stand_ins.reserve(operands.size());
  for (const Array& x : operands) {
    stand_ins.push_back(
        record_read(std::make_shared<StandIn>(x, static_cast<int>(stand_ins.size())), whole_box(x.shape())));
  }
  std::vector<Array> results;
  try {
    results = formula(stand_ins);
  } catch (const NeedsElements&) {
    return nullptr;
  }
  if (!std::ranges::all_of(results, suits)) return nullptr;

  const auto routine = std::make_shared<Routine>();
  std::vector<Array> made;
  for (Array& x : results) {
    const auto operand = std::ranges::find(stand_ins, x.node(), &Array::node);
    const bool is_operand = operand != stand_ins.end();
    routine->results.push_back({is_operand ? static_cast<int>(operand - stand_ins.begin()) : -1});
    if (x.is_computed()) x = record({x.type(), x.shape()}, {.kind = Kind::Map}, {&x, 1});
    if (x.is_computed()) return nullptr;  // The copy of a stepped value is made at once.
    if (!is_operand) made.push_back(x);
  }
  const Snapshot snapshot = take_snapshot(made, {.will_run = false});
  const std::optional<std::vector<int>> numbers = take_values(*routine, snapshot);
  if (!numbers || !snapshot.sites.empty() || routine->operations > kMostOperations) return nullptr;
  routine->program.rewrites = snapshot.program.rewrites;
  const std::vector<double> costs = costs_of(routine->program);
  for (size_t i = 0; i < results.size(); ++i) {
    Routine::Result& result = routine->results[i];
    if (result.operand >= 0) continue;
    const auto place = std::ranges::find(snapshot.results, results[i].node()) - snapshot.results.begin();
    result.value = (*numbers)[snapshot.program.results[place]];
    result.cost = costs[result.value];
  }
  static std::atomic<int64_t> serial;
  routine->serial = serial++;
  return routine;
}

std::vector<Array> use_routine(std::shared_ptr<const Routine> shared, std::span<const Array> operands) {
  const auto use = std::make_shared<RoutineUse>(std::move(shared));
  const Routine& routine = *use->routine;
  std::vector<Array> used;
  used.reserve(routine.used.size());
  for (const int position : routine.used) used.push_back(operands[position]);
  const Array holder = record({}, {.kind = Kind::Call, .loan = use}, used);
  std::vector<Array> results;
  results.reserve(routine.results.size());
  use->results.reserve(routine.results.size());
  for (const Routine::Result& result : routine.results) {
    if (result.operand >= 0) {
      results.push_back(operands[result.operand]);
      continue;
    }
    results.push_back(record(routine.program.values[result.value].type,
                             {.kind = Kind::Call, .axes = {static_cast<int>(results.size())}}, {&holder, 1}));
    use->results.emplace_back(results.back().node());
  }
  return results;
}

/// A use of a routine, and those of its results that some arrays need.
struct Folded {
  std::shared_ptr<const Routine> routine;
  std::vector<Array> inputs;
  std::vector<std::shared_ptr<Node>> results;
  std::vector<int> values;
};

std::vector<Folded> routines_behind(std::span<const Array> arrays) {
  std::vector<Folded> found;
  std::unordered_map<const Node*, size_t> places;
  std::unordered_set<const Node*> seen;
  std::vector<const std::shared_ptr<Node>*> pending;
  for (const Array& x : arrays) pending.push_back(&x.node());
  const std::unique_lock lock = lock_graph();
  while (!pending.empty()) {
    const std::shared_ptr<Node>& node = *pending.back();
    pending.pop_back();
    if (!node->recipe || !seen.insert(node.get()).second) continue;
    for (const auto& operand : node->recipe->operands) pending.push_back(&operand);
    const Routine::Result* result = routine_result(*node->recipe);
    if (result == nullptr) continue;
    const Node& holder = *node->recipe->operands[0];
    const auto [place, is_new] = places.try_emplace(&holder, found.size());
    if (is_new) {
      const auto& operands = holder.recipe->operands;
      found.push_back({routine_use(*holder.recipe)->routine, {operands.begin(), operands.end()}});
    }
    found[place->second].results.push_back(node);
    found[place->second].values.push_back(result->value);
  }
  return found;
}

}  // namespace

std::optional<std::vector<Array>> try_routine(KeyWriter key, std::span<const Array> operands,
                                              const ArrayFormula& formula) {
  const auto is_small = [](const Array& x) { return x.is_computed() && x.size() <= kSmallWork; };
  const Settings now = settings();
  if (std::ranges::all_of(operands, is_small) || !std::ranges::all_of(operands, suits) || !now.fuse ||
      catalog::has_overrides)
    return std::nullopt;
  key.add(now.optimise, operands.size());
  for (const Array& x : operands) key.add(x.type(), x.shape(), is_stored_by_columns(x));
  static auto& routines = *new SharedRecent<Routine>(kMostRoutines);
  auto routine = routines.find(key.take(), [&] { return record_routine(operands, formula); });
  if (!routine) return std::nullopt;
  return use_routine(std::move(routine), operands);
}

bool lies_by_columns(const Array& x) {
  const std::unique_lock lock = lock_graph();
  const Recipe* recipe = x.node()->recipe.get();
  if (recipe == nullptr) return is_stored_by_columns(x);
  return recipe->source && recipe->source->is_column_major();
}

void unfold_routines(std::span<const Array> arrays) {
  for (Folded& use : routines_behind(arrays)) {
    Program program = use.routine->program;
    program.results = use.values;
    for (const Dense& constant : use.routine->constants) use.inputs.emplace_back(constant);
    const std::vector<Array> values = record_program(program, use.inputs);
    // Freed outside the lock, since borrowed memory calls its owner.
    std::vector<std::vector<std::shared_ptr<Node>>> holders;
    const std::unique_lock lock = lock_graph();
    for (size_t i = 0; i < values.size(); ++i) {
      Recipe* recipe = use.results[i]->recipe.get();
      if (recipe == nullptr || !is_of_routine(*recipe)) continue;
      recipe->primitive = {.kind = Kind::Map};
      holders.push_back(std::exchange(recipe->operands, {values[i].node()}));
    }
  }
}

}  // namespace tempe
