#include "compiler/stage/merge.h"

#include <limits>

#include "compiler/stage/schedule.h"

namespace tempe::compiler {
namespace {

using enum ScalarOp;
using State = std::vector<int>;

/// A NaN beats every number, and the lower index wins a tie.
State merge_positions(Nest& n, Reduction kind, const State& a, const State& b) {
  const int a_is_number = n.map(Eq, a[1], a[1]);
  const int b_is_nan = n.map(Ne, b[1], b[1]);
  const int beats = kind == Reduction::ArgMin ? n.map(Lt, b[1], a[1]) : n.map(Lt, a[1], b[1]);
  const int better = n.map(Or, beats, n.map(And, b_is_nan, a_is_number));
  const int no_worse = n.map(Or, n.map(Eq, a[1], b[1]), b_is_nan);
  const int take = n.map(Or, better, n.map(And, no_worse, n.map(Lt, b[0], a[0])));
  return {n.map(Select, take, b[0], a[0]), n.map(Select, take, b[1], a[1])};
}

/// The pairwise update of Chan, Golub and LeVeque.
State merge_moments(Nest& n, const State& a, const State& b) {
  const int count = n.map(Add, a[2], b[2]);
  const int gap = n.map(Sub, b[1], a[1]);
  const int shift = n.map(Mul, gap, n.map(Div, b[2], count));
  // The count comes first, so that an empty `a` adds nothing even where the gap's square would overflow.
  const int between = n.map(Mul, n.map(Mul, a[2], shift), gap);
  return {n.map(Add, n.map(Add, a[0], b[0]), between), n.map(Add, a[1], shift), count};
}

}  // namespace

std::vector<Scalar> empty_state(Reduction kind, DType type) {
  const Scalar neutral = identity(combiner(kind), type);
  if (kind == Reduction::Deviations) return {neutral, neutral, neutral};
  if (finds_position(kind)) return {std::numeric_limits<int64_t>::max(), neutral};
  return {neutral};
}

void merge_into(Nest& nest, Reduction kind, const std::vector<Storage>& state, const State& other,
                bool reduced) {
  State merged;
  for (const Storage& field : state) merged.push_back(nest.load(field));
  if (kind == Reduction::Deviations) {
    merged = merge_moments(nest, merged, other);
  } else if (finds_position(kind)) {
    merged = merge_positions(nest, kind, merged, other);
  } else {
    merged = {nest.map(combiner(kind), merged[0], other[0])};
  }
  for (size_t field = 0; field < state.size(); ++field) nest.store(state[field], merged[field], reduced);
}

KernelBody merge_kernel(Reduction kind, DType type, const Target& target) {
  Nest nest({.extents = {1}});
  const auto fields = [&](int id) {
    std::vector<Storage> state;
    for (const Scalar& field : empty_state(kind, type)) {
      state.push_back({.space = runtime::Address::Space::Partial,
                       .id = id,
                       .field = static_cast<int>(state.size()),
                       .type = field.type(),
                       .layout = {.strides = {1}}});
    }
    return state;
  };
  const auto load = [&](const std::vector<Storage>& state) {
    State values;
    for (const Storage& field : state) values.push_back(nest.load(field));
    return values;
  };
  load(fields(0));  // Numbers the target's accesses first.
  merge_into(nest, kind, fields(0), load(fields(1)), false);
  return compact_kernel(nest, 0, target);
}

}  // namespace tempe::compiler
