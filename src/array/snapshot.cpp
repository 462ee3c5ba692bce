#include "array/snapshot.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <memory_resource>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "array/plan_cache.h"
#include "array/routine.h"
#include "array/routine_node.h"
#include "array/stream/run.h"
#include "base/recent.h"
#include "base/settings.h"
#include "base/spans.h"
#include "prim/primitive_key.h"

namespace tempe {
namespace {

using Kind = Primitive::Kind;

constexpr int64_t kSmallValue = 4096;  // Elements.
constexpr int64_t kSmallerBy = 16;     // Than the largest value that it comes from.
constexpr double kCostly = 64;  // Additions for each element, above which a held value is stored at once...
constexpr double kCostlyTwice = 12;  // ...and when it is computed for the second time.

constexpr size_t kMostGraphs = 256;

/// By the keys of graphs. Guarded by `lock_graph`.
Recent<std::shared_ptr<const runtime::Executable>>& recent_graphs() {
  static auto& graphs = *new Recent<std::shared_ptr<const runtime::Executable>>(kMostGraphs);
  return graphs;
}

/// Those that vary, in their order in memory.
Axes stored_axes(const Dense& elements) {
  Axes axes = all_axes(elements.shape.size());
  if (elements.size() == 0) return axes;
  std::erase_if(axes, [&](int axis) { return elements.shape[axis] == 1 || elements.strides[axis] == 0; });
  std::ranges::sort(axes, {}, [&](int axis) { return std::pair(-std::abs(elements.strides[axis]), axis); });
  return axes;
}

struct Entry {
  const std::shared_ptr<Node>* node;
  Entry** operands = nullptr;  ///< One for each of its recipe's.
  int64_t holders = 0;         ///< Within this graph.
  int value = -1;              ///< For the use of a routine, what its own numbers are counted from.
  int input = -1;              ///< The number of the input that it is, or is a view of.
  double cost = 0;             ///< Of each element, from stored values.
  int64_t source = 0;          ///< The most elements of any value that it is computed from.
  bool is_result = false;
  bool is_wanted = false;        ///< By someone outside this graph, later.
  bool is_needed_whole = false;  ///< And not just a slice of it.
};

/// Numbers the values first, since a graph that has run before needs no more than that.
class SnapshotBuilder {
 public:
  /// Nothing if it has routines and may run in pieces: those are cut as if every value were needed.
  std::optional<Snapshot> build(std::span<const Array> arrays, const Purpose& purpose, bool plan_is_enough) {
    constexpr size_t kUsualEntries = 64;
    entries_.reserve(2 * kUsualEntries);
    all_.reserve(kUsualEntries);
    order_.reserve(kUsualEntries);
    snapshot_.inputs.reserve(kUsualEntries / 2);
    snapshot_.program.optimise = settings().optimise;
    for (const Array& array : arrays) {
      if (!array.is_computed()) add_result(visit(array.node()));
    }
    const bool may_stream = !snapshot_.unread.empty() || purpose.is_written;
    if (may_stream && !uses_.empty()) return std::nullopt;
    add_other_results_of_routines();
    if (may_stream) {
      write_program();
      snapshot_.streams =
          stream::is_worthwhile(snapshot_.program, snapshot_.inputs, purpose.is_written, purpose.in_memory);
    }
    if (snapshot_.unread.empty() || snapshot_.streams) add_wanted_results(purpose.will_run);
    for (size_t i = 0; i < order_.size() && !snapshot_.unread.empty(); ++i) {
      const std::shared_ptr<Node>& node = *order_[i]->node;
      if (node->recipe->primitive.kind == Kind::Reduce && node->elements.size() == 1)
        snapshot_.totals.push_back(node);
    }
    if (!may_stream && !(plan_is_enough && look_up())) write_program();
    return std::move(snapshot_);
  }

 private:
  static std::span<Entry*> operands_of(const Entry& entry) {
    return {entry.operands, (*entry.node)->recipe->operands.size()};
  }

  /// The values between a routine's results cannot be stored, so each result would compute them again.
  void add_other_results_of_routines() {
    for (const RoutineUse* use : uses_) {
      for (const std::weak_ptr<Node>& weak : use->results) {
        std::shared_ptr<Node> node = weak.lock();
        if (!node || entries_.contains(node.get())) continue;  // The graph holds it.
        const auto& held = held_.emplace_back(std::move(node));
        if (held->recipe && is_of_routine(*held->recipe)) add_result(visit(held));
      }
    }
  }

