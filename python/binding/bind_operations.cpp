#include "bind.h"
#include "convert.h"
#include "ops/complex.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"
#include "ops/searching.h"

namespace tempe::python {
namespace {

template <class Function>
void bind_all(nb::module_& module, std::initializer_list<std::pair<const char*, Function*>> table) {
  for (const auto& [name, function] : table) bind(module, name, function);
}

#define OP(name) #name, ops::name

void bind_elementwise(nb::module_& module) {
  bind_all<Array(const Array&)>(
      module,
      {{OP(positive)}, {OP(negative)}, {OP(abs)},   {OP(sign)},     {OP(square)},         {OP(reciprocal)},
       {OP(floor)},    {OP(ceil)},     {OP(trunc)}, {OP(round)},    {OP(bitwise_invert)}, {OP(sqrt)},
       {OP(exp)},      {OP(expm1)},    {OP(log)},   {OP(log1p)},    {OP(log2)},           {OP(log10)},
       {OP(sin)},      {OP(cos)},      {OP(tan)},   {OP(asin)},     {OP(acos)},           {OP(atan)},
       {OP(sinh)},     {OP(cosh)},     {OP(tanh)},  {OP(asinh)},    {OP(acosh)},          {OP(atanh)},
       {OP(erf)},      {OP(isnan)},    {OP(isinf)}, {OP(isfinite)}, {OP(signbit)},        {OP(logical_not)}});
  bind_all<Array(const ops::Operand&, const ops::Operand&)>(module, {{OP(atan2)},
                                                                     {OP(hypot)},
                                                                     {OP(copysign)},
                                                                     {OP(nextafter)},
                                                                     {OP(logaddexp)},
                                                                     {OP(add)},
                                                                     {OP(subtract)},
                                                                     {OP(multiply)},
                                                                     {OP(divide)},
                                                                     {OP(floor_divide)},
                                                                     {OP(remainder)},
                                                                     {OP(fmod)},
                                                                     {OP(pow)},
                                                                     {OP(minimum)},
                                                                     {OP(maximum)},
                                                                     {OP(fmin)},
                                                                     {OP(fmax)},
                                                                     {OP(bitwise_and)},
                                                                     {OP(bitwise_or)},
                                                                     {OP(bitwise_xor)},
                                                                     {OP(bitwise_left_shift)},
                                                                     {OP(bitwise_right_shift)},
                                                                     {OP(equal)},
                                                                     {OP(not_equal)},
                                                                     {OP(less)},
                                                                     {OP(less_equal)},
                                                                     {OP(greater)},
                                                                     {OP(greater_equal)},
                                                                     {OP(logical_and)},
                                                                     {OP(logical_or)},
                                                                     {OP(logical_xor)}});
  bind_all<Array(const Array&)>(module, {{OP(imag)}, {OP(conj)}, {OP(angle)}});
  bind(module, OP(where));
  bind(module, OP(clip));
  bind(module, OP(astype));
}

void bind_reductions(nb::module_& module) {
  bind_all<decltype(ops::min)>(module, {{OP(min)},
                                        {OP(max)},
                                        {OP(nanmin)},
                                        {OP(nanmax)},
                                        {OP(argmin)},
                                        {OP(argmax)},
                                        {OP(any)},
                                        {OP(all)},
                                        {OP(count_nonzero)},
                                        {OP(mean)}});
  bind_all<decltype(ops::sum)>(module, {{OP(sum)}, {OP(prod)}});
  bind_all<decltype(ops::var)>(module, {{OP(var)}, {OP(stddev)}});
  bind_all<decltype(ops::cumulative_sum)>(module, {{OP(cumulative_sum)}, {OP(cumulative_prod)}});
  bind_all<decltype(ops::cumulative_min)>(module, {{OP(cumulative_min)}, {OP(cumulative_max)}});
}

void bind_arrangement(nb::module_& module) {
  bind_all<decltype(ops::concat)>(module, {{OP(concat)}, {OP(stack)}});
  bind_all<decltype(ops::tile)>(module, {{OP(tile)}, {OP(broadcast_to)}});
  bind_all<decltype(ops::take)>(module, {{OP(take)}, {OP(take_along_axis)}});
  bind_all<decltype(ops::sort)>(module, {{OP(sort)}, {OP(argsort)}});
  bind(module, OP(broadcast_arrays));
  bind(module, OP(copy));
  bind(module, OP(roll));
  bind(module, OP(diff));
  bind(module, OP(nonzero));
  bind(module, OP(bincount));
}

void bind_creation(nb::module_& module) {
  bind_all<decltype(ops::eye)>(module, {{OP(eye)}, {OP(tri)}});
  bind_all<Array(Scalar, Scalar, Scalar, std::optional<DType>)>(module, {{OP(arange)}});
  bind(module, OP(full));
  bind(module, OP(linspace));
}

#undef OP

}  // namespace

void bind_operations(nb::module_& module) {
  bind_elementwise(module);
  bind_reductions(module);
  bind_arrangement(module);
  bind_creation(module);
  module.def("result_type", [](nb::handle objects) {
    const auto held = from_python<std::vector<ops::Operand>>(objects);
    return to_numpy(ops::result_type(std::vector<ops::Operand>(held.begin(), held.end())));
  });
}

}  // namespace tempe::python
