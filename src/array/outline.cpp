#include "array/outline.h"

#include <algorithm>
#include <unordered_map>

#include "array/primitives.h"
#include "array/routine.h"
#include "array/stream/store.h"

namespace tempe {
namespace {

void add(Outline& outline, const std::shared_ptr<Node>& node, std::vector<int> operands) {
  const Recipe* recipe = node->recipe.get();
  const Shape& shape = node->elements.shape;
  const bool is_input = recipe == nullptr || recipe->source;
  outline.program.values.push_back(
      {is_input ? Primitive{.strides = row_major_strides(shape)} : recipe->primitive,
       {node->elements.type, shape},
       std::move(operands)});
  outline.nodes.push_back(node);
  outline.reads.push_back(recipe != nullptr ? Outline::Read{recipe->source, recipe->ranges}
                                            : Outline::Read());
  outline.inputs += is_input ? 1 : 0;
}

}  // namespace

Outline::Outline(std::span<const Array> arrays) {
  unfold_routines(arrays);
  std::unordered_map<const Node*, int> numbers;
  const std::unique_lock lock = lock_graph();
  for (const Array& root : arrays) {
    std::vector<std::pair<const std::shared_ptr<Node>*, std::vector<int>>> path;
    if (!numbers.contains(root.node().get())) path.push_back({&root.node(), {}});
    while (!path.empty()) {
      auto& [node, operands] = path.back();
      const Recipe* recipe = (*node)->recipe.get();
      if (recipe == nullptr || operands.size() == recipe->operands.size()) {
        numbers[node->get()] = static_cast<int>(nodes.size());
        add(*this, *node, std::move(operands));
        path.pop_back();
      } else if (const auto& next = recipe->operands[operands.size()]; numbers.contains(next.get())) {
        operands.push_back(numbers[next.get()]);
      } else {
        path.push_back({&next, {}});
      }
    }
    program.results.push_back(numbers[root.node().get()]);
  }
}

Box Outline::Read::in_source(const Box& box) const {
  return image(IndexMap::slice(box).then(IndexMap::slice(ranges)), shape_of(box));
}

std::vector<Array> record_program(const Program& program, std::span<const Array> inputs) {
  std::vector<Array> values;
  const auto values_at = [&](const std::vector<int>& numbers) {
    std::vector<Array> found;
    std::ranges::transform(numbers, std::back_inserter(found), [&](int v) { return values[v]; });
    return found;
  };
  auto input = inputs.begin();
  for (const auto& [primitive, type, operands] : program.values) {
    if (primitive.kind == Primitive::Kind::Input) {
      values.push_back(*input++);
    } else if (primitive.kind == Primitive::Kind::View) {
      values.push_back(prim::view(values[operands[0]], type.shape, primitive.map));
    } else {
      values.push_back(record(type, primitive, values_at(operands)));
    }
  }
  return values_at(program.results);
}

Packed Packed::of(const Dense& elements) {
  Dense distinct = elements;
  for (int axis = 0; axis < elements.rank(); ++axis) {
    if (elements.strides[axis] == 0) distinct.shape[axis] = std::min<int64_t>(1, elements.shape[axis]);
  }
  Packed packed{{elements.type, elements.shape}, distinct.shape};
  if (distinct.size() > 0)
    packed.bytes.assign(stream::in_row_major(distinct).as<const char>(),
                        distinct.size() * size_of(distinct.type));
  return packed;
}

Dense Packed::elements() const {
  Dense x = Dense::allocate(type.type, distinct);
  std::ranges::copy(bytes, x.as<char>());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (distinct[axis] != type.shape[axis]) x.strides[axis] = 0;
  }
  x.shape = type.shape;
  return x;
}

}  // namespace tempe
