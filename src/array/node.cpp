#include "array/node.h"

#include <algorithm>
#include <deque>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "array/overrides.h"
#include "array/resident.h"
#include "array/routine_node.h"
#include "array/site_source.h"
#include "array/small_work.h"
#include "array/sparse/rules.h"
#include "base/error.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "base/spans.h"
#include "data/residence.h"
#include "prim/box.h"

namespace tempe {
namespace {

constexpr int kHeaviestGraph = 768;
// Walking a graph at every operation would take quadratic time, so between looks it may grow further.
constexpr int kLevelsBetweenLooks = 16;
constexpr int kHeaviestUnseen = 3 * kHeaviestGraph;
// Chains this long come from loops, whose further steps are quicker to run at once than to record.
constexpr int kSmallChain = 24;
constexpr int kSteppedChain = 48;
constexpr int kLargeInputWeight = 16;  // A loop cannot stream very many arrays at once.
constexpr double kLargeInput = 1 << 20;
double worth_freeing() { return static_cast<double>(std::min<int64_t>(32 << 20, settings().memory / 8)); }

/// Of a computed value, without the axes along which it repeats.
double bytes_of(const Node& node) {
  auto bytes = static_cast<double>(size_of(node.elements.type));
  for (size_t axis = 0; axis < node.elements.shape.size(); ++axis) {
    if (!node.is_computed || node.elements.strides[axis] != 0)
      bytes *= static_cast<double>(node.elements.shape[axis]);
  }
  return bytes;
}

History operator+(const History& a, const History& b) {
  return {.weight = std::min(2 * kHeaviestUnseen, a.weight + b.weight),
          .bytes = a.bytes + b.bytes,
          .since = std::min(a.since, b.since),
          .bytes_since = std::min(a.bytes_since, b.bytes_since),
          .depth = std::max(a.depth, b.depth)};
}

History history_of(const Node& node) {
  if (!node.is_computed) return node.recipe->history;
  const double bytes = bytes_of(node);
  return {.weight = bytes >= kLargeInput ? kLargeInputWeight : 0, .bytes = bytes};
}

int operations_of(const Recipe& recipe) {
  const RoutineUse* use = routine_use(recipe);
  return use != nullptr ? use->routine->operations : 1;
}

bool is_slice(const Node& node) {
  const Primitive& primitive = node.recipe->primitive;
  return primitive.kind == Primitive::Kind::View &&
         !primitive.map.is_plain(node.elements.shape, node.recipe->operands[0]->elements.shape);
}

/// Sets its history anew, with each value counted once.
void count_exactly(const Node& root) {
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_set<const void*> seen(root.recipe->history.weight, &memory);
  std::vector<const Node*> pending = {&root};
  History history{.weight = 0, .depth = root.recipe->history.depth};
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    history.weight += operations_of(*node.recipe);
    history.since = std::min(history.since, node.recipe->recorded_at);
    history.bytes_since = std::min(history.bytes_since, node.recipe->bytes_before);
    for (const auto& operand : node.recipe->operands) {
      if (!operand->is_computed) {
        if (seen.insert(operand.get()).second) pending.push_back(operand.get());
      } else if (seen.insert(operand->elements.buffer.get()).second) {
        history = history + history_of(*operand);
      }
    }
  }
  root.recipe->history = history;
}

/// The bytes that nothing but this graph keeps alive. Its own operands count as its own, although the caller
/// still holds them.
double owned_bytes(const Node& root) {
  std::unordered_map<const void*, int64_t> holders;
  std::vector<const Node*> pending = {&root};
  double owned = 0;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    for (const auto& operand : node.recipe->operands) {
      const int64_t held = ++holders[operand.get()];
      const bool is_last = held == operand.use_count();
      if (!operand->is_computed) {
        if (&node == &root ? held == 1 : is_last) pending.push_back(operand.get());
      } else if (is_last &&
                 ++holders[operand->elements.buffer.get()] == operand->elements.buffer.use_count()) {
        owned += bytes_of(*operand);
      }
    }
  }
  return owned;
}

