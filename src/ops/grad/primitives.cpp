#include "array/primitives.h"

#include <numbers>

#include "array/routine.h"
#include "base/error.h"
#include "ops/complex.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/grad/rules.h"
#include "ops/linalg.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"
#include "ops/searching.h"
#include "ops/sparse.h"

namespace tempe::ops::grad {
namespace {

using Kind = Primitive::Kind;
using Formula = Array (*)(const Array& g, const Array& x, const Array& y, const Array& r);

/// Null where there is none.
Formula derivative(ScalarOp op, int operand) {
  static constexpr auto kFormulas = [] {
    std::array<std::array<Formula, 3>, kScalarOps.size()> formulas{};
#define TEMPE_DERIVATIVE(op, operand, formula)                                             \
  formulas[static_cast<size_t>(ScalarOp::op)][operand] =                                   \
      [](const Array& g, [[maybe_unused]] const Array& x, [[maybe_unused]] const Array& y, \
         [[maybe_unused]] const Array& r) -> Array { return formula; };
#include "prim/scalar_derivatives.def"
    return formulas;
  }();
  return kFormulas[static_cast<size_t>(op)][operand];
}

void through_map(const Backward& step, const Array& g) {
  // What the tape has not kept, the formula does not read. A complex gradient takes the slope's conjugate,
  // which is the slope at the conjugates.
  const auto kept = [&](int operand) { return step.has_operand(operand) ? conj(step.operand(operand)) : g; };
  const Array x = kept(0);
  const Array y = kept(1);
  const Array result = step.has_results() ? conj(step.result()) : g;
  for (int i = 0; i < step.count(); ++i) {
    const Formula formula = derivative(step.primitive().op, i);
    if (formula != nullptr && step.wants(i)) step.give(i, formula(g, x, y, result));
  }
}

Array through_product(const Array& x, const Axes& axes) {
  const Axes kept = other_axes(axes, x.rank());
  const Axes order = joined(kept, axes);
  const Array lines = reshape(permute_dims(x, order), joined(extents(x.shape(), kept), {-1}));
  return moveaxis(reshape(product_of_others(lines), extents(x.shape(), order)), all_axes(order.size()),
                  order);
}

Array through_reduction(const Backward& step, const Array& reduced) {
  const Axes& axes = step.primitive().axes;
  const Array g = expand_dims(to_dense(astype(reduced, step.type(0).type)), axes);
  const Reduction kind = step.primitive().reduction;
  if (kind == Reduction::Sum) return prim::broadcast(g, step.shape(0));
  const Array& x = step.operand(0);
  if (kind == Reduction::Prod) return g * through_product(to_dense(x), axes);
  if (kind == Reduction::Deviations) return (g + g) * (x - mean(x, axes, true));
  // Equal extremes share it. A NaN equals nothing, which makes the share infinite and the gradient NaN.
  const Array is_extreme = astype(equal(x, expand_dims(step.result(), axes)), x.type());
  return is_extreme * (g / sum(is_extreme, axes, true));
}

void through_contraction(const Backward& step, const Array& g) {
  const Array& x = step.operand(0);
  const Array& y = step.operand(1);
  // The gradient of a transposed matrix is made as a transpose too, so that the two cancel.
  const auto product = [](const Array& a, const Array& b, const Array& like) {
    return lies_by_columns(like) ? matrix_transpose(prim::contract(matrix_transpose(b), matrix_transpose(a)))
                                 : prim::contract(a, b);
  };
  if (step.wants(0)) step.give(0, product(g, matrix_transpose(y), x));
  if (step.wants(1)) step.give(1, product(matrix_transpose(x), g, y));
}

void through_concatenation(const Backward& step, const Array& g) {
  const int axis = step.primitive().axes[0];
  int64_t start = 0;
  for (int i = 0; i < step.count(); ++i) {
    const int64_t extent = step.shape(i)[axis];
    if (step.wants(i)) step.give(i, slice_along(g, axis, {start, extent}));
    start += extent;
  }
}

void through_gather(const Backward& step, const Array& g) {
  const Shape& shape = step.shape(0);
  const Array positions = prim::merged_indices(step.operands(1), shape);
  const int64_t rows = element_count(Shape(shape.begin(), shape.begin() + step.count() - 1));
  if (positions.size() == g.size()) return step.give_at(0, positions, g);
  const Array terms = reshape(to_dense(g), {positions.size(), -1});
  step.give(0, reshape(prim::fold_into(Reduction::Sum, terms, positions, rows), shape));
}

void through_fold(const Backward& step, const Array& g) {
  const Primitive& primitive = step.primitive();
  if (primitive.reduction != Reduction::Sum)
    tape::refuse(fmt::format("the {} of groups of rows", name_of(primitive.reduction)));
  const Array targets = primitive.kind == Kind::FoldInto
                            ? step.operand(1)
                            : searchsorted(step.operand(1), arange(step.shape(0)[0]), true) - 1;
  step.give(0, prim::gather(g, {&targets, 1}));
}

}  // namespace

Array product_of_others(const Array& x) {
  const auto of_earlier = [](const Array& line) {
    return slice_along(cumulative_prod(line, -1, {}, true), line.rank() - 1, {0, line.shape().back()});
  };
  return of_earlier(x) * flip(of_earlier(flip(x, Axes{-1})), Axes{-1});
}

void through_primitive(const Backward& step, Array g) {
  switch (step.primitive().kind) {
    case Kind::Map: return through_map(step, g);
    case Kind::View: return through_view(step, g);
    case Kind::Reshape: return step.give(0, reshape(g, step.shape(0)));
    case Kind::Concat: return through_concatenation(step, g);
    case Kind::Gather: return through_gather(step, g);
    case Kind::Reduce: return step.give(0, through_reduction(step, g));
    case Kind::Contract: return through_contraction(step, g);
    case Kind::Call: return through_call(step, std::move(g));
    case Kind::FoldRuns:
    case Kind::FoldInto: return through_fold(step, g);
    case Kind::Input:
    case Kind::Iota: return;
  }
}

}  // namespace tempe::ops::grad