  void add_wanted_results(bool will_run) {
    for (const auto& node : snapshot_.unread) node->recipe->computed_before += will_run ? 1 : 0;
    for (const Entry* entry : std::views::reverse(order_)) pass_on_need(*entry);
    for (Entry* entry : order_) {
      estimate(*entry);
      entry->is_wanted = entry->node->use_count() > entry->holders;
      consider(*entry);
    }
    // A value that stays lazy will want its operands again: a standardised matrix, the means of its columns.
    for (Entry* entry : std::views::reverse(order_)) {
      consider(*entry);
      Recipe& recipe = *(*entry->node)->recipe;
      for (Entry* operand : operands_of(*entry)) operand->is_wanted |= entry->is_wanted && !entry->is_result;
      if (will_run) ++recipe.computed_before;
    }
  }

  Entry& visit(const std::shared_ptr<Node>& root) {
    const auto [first, is_first] = entries_.try_emplace(root.get(), &root);
    Entry& result = first->second;
    if (is_first) path_.emplace_back(&result, 0);
    while (!path_.empty()) {
      auto& [entry, next] = path_.back();
      const Node& node = **entry->node;
      if (!node.is_computed && next < node.recipe->operands.size()) {
        if (next == 0) entry->operands = arena_.allocate_object<Entry*>(node.recipe->operands.size());
        const std::shared_ptr<Node>& operand = node.recipe->operands[next];
        const auto [found, is_new] = entries_.try_emplace(operand.get(), &operand);
        entry->operands[next++] = &found->second;
        ++found->second.holders;
        if (is_new) path_.emplace_back(&found->second, 0);
        continue;
      }
      if (node.is_computed) {
        number_input(*entry);
      } else if (node.recipe->source) {
        number_unread(*entry);
      } else {
        number_operation(*entry);
      }
      all_.push_back(entry);
      path_.pop_back();
    }
    return result;
  }

  void number_operation(Entry& entry) {
    const Recipe& recipe = *(*entry.node)->recipe;
    order_.push_back(&entry);
    if (const Routine::Result* result = routine_result(recipe)) {
      entry.value = entry.operands[0]->value + result->value;
      return;
    }
    if (is_profiling()) snapshot_.lines.resize(values_);
    if (const RoutineUse* use = routine_use(recipe)) {
      const Routine& routine = *use->routine;
      entry.value = values_ - static_cast<int>(routine.used.size());
      values_ = entry.value + static_cast<int>(routine.program.values.size());
      snapshot_.inputs.insert(snapshot_.inputs.end(), routine.constants.begin(), routine.constants.end());
      uses_.push_back(use);
    } else {
      entry.value = values_++;
      if (recipe.primitive.kind == Kind::Call) snapshot_.sites.push_back(recipe.site);
    }
    if (is_profiling()) snapshot_.lines.resize(values_, recipe.line);
  }

  void number_unread(Entry& entry) {
    snapshot_.unread.push_back(*entry.node);
    snapshot_.reads.push_back(*(*entry.node)->recipe);
    snapshot_.inputs.emplace_back();
    entry.value = values_++;
  }

  /// The input has the axes in their order in memory, without those that repeat; a view puts them back.
  void number_input(Entry& entry) {
    const Dense& elements = (*entry.node)->elements;
    if (elements.is_row_major() && std::ranges::all_of(elements.shape, [](int64_t n) { return n > 1; })) {
      std::tie(entry.input, entry.value) = input_for(elements);
      return;
    }
    const Axes axes = stored_axes(elements);
    Dense plain{.buffer = elements.buffer, .data = elements.data, .type = elements.type};
    plain.shape.reserve(axes.size());
    plain.strides.reserve(axes.size());
    for (const int axis : axes) {
      plain.shape.push_back(elements.shape[axis]);
      plain.strides.push_back(elements.strides[axis]);
    }
    std::tie(entry.input, entry.value) = input_for(std::move(plain));
    if (axes.size() != elements.shape.size() || !std::ranges::is_sorted(axes)) entry.value = values_++;
  }

  /// Its number among the inputs, and among the values.
  std::pair<int, int> input_for(Dense plain) {
    const auto [first, last] = inputs_.equal_range(plain.data);
    for (const auto& [data, numbers] : std::ranges::subrange(first, last)) {
      const Dense& known = snapshot_.inputs[numbers.first];
      if (known.type == plain.type && known.shape == plain.shape && known.strides == plain.strides)
        return numbers;
    }
    const std::pair numbers(static_cast<int>(snapshot_.inputs.size()), values_++);
    inputs_.emplace(plain.data, numbers);
    snapshot_.inputs.push_back(std::move(plain));
    return numbers;
  }