/// A small lazy result keeps its large inputs alive, as in a list of the means of many files. So this
/// thread's pending ones are computed whenever memory has grown since the first of them was recorded.
void note_summary(const Array& summary) {
  constexpr size_t kMostPending = 1024;
  thread_local std::deque<std::pair<std::weak_ptr<Node>, int64_t>> pending;
  const auto is_settled = [](const std::shared_ptr<Node>& node) { return !node || node->is_computed; };
  while (!pending.empty() && (pending.size() > kMostPending || is_settled(pending.front().first.lock())))
    pending.pop_front();
  if (!pending.empty() &&
      static_cast<double>(memory_use().current - pending.front().second) > worth_freeing()) {
    std::vector<Array> due;
    for (const auto& [weak, memory] : std::exchange(pending, {})) {
      if (std::shared_ptr<Node> node = weak.lock()) due.emplace_back(std::move(node));
    }
    compute(due);
  }
  pending.emplace_back(summary.node(), memory_use().current);
}

/// The nearest lazy values that could be stored. `U @ V.T` may be there only to be read under a sparse mask.
std::vector<Array> storable_behind(std::span<const Array> operands) {
  std::vector<Array> storable;
  std::vector<Array> pending(operands.begin(), operands.end());
  std::unordered_set<const Node*> seen;
  const auto memory = static_cast<double>(settings().memory);
  const std::unique_lock lock = lock_graph();
  for (size_t i = 0; i < pending.size(); ++i) {
    const Node& node = *pending[i].node();
    if (node.is_computed || !seen.insert(&node).second) continue;
    if (bytes_of(node) <= memory && routine_use(*node.recipe) == nullptr) {
      storable.push_back(pending[i]);
    } else {
      for (const auto& operand : node.recipe->operands) pending.emplace_back(operand);
    }
  }
  return storable;
}

/// -1 if a source lies behind it, which may be far away or only stand in for a value.
int chain_of(const Node& node) {
  int longest = 0;
  for (const auto& operand : node.recipe->operands) {
    if (operand->is_computed) continue;
    if (operand->recipe->source || operand->recipe->chain < 0) return -1;
    longest = std::max(longest, operand->recipe->chain);
  }
  using enum Primitive::Kind;
  const Primitive::Kind kind = node.recipe->primitive.kind;
  const bool is_step = kind == Map || kind == View || kind == Concat;
  return is_step && node.elements.size() <= kSteppedWork ? longest + 1 : 0;
}

/// The result itself stays lazy: it may be a broadcast, far too large to store.
void end_history(std::span<const Array> operands) {
  try {
    const std::vector<Array> storable = storable_behind(operands);
    compute(storable.empty() ? operands : storable);
  } catch (Error& error) {
    if (error.kind == ErrorKind::Memory) {
      error.help =
          fmt::format("a formula is stored once it passes {} operations; shorten it, or allow more memory",
                      kHeaviestGraph);
    }
    throw;
  }
}

}  // namespace

std::unique_lock<std::mutex> lock_graph() {
  static auto* const mutex = new ForkSafeMutex;
  return std::unique_lock<std::mutex>(*mutex);
}

