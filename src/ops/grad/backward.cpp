#include <utility>

#include "array/primitives.h"
#include "array/routine.h"
#include "base/error.h"
#include "base/parallel.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/grad/rules.h"
#include "ops/gradients.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"
#include "ops/sparse.h"
#include "prim/primitive_key.h"

namespace tempe::ops {
namespace grad {

void Total::add(const Array& term) { sum_ = sum_ ? *sum_ + term : term; }

void Total::add_at(Array positions, const Array& values, const ArrayType& whole) {
  positions_.push_back(std::move(positions));
  values_.push_back(astype(values, whole.type));
  shape_ = whole.shape;
}

std::optional<Array> Total::take() {
  if (!values_.empty()) {
    const Array values = concat(std::exchange(values_, {}));
    const Array sums =
        prim::fold_into(Reduction::Sum, values, concat(std::exchange(positions_, {})), element_count(shape_));
    add(reshape(astype(sums, values.type()), shape_));
  }
  return std::exchange(sum_, std::nullopt);
}

std::vector<Array> Backward::operands(int first) const {
  std::vector<Array> values;
  for (int i = first; i < count(); ++i) values.push_back(operand(i));
  return values;
}

void Backward::give(int operand, const Array& term) const {
  const auto& [own_type, own_shape] = type(operand);
  Total& total = totals_[step_.operands[operand].step];
  if (term.shape() == own_shape) return total.add(astype(term, own_type));
  const int added = term.rank() - static_cast<int>(own_shape.size());
  Axes repeated;
  for (int axis = 0; axis < term.rank(); ++axis) {
    if (term.shape()[axis] != (axis < added ? 1 : own_shape[axis - added])) repeated.push_back(axis);
  }
  total.add(astype(reshape(repeated.empty() ? term : sum(term, repeated), own_shape), own_type));
}

void Backward::give_at(int operand, const Array& positions, const Array& values) const {
  totals_[step_.operands[operand].step].add_at(flatten(positions), flatten(to_dense(values)), type(operand));
}

}  // namespace grad

namespace {

void check_argument(const Array& x) {
  if (!is_float(x.type())) {
    throw Error(ErrorKind::Type,
                fmt::format("cannot differentiate with respect to {} values", name_of(x.type())),
                "the arguments must be float32 or float64");
  }
  if (is_sparse(x)) {
    throw Error(ErrorKind::Type, "cannot differentiate with respect to a sparse matrix",
                "pass its values, and make the matrix inside the function");
  }
}

void check_result(const Array& value) {
  if (value.size() != 1) {
    throw Error(
        ErrorKind::Shape,
        fmt::format("a gradient needs a function that gives one number, not {}", to_string(value.shape())),
        "take the sum or the mean");
  }
  if (!is_float(value.type()))
    fail(ErrorKind::Type, "a gradient needs a function that gives a float, not {}", name_of(value.type()));
}

/// The gradients of step `last`, which has one element, with respect to the first steps.
std::vector<Array> run_backward(std::vector<tape::Step> steps, int last, const Array& value,
                                std::span<const Array> arguments) {
  std::vector<grad::Total> totals(steps.size());
  if (last >= 0) totals[last].add(ones(value.shape(), value.type()));
  // A step goes as soon as it is done, so that what it held can be freed or fused away.
  for (; steps.size() > arguments.size(); steps.pop_back()) {
    check_interrupt();
    if (std::optional<Array> g = totals[steps.size() - 1].take())
      grad::through_primitive({steps.back(), totals}, *std::exchange(g, std::nullopt));
  }

  std::vector<Array> gradients;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<Array> g = totals[i].take();
    gradients.push_back(g ? to_dense(*g) : zeros(arguments[i].shape(), arguments[i].type()));
  }
  return gradients;
}

/// The backward pass follows from the tape alone, so equal tapes share a routine.
std::optional<std::vector<Array>> backward_by_routine(std::vector<tape::Step>& steps, int last,
                                                      const Array& value, std::span<const Array> arguments) {
  constexpr size_t kMostSteps = 256;
  if (value.is_computed() || steps.size() > kMostSteps) return std::nullopt;
  KeyWriter key = key_of("backward", last, value.type(), value.shape(), arguments.size(), steps.size());
  for (const Array& x : arguments) key.add(x.type(), x.shape());
  std::vector<Array*> places;
  places.reserve(2 * steps.size());
  for (tape::Step& step : std::span(steps).subspan(arguments.size())) {
    add_primitive(key, step.primitive);
    key.add(step.position, step.results.size(), step.operands.size());
    for (auto& [type, from, x] : step.operands) {
      // A rule may read an axis or a flag.
      const bool is_setting = x && x->rank() == 0 && !is_inexact(x->type()) && x->is_computed();
      key.add(type.type, type.shape, from, x.has_value(), is_setting,
              is_setting ? x->item().as<int64_t>() : 0);
      if (x && !is_setting) places.push_back(&*x);
    }
    for (Array& x : step.results) places.push_back(&x);
  }
  std::vector<Array> kept;
  kept.reserve(places.size());
  for (const Array* x : places) kept.push_back(*x);
  const auto steps_with = [&](std::span<const Array> values) -> const std::vector<tape::Step>& {
    for (size_t i = 0; i < places.size(); ++i) *places[i] = values[i];
    return steps;
  };
  const auto formula = [&](std::span<const Array> stand_ins) {
    std::vector<tape::Step> copy = steps_with(stand_ins);
    steps_with(kept);
    return run_backward(std::move(copy), last, value, arguments);
  };
  return try_routine(std::move(key), kept, std::ref(formula));
}

}  // namespace

ValueAndGradients value_and_grad(const std::function<Array(std::span<const Array>)>& function,
                                 std::span<const Array> arguments) {
  std::ranges::for_each(arguments, check_argument);
  tape::Tape tape;
  Array value = [&] {
    std::vector<Array> watched;
    watched.reserve(arguments.size());
    for (const Array& x : arguments) watched.push_back(tape.watch(x));
    return function(watched);
  }();
  check_result(value);
  const int last = tape.step_of(value);
  std::vector<tape::Step> steps = tape.close();
  std::optional<std::vector<Array>> gradients = backward_by_routine(steps, last, value, arguments);
  if (!gradients) gradients = run_backward(std::move(steps), last, value, arguments);
  return {std::move(value), std::move(*gradients)};
}

Array stop_gradient(const Array& x) { return tape::untraced(x); }

}  // namespace tempe::ops
