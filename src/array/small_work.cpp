#include "array/small_work.h"

#include <unordered_set>

#include "array/direct.h"
#include "array/node.h"
#include "array/primitives.h"
#include "array/tape.h"

namespace tempe {
namespace {

/// As the deleter of a buffer, it is the mark.
struct Stepped {
  std::shared_ptr<Buffer> owner;

  void operator()(Buffer* /*buffer*/) { owner.reset(); }
};

struct Chain {
  struct Step {
    Array result;
    Primitive primitive;
    std::vector<Array> operands;
  };

  /// It recurses no deeper than a chain is long.
  void add(const Array& x) {
    if (x.is_computed() || !seen.insert(x.node().get()).second) return;
    const Recipe& recipe = *x.node()->recipe;
    // A view may be a small part of a large value, which only a plan leaves out.
    if (recipe.chain <= (recipe.primitive.kind == Primitive::Kind::View ? 1 : 0)) return starts.push_back(x);
    const std::vector<Array> operands(recipe.operands.begin(), recipe.operands.end());
    for (const Array& operand : operands) add(operand);
    steps.push_back({x, recipe.primitive, operands});
  }

  std::vector<Array> starts;  ///< Lazy values of other kinds.
  std::vector<Step> steps;    ///< Operands first.
  std::unordered_set<const Node*> seen;
};

Dense run_step(const Chain::Step& step) {
  const auto& [result, primitive, operands] = step;
  if (primitive.kind == Primitive::Kind::View)
    return prim::view(operands[0], result.shape(), primitive.map).elements();
  Dense elements = allocate_stepped(result.type(), result.shape());
  std::vector<const Dense*> parts;
  parts.reserve(operands.size());
  for (const Array& operand : operands) parts.push_back(&operand.elements());
  if (primitive.kind == Primitive::Kind::Map) {
    direct::map(primitive.op, parts, elements);
    return elements;
  }
  Dense place = elements;
  for (const Dense* part : parts) {
    place.shape = part->shape;
    direct::map(ScalarOp::Copy, {&part, 1}, place);
    place.data += part->shape[primitive.axes[0]] * place.strides[primitive.axes[0]] * size_of(place.type);
  }
  return elements;
}

}  // namespace

bool is_stepped(const Array& x) {
  return x.is_computed() && std::get_deleter<Stepped>(x.node()->elements.buffer) != nullptr;
}

Dense allocate_stepped(DType type, Shape shape) {
  Dense x = Dense::allocate(type, std::move(shape));
  Buffer* buffer = x.buffer.get();
  x.buffer = std::shared_ptr<Buffer>(buffer, Stepped{std::move(x.buffer)});
  return x;
}

void run_chain(const Array& last) {
  const tape::Pause pause;
  Chain chain;
  {
    const std::unique_lock lock = lock_graph();
    chain.add(last);
  }
  compute(chain.starts);
  for (Chain::Step& step : chain.steps) {
    Dense elements = run_step(step);
    store({&step.result.node(), 1}, {&elements, 1});
    step.operands.clear();
  }
}

}  // namespace tempe