void widen(Shape& shape, const Shape& other) {
  if (other.size() > shape.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  auto extent = shape.end() - std::ssize(other);
  for (const int64_t own : other) {
    expect(own == 1 || *extent == 1 || *extent == own, "shapes that broadcast");
    if (own != 1) *extent = own;
    ++extent;
  }
}

Array record(ArrayType type, Primitive primitive, std::span<const Array> operands) {
  if (catalog::has_overrides && std::ranges::any_of(operands, overrides::is_encoded)) {
    std::vector<Array> plain;
    std::ranges::transform(operands, std::back_inserter(plain), overrides::decoded);
    return record(std::move(type), std::move(primitive), plain);
  }
  Recipe recipe{.primitive = std::move(primitive)};
  if (!recipe.primitive.callee.empty()) recipe.site = LocationScope::current();
  recipe.line = current_line();
  recipe.operands.reserve(operands.size());
  for (const Array& operand : operands) recipe.operands.push_back(operand.node());
  Array result(std::make_shared<Node>(std::move(type), std::move(recipe)));

  std::unique_lock lock = lock_graph();
  Recipe& recorded = *result.node()->recipe;
  History& history = recorded.history;
  static int64_t recorded_weight = 0;
  static int64_t recorded_bytes = 0;
  history.weight = operations_of(recorded);
  history.since = recorded.recorded_at = std::exchange(recorded_weight, recorded_weight + history.weight);
  history.bytes_since = recorded.bytes_before = recorded_bytes;
  double to_store = 0;
  for (const Array& operand : operands) {
    const Node& node = *operand.node();
    const History behind = history_of(node);
    history = history + behind;
    if (node.is_computed) {
      recorded_weight += behind.weight;
      recorded_bytes += static_cast<int64_t>(behind.bytes);
      continue;
    }
    to_store += routine_use(*node.recipe) == nullptr ? bytes_of(node) : 0;
    recorded.has_slices = recorded.has_slices || node.recipe->has_slices || is_slice(*result.node());
  }
  ++history.depth;
  recorded.chain = chain_of(*result.node());
  const double most_bytes = std::max(4 * to_store, worth_freeing());
  const int most_weight = history.depth % kLevelsBetweenLooks == 0 ? kHeaviestGraph : kHeaviestUnseen;
  // The sums count shared values twice, so they only say when to look closer.
  history.weight = static_cast<int>(std::min<int64_t>(history.weight, recorded_weight - history.since));
  history.bytes = std::min(history.bytes, static_cast<double>(recorded_bytes - history.bytes_since));
  if (history.weight > most_weight || history.bytes > most_bytes) count_exactly(*result.node());
  const double owned = history.bytes > most_bytes ? owned_bytes(*result.node()) : 0;
  const bool ends_here = to_store > 0 && (history.weight > most_weight || owned > most_bytes);
  const bool summarises =
      (recorded.primitive.kind == Primitive::Kind::Reduce ||
       recorded.primitive.kind == Primitive::Kind::Contract || routine_result(recorded) != nullptr) &&
      history.bytes >= std::max(kLargeInput, 16 * bytes_of(*result.node()));
  const int longest = result.size() <= kSmallWork ? kSmallChain : kSteppedChain;
  const bool ends_chain = recorded.primitive.kind != Primitive::Kind::View && recorded.chain > 0 &&
                          (recorded.chain >= longest || steps_on(result.size(), operands));
  lock.unlock();

  if (ends_here) end_history(operands);
  if (summarises) note_summary(result);
  if (ends_chain) run_chain(result);
  if (!settings().fuse && !stays_at_sites(result)) result.elements();
  return result;
}

Array record_read(std::shared_ptr<const BlockSource> source, std::vector<Range> ranges) {
  ArrayType type = {source->type().type, shape_of(ranges)};
  if (element_count(type.shape) == 0) return Array(Dense::allocate(type.type, type.shape));
  return Array(std::make_shared<Node>(std::move(type),
                                      Recipe{.source = std::move(source), .ranges = std::move(ranges)}));
}

bool is_affordable(const Dense& value, int parts) {
  return value.size() * size_of(value.type) <= (settings().memory - memory_use().current) / parts;
}

DType Array::type() const { return node_->elements.type; }

const Shape& Array::shape() const { return node_->elements.shape; }

bool Array::is_computed() const { return node_->is_computed; }

Array::Array(Dense elements) : node_(std::make_shared<Node>(std::move(elements))) {}

Array::Array(Scalar value) : Array(Dense::of(value)) {}

const Dense& Array::elements() const {
  to_host(placed_elements(*this));
  return node_->elements;
}

Scalar Array::item() const { return Scalar::load(type(), elements().data); }

}  // namespace tempe
