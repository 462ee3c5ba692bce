#include "array/primitives.h"

#include <array>

#include "array/complex.h"
#include "array/direct.h"
#include "array/labelled.h"
#include "array/node.h"
#include "array/overrides.h"
#include "array/small_work.h"
#include "array/sparse/regroup.h"
#include "array/sparse/rules.h"
#include "array/tape.h"
#include "base/error.h"
#include "base/parallel.h"

namespace tempe::prim {
namespace {

using Kind = Primitive::Kind;

Array empty(DType type, Shape shape) { return Array(Dense::allocate(type, std::move(shape))); }

/// The value without the axes along which it only repeats, which have extent 1 instead.
Shape varying_shape(const Array& x) {
  Shape shape = x.shape();
  for (size_t axis = 0; x.is_computed() && axis < shape.size(); ++axis) {
    if (x.node()->elements.strides[axis] == 0) shape[axis] = 1;
  }
  return shape;
}

Array apply(ScalarOp op, DType type, std::span<const Array* const> operands) {
  if (is_complex(operands.back()->type())) refuse_complex(operands.back()->type(), info(op).name);
  expect(info(op).accepts(operands.back()->type()) && std::cmp_equal(operands.size(), info(op).arity),
         "suitable operands");
  Shape shape;
  bool all_computed = true;
  for (const Array* operand : operands) {
    widen(shape, operand->shape());
    all_computed &= operand->is_computed();
  }
  check_shape(shape);
  const int64_t size = element_count(shape);
  if (size == 0) return empty(type, std::move(shape));
  if (std::ranges::any_of(operands, [](const Array* x) { return sparse::has_form(*x); }))
    return sparse::map(op, type, shape, operands);
  if (catalog::has_overrides) {
    if (auto result = overrides::map(op, {type, shape}, operands)) return *result;
  }

  // Work on constant arrays is as small as their distinct elements, and its result is a constant array again.
  Shape distinct;
  const bool repeats = all_computed && size > kSmallWork && op != ScalarOp::Copy;
  for (size_t i = 0; repeats && i < operands.size(); ++i) widen(distinct, varying_shape(*operands[i]));
  const bool steps = size <= kSteppedWork && repeats &&
                     std::ranges::any_of(operands, [](const Array* x) { return is_stepped(*x); });
  if (all_computed && (steps || runs_at_once(repeats ? element_count(distinct) : size))) {
    std::array<const Dense*, 3> elements{};
    std::ranges::transform(operands, elements.begin(), [](const Array* x) { return &x->elements(); });
    Dense result = (steps ? allocate_stepped : Dense::allocate)(type, std::move(repeats ? distinct : shape));
    direct::map(op, {elements.data(), operands.size()}, result);
    return repeats ? broadcast(Array(std::move(result)), shape) : Array(std::move(result));
  }
  std::vector<Array> inputs;
  inputs.reserve(operands.size());
  for (const Array* operand : operands) inputs.push_back(broadcast(*operand, shape));
  return record({type, std::move(shape)}, {.kind = Kind::Map, .op = op}, inputs);
}

Array apply_labelled(ScalarOp op, DType type, std::span<const Array* const> operands) {
  if (is_inexact(type) && std::ranges::any_of(operands, [](const Array* x) { return tape::is_traced(*x); })) {
    std::vector<Array> values;
    values.reserve(operands.size());
    for (const Array* x : operands) values.push_back(*x);
    return tape::Note({.kind = Kind::Map, .op = op}, values).of(apply_labelled(op, type, operands));
  }
  const tape::Pause pause;
  return labelled::elementwise(apply(op, type, operands), operands);
}

}  // namespace

Array map(ScalarOp op, const Array& x) {
  if (is_complex(x.type()) && op == ScalarOp::Copy) return as_complex(map(op, as_reals(x)));
  return apply_labelled(op, info(op).result_type(x.type()), std::array{&x});
}

Array map(ScalarOp op, const Array& x, const Array& y) {
  expect(x.type() == y.type(), "operands of one type");
  return apply_labelled(op, info(op).result_type(x.type()), std::array{&x, &y});
}

Array select(const Array& condition, const Array& x, const Array& y) {
  expect(condition.type() == DType::Bool && x.type() == y.type(), "a condition, and operands of one type");
  if (is_complex(x.type()))
    return complex(select(condition, real(x), real(y)), select(condition, imag(x), imag(y)));
  return apply_labelled(ScalarOp::Select, x.type(), std::array{&condition, &x, &y});
}

Array cast(const Array& x, DType type) {
  if (x.type() == type) return x;
  if (is_complex(type)) {
    const auto convert = [&](const Array& part) { return cast(part, real_type(type)); };
    if (is_complex(x.type())) return part_by_part(x, convert);
    return complex(convert(x), Array(Scalar(0.0).to(real_type(type))));
  }
  if (is_complex(x.type()) && type == DType::Bool)
    return map(ScalarOp::Or, cast(real(x), type), cast(imag(x), type));
  return apply_labelled(ScalarOp::Cast, type, std::array{&x});
}

Array reduce(Reduction kind, const Array& x, const Axes& axes) {
  if (tape::is_traced(x))
    return tape::Note({.kind = Kind::Reduce, .reduction = kind, .axes = axes}, {&x, 1})
        .of(reduce(kind, x, axes));
  if (x.labels()) return labelled::reduce(kind, x, axes);
  if (is_complex(x.type())) refuse_complex(x.type(), name_of(kind));
  expect(accepts(kind, x.type()), "a type that the reduction takes");
  const DType type = result_type(kind, x.type());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) shape.push_back(x.shape()[axis]);
  }
  if (element_count(shape) == 0) return empty(type, std::move(shape));
  if (x.size() == 0) return broadcast(Array(identity(combiner(kind), type)), shape);
  if (sparse::has_form(x)) return sparse::reduce(kind, x, axes);
  if (auto sum = kind == Reduction::Sum ? sparse::sum_of_factors(x, axes) : std::nullopt) return *sum;
  if (catalog::has_overrides) {
    if (auto result = overrides::reduce(kind, x, axes, {type, shape})) return *result;
  }
  if (runs_at_once(x.size(), {&x, 1})) return Array(direct::reduce(kind, x.elements(), axes));
  return record({type, std::move(shape)}, {.kind = Kind::Reduce, .reduction = kind, .axes = axes}, {&x, 1});
}