  /// Equal keys make equal programs.
  bool look_up() {
    enum class Tag : uint8_t { Input, Operation, Routine };
    KeyWriter key;
    key.add(snapshot_.program.results, snapshot_.program.optimise);
    for (const Entry* entry : all_) {
      const Node& node = **entry->node;
      const Dense& elements = node.elements;
      if (node.is_computed) {
        key.add(Tag::Input, entry->input, elements.type, elements.shape, elements.strides);
        continue;
      }
      const Recipe& recipe = *node.recipe;
      if (const RoutineUse* use = routine_use(recipe)) {
        key.add(Tag::Routine, use->routine->serial);
      } else if (is_of_routine(recipe)) {
        continue;
      } else if (recipe.primitive.loan) {
        return false;  // Only a program keeps the callee alive, once another thread has dropped the recipe.
      } else {
        key.add(Tag::Operation, elements.type, elements.shape, recipe.operands.size(),
                std::string_view(recipe.rewrite != nullptr ? recipe.rewrite : ""));
        add_primitive(key, recipe.primitive);
      }
      for (const Entry* operand : operands_of(*entry)) key.add(operand->value);
    }
    snapshot_.key = key.take();
    if (const auto* found = recent_graphs().find(snapshot_.key)) snapshot_.executable = *found;
    return snapshot_.executable != nullptr;
  }

  void write_program() {
    Program& program = snapshot_.program;
    program.values.reserve(values_);
    std::vector<int> input_values(snapshot_.inputs.size(), -1);
    for (const Entry* entry : all_) {
      const Node& node = **entry->node;
      if (node.is_computed) {
        write_input(*entry, input_values[entry->input]);
      } else if (node.recipe->source) {
        add_value({.strides = row_major_strides(node.elements.shape)}, node.elements);
      } else if (const RoutineUse* use = routine_use(*node.recipe)) {
        write_routine(*entry, *use->routine);
      } else if (!is_of_routine(*node.recipe)) {
        std::vector<int>& operands = add_value(node.recipe->primitive, node.elements).operands;
        for (const Entry* operand : operands_of(*entry)) operands.push_back(operand->value);
        if (node.recipe->rewrite != nullptr) program.rewrites.emplace_back(node.recipe->rewrite);
      }
    }
  }

  Program::Value& add_value(Primitive primitive, const Dense& like) {
    return snapshot_.program.values.emplace_back(std::move(primitive), ArrayType{like.type, like.shape});
  }

  /// `input_value` is negative until the input is written.
  void write_input(const Entry& entry, int& input_value) {
    if (input_value < 0) {
      const Dense& plain = snapshot_.inputs[entry.input];
      input_value = static_cast<int>(snapshot_.program.values.size());
      add_value({.strides = plain.strides}, plain);
    }
    if (entry.value == input_value) return;
    const Dense& elements = (*entry.node)->elements;
    add_value({.kind = Kind::View, .map = IndexMap::of_loops(elements.shape, stored_axes(elements))},
              elements)
        .operands = {input_value};
  }

  void write_routine(const Entry& entry, const Routine& routine) {
    Program& program = snapshot_.program;
    const auto given = static_cast<int>(routine.used.size());
    for (const Program::Value& value : routine.program.values | std::views::drop(given)) {
      for (int& operand : program.values.emplace_back(value).operands)
        operand = operand < given ? entry.operands[operand]->value : entry.value + operand;
    }
    std::ranges::copy(routine.program.rewrites, std::back_inserter(program.rewrites));
  }

  void add_result(Entry& entry) {
    if (std::exchange(entry.is_result, true)) return;
    entry.is_needed_whole = true;
    snapshot_.program.results.push_back(entry.value);
    snapshot_.results.push_back(*entry.node);
  }

  void consider(Entry& entry) {
    const bool has_value = routine_use(*(*entry.node)->recipe) == nullptr;
    if (entry.is_wanted && entry.is_needed_whole && has_value && is_worth_storing(entry)) add_result(entry);
  }

  static void pass_on_need(const Entry& entry) {
    const Node& node = **entry.node;
    const Kind kind = node.recipe->primitive.kind;
    const bool by_element = kind == Kind::Map || kind == Kind::View;
    for (Entry* operand : operands_of(entry)) {
      const bool sliced = kind == Kind::View && 2 * node.elements.size() <= (*operand->node)->elements.size();
      if (!by_element || (entry.is_needed_whole && !sliced)) operand->is_needed_whole = true;
    }
  }

