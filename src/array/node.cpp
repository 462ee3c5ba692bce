#include "array/node.h"

#include <unordered_set>

#include "base/error.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "prim/box.h"

namespace tempe {
namespace {

constexpr int kHeaviestGraph = 768;
constexpr int kLargeInputWeight = 16;
constexpr int64_t kLargeInput = int64_t{1} << 17;

int own_weight(const Node& node) {
  if (!node.is_computed) return 1;
  int64_t stored = 1;
  for (const int axis : all_axes(node.elements.shape.size())) {
    if (node.elements.strides[axis] != 0) stored *= node.elements.shape[axis];
  }
  return stored >= kLargeInput ? kLargeInputWeight : 0;
}

bool is_slice(const Node& node) {
  const Primitive& primitive = node.recipe->primitive;
  return primitive.kind == Primitive::Kind::View &&
         !primitive.map.is_plain(node.elements.shape, node.recipe->operands[0]->elements.shape);
}

int true_weight(const Node& root) {
  std::unordered_set<const Node*> seen = {&root};
  std::unordered_set<const Buffer*> buffers;
  std::vector<const Node*> pending = {&root};
  int weight = 0;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.is_computed) {
      if (own_weight(node) > 0 && buffers.insert(node.elements.buffer.get()).second)
        weight += own_weight(node);
      continue;
    }
    ++weight;
    for (const auto& operand : node.recipe->operands) {
      if (seen.insert(operand.get()).second) pending.push_back(operand.get());
    }
  }
  return weight;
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
  Recipe recipe{.primitive = std::move(primitive)};
  if (recipe.primitive.kind == Primitive::Kind::Call) recipe.site = LocationScope::current();
  recipe.operands.reserve(operands.size());
  for (const Array& operand : operands) recipe.operands.push_back(operand.node());
  const Array result(std::make_shared<Node>(std::move(type), std::move(recipe)));

  std::unique_lock lock = lock_graph();
  int& weight = result.node()->recipe->weight;
  for (const Array& operand : operands) {
    const Node& node = *operand.node();
    weight =
        std::min(2 * kHeaviestGraph, weight + (node.is_computed ? own_weight(node) : node.recipe->weight));
    if (!node.is_computed && (node.recipe->has_slices || is_slice(*result.node())))
      result.node()->recipe->has_slices = true;
  }
  // The sum counts shared values twice, so it only says when to look closer.
  if (weight > kHeaviestGraph) weight = true_weight(*result.node());
  const bool too_heavy = weight > kHeaviestGraph;
  lock.unlock();

  // The result stays lazy: it may be a broadcast, far too large to store.
  if (too_heavy) compute(operands);
  if (!settings().fuse) result.elements();
  return result;
}

Array record_read(std::shared_ptr<const BlockSource> source, std::vector<Range> ranges) {
  ArrayType type = {source->type().type, shape_of(ranges)};
  if (element_count(type.shape) == 0) return Array(Dense::allocate(type.type, type.shape));
  return Array(std::make_shared<Node>(std::move(type),
                                      Recipe{.source = std::move(source), .ranges = std::move(ranges)}));
}

bool is_affordable(const Dense& value) {
  return value.size() * size_of(value.type) <= settings().memory / 4 - memory_use().current / 4;
}

DType Array::type() const { return node_->elements.type; }

const Shape& Array::shape() const { return node_->elements.shape; }

bool Array::is_computed() const { return node_->is_computed; }

Array::Array(Dense elements) : node_(std::make_shared<Node>(std::move(elements))) {}

Array::Array(Scalar value) : Array(Dense::of(value)) {}

const Dense& Array::elements() const {
  if (!is_computed()) compute({this, 1});
  return node_->elements;
}

Scalar Array::item() const { return Scalar::load(type(), elements().data); }

}  // namespace tempe