Array contract(const Array& x, const Array& y) {
  if (tape::is_traced(x) || tape::is_traced(y))
    return tape::Note({.kind = Kind::Contract}, std::array{x, y}).of(contract(x, y));
  if (is_complex(x.type())) refuse_complex(x.type());
  expect(x.type() == y.type() && x.rank() == y.rank() && x.rank() >= 2 &&
             x.shape().back() == y.shape()[y.rank() - 2],
         "matrices that fit");
  Shape shape = x.shape();
  shape.back() = y.shape().back();
  check_shape(shape);
  const int64_t size = element_count(shape);
  if (size == 0) return empty(x.type(), std::move(shape));
  if (x.size() == 0) return broadcast(Array(identity(ScalarOp::Add, x.type())), shape);
  if (auto product = sparse::reordered(x, y)) return *product;
  if (sparse::has_form(x) || sparse::has_form(y)) return sparse::contract(x, y);
  if (catalog::has_overrides) {
    if (auto result = overrides::contract(x, y, {x.type(), shape})) return *result;
  }
  const std::array operands = {x, y};
  const double terms = static_cast<double>(size) * static_cast<double>(x.shape().back());
  if (terms > kMaxElements) fail(ErrorKind::Limit, "the product has {:.3g} terms; the limit is 2^56", terms);
  if (runs_at_once(std::max({size, x.size(), y.size(), static_cast<int64_t>(terms / 8)}), operands)) {
    return Array(direct::contract(x.elements(), y.elements()));
  }
  return record({x.type(), std::move(shape)}, {.kind = Kind::Contract}, operands);
}

Array concatenate(std::span<const Array> parts, int axis) {
  if (tape::any_is_traced(parts))
    return tape::Note({.kind = Kind::Concat, .axes = {axis}}, parts).of(concatenate(parts, axis));
  if (labelled::any(parts)) return labelled::concatenate(parts, axis);
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  std::vector<Array> filled;
  for (const Array& part : parts) {
    shape[axis] += part.shape()[axis];
    check_shape(shape);
    if (part.size() > 0) filled.push_back(part);
  }
  if (filled.empty()) return empty(parts[0].type(), std::move(shape));
  if (filled.size() == 1) return filled[0];
  if (sparse::any_has_form(filled)) return sparse::concatenate(filled, axis);
  if (is_complex(parts[0].type())) {
    const auto of_each = [&](Array (*f)(const Array&)) {
      std::vector<Array> pieces;
      std::ranges::transform(filled, std::back_inserter(pieces), f);
      return concatenate(pieces, axis);
    };
    return std::ranges::all_of(filled, &Array::is_computed) ? as_complex(of_each(as_reals))
                                                            : complex(of_each(real), of_each(imag));
  }
  // Each part is a stage of its own in a pipeline, which does not pay for small parts or for very many.
  const int64_t count = std::ssize(filled);
  const int64_t size = element_count(shape);
  if (count <= kMostStages && !runs_at_once(size / std::max<int64_t>(1, count / 8), filled)) {
    return record({parts[0].type(), std::move(shape)}, {.kind = Kind::Concat, .axes = {axis}}, filled);
  }
  compute(filled);
  Dense result =
      (steps_on(size, filled) ? allocate_stepped : Dense::allocate)(parts[0].type(), std::move(shape));
  std::vector<int64_t> starts = {0};
  for (const Array& part : filled) starts.push_back(starts.back() + part.shape()[axis]);
  // Neighbouring parts may share cache lines, so a thread takes a run of them.
  const int64_t run = size <= kMostStages * kSmallWork ? count : ceil_div(count, 16);
  parallel_for(ceil_div(count, run), [&](int64_t task) {
    Dense piece = result;
    for (int64_t i = task * run; i < std::min(count, (task + 1) * run); ++i) {
      piece.shape[axis] = filled[i].shape()[axis];
      piece.data = result.data + (starts[i] * result.strides[axis] * size_of(result.type));
      direct::map(ScalarOp::Copy, std::array{&filled[i].elements()}, piece);
    }
  });
  return Array(std::move(result));
}

Array iota(int64_t count) {
  check_shape({count});
  return runs_at_once(count) ? Array(direct::iota(count))
                             : record({DType::I64, {count}}, {.kind = Kind::Iota}, {});
}

}  // namespace tempe::prim

namespace tempe {

Dense Array::row_major() const {
  return elements().is_row_major() ? elements() : prim::map(ScalarOp::Copy, *this).elements();
}

}  // namespace tempe