  static void estimate(Entry& entry) {
    const Node& node = **entry.node;
    const Primitive& primitive = node.recipe->primitive;
    const auto size = static_cast<double>(node.elements.size());
    double inherited = 0;
    for (const Entry* operand : operands_of(entry)) {
      const Entry& from = *operand;
      const int64_t count = (*from.node)->elements.size();
      entry.source = std::max(
          {entry.source, primitive.kind == Kind::View ? 0 : count, from.is_result ? 0 : from.source});
      // Work on a value that is then broadcast is shared by many elements.
      const double share = std::min(1.0, static_cast<double>(count) / size);
      if (!from.is_result) inherited = std::max(inherited, from.cost * share);
    }
    if (is_of_routine(*node.recipe)) {
      const Routine::Result* result = routine_result(*node.recipe);
      entry.cost = result != nullptr ? result->cost + entry.operands[0]->cost : inherited;
      return;
    }
    const auto& operands = node.recipe->operands;
    entry.cost = inherited + own_cost(primitive, node.elements.shape,
                                      (operands.empty() ? node : *operands[0]).elements.shape);
  }

  bool is_worth_storing(const Entry& entry) const {
    const Node& node = **entry.node;
    const int64_t size = node.elements.size();
    if (size <= kSmallValue) return true;
    // A value that a loop keeps extending gets dearer with each round, in work and in kernels to compile.
    const bool urgent = node.recipe->computed_before > 0 && entry.cost >= 2 * kCostlyTwice;
    const bool is_summary = size * kSmallerBy <= entry.source;
    const bool is_costly = entry.cost >= (node.recipe->computed_before > 0 ? kCostlyTwice : kCostly);
    // What is stored decides how later work is cut, so in pieces the budget must have no say.
    if (snapshot_.streams)
      return is_summary || (is_costly && size * size_of(node.elements.type) <= stream::Sizes().waiting());
    return is_affordable(node.elements, urgent ? 2 : 4) && (is_summary || is_costly);
  }

  static constexpr size_t kFirstRoom = 16 << 10;

  std::array<std::byte, kFirstRoom> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::polymorphic_allocator<> arena_{&memory_};
  std::pmr::unordered_map<const Node*, Entry> entries_{arena_};
  std::pmr::vector<std::pair<Entry*, size_t>> path_{arena_};
  std::pmr::vector<Entry*> all_{arena_};    ///< Operands first.
  std::pmr::vector<Entry*> order_{arena_};  ///< Likewise, of the recipes alone.
  std::pmr::vector<const RoutineUse*> uses_{arena_};
  std::pmr::list<std::shared_ptr<Node>> held_{arena_};  ///< Results of routines, until the lock is released.
  std::pmr::multimap<const std::byte*, std::pair<int, int>> inputs_{arena_};  ///< By their first elements.
  int values_ = 0;
  Snapshot snapshot_;
};

}  // namespace

Snapshot take_snapshot(std::span<const Array> arrays, const Purpose& purpose, bool plan_is_enough) {
  for (;; unfold_routines(arrays)) {
    SnapshotBuilder builder;
    const std::unique_lock lock = lock_graph();
    if (std::optional<Snapshot> snapshot = builder.build(arrays, purpose, plan_is_enough))
      return std::move(*snapshot);
  }
}

std::shared_ptr<const runtime::Executable> executable_of(const Snapshot& snapshot) {
  if (snapshot.executable) return snapshot.executable;
  std::shared_ptr<const runtime::Executable> executable = find_executable(snapshot.program);
  if (snapshot.key.empty()) return executable;
  std::unique_lock lock = lock_graph();
  const auto oldest = recent_graphs().add(snapshot.key, executable);
  lock.unlock();
  return executable;
}

double own_cost(const Primitive& primitive, const Shape& shape, const Shape& first) {
  switch (primitive.kind) {
    case Kind::Map: return info(primitive.op).cost;
    case Kind::Gather: return 8;
    case Kind::Reduce:
      return static_cast<double>(element_count(first)) / static_cast<double>(element_count(shape));
    case Kind::Contract: return static_cast<double>(first.back()) / 2;
    case Kind::Call:
    case Kind::FoldRuns:
    case Kind::FoldInto: return kCostly;
    default: return 0;
  }
}

}  // namespace tempe
