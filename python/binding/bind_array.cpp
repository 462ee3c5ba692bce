#include <array>
#include <utility>

#include "base/error.h"
#include "bind.h"
#include "convert.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/manipulation.h"
#include "shuffles.h"

namespace tempe::python {
namespace {

using Binary = Array (*)(const ops::Operand&, const ops::Operand&);

struct Operator {
  const char* name;
  Binary function;
};

Array matmul(const ops::Operand& x, const ops::Operand& y) {
  return ops::matmul(x.as(x.type()), y.as(y.type()));
}

/// These have reflected and in-place forms too.
constexpr std::array<Operator, 13> kArithmetic = {{
    {"add", ops::add},
    {"sub", ops::subtract},
    {"mul", ops::multiply},
    {"truediv", ops::divide},
    {"floordiv", ops::floor_divide},
    {"mod", ops::remainder},
    {"pow", ops::pow},
    {"matmul", matmul},
    {"and", ops::bitwise_and},
    {"or", ops::bitwise_or},
    {"xor", ops::bitwise_xor},
    {"lshift", ops::bitwise_left_shift},
    {"rshift", ops::bitwise_right_shift},
}};

constexpr std::array<Operator, 6> kComparisons = {{
    {"eq", ops::equal},
    {"ne", ops::not_equal},
    {"lt", ops::less},
    {"le", ops::less_equal},
    {"gt", ops::greater},
    {"ge", ops::greater_equal},
}};

constexpr std::array<std::pair<const char*, Array (*)(const Array&)>, 4> kUnary = {{
    {"__neg__", ops::negative},
    {"__pos__", ops::positive},
    {"__abs__", ops::abs},
    {"__invert__", ops::bitwise_invert},
}};

/// Other objects get to run their own reflected operators. So do masked arrays, to keep their masks.
bool is_operand(nb::handle object) {
  PyObject* const raw = object.ptr();
  return as_variable(object) != nullptr || PyFloat_Check(raw) || PyLong_Check(raw) || PyComplex_Check(raw) ||
         PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) ||
         (is_numpy(object) && !nb::hasattr(object, "mask")) || is_scipy(object);
}

/// `[0] * labels.max()` repeats the list, as with the scalar that NumPy would have there.
bool repeats_list(Binary function, nb::handle left, nb::handle right) {
  if (function != Binary(ops::multiply) || !(PyList_Check(left.ptr()) || PyTuple_Check(left.ptr())))
    return false;
  const Variable* count = as_variable(right);
  return count != nullptr && count->shape().empty() && is_integer(count->type());
}

nb::object apply(Binary function, nb::handle left, nb::handle right) {
  if (!is_operand(left) || !is_operand(right) || repeats_list(function, left, right))
    return nb::not_implemented();
  return wrap(run(function, HeldOperand(left), HeldOperand(right)));
}

/// Raises the errors of an in-place operator whose result does not suit its target.
void check_in_place(const Array& result, const Variable& target) {
  if (!ops::is_same_kind_cast(result.type(), target.type())) {
    fail(ErrorKind::Type, "cannot store the {} result of an in-place operation in an array of {}",
         name_of(result.type()), name_of(target.type()));
  }
  if (result.shape() != target.shape()) {
    fail(ErrorKind::Shape, "cannot store the {} result of an in-place operation in an array of shape {}",
         to_string(result.shape()), to_string(target.shape()));
  }
}

nb::object apply_in_place(Binary function, nb::pointer_and_handle<Variable> self, nb::handle other) {
  // Sums and elements are immutable scalars in NumPy, so `total += x` must not change other names for
  // `total`.
  if (!is_operand(other) || (self.p->shape().empty() && !self.p->is_shared()))
    return apply(function, self.h, other);
  Array result = run(function, HeldOperand(self.h), HeldOperand(other));
  check_in_place(result, *self.p);
  self.p->write(is_large(result),
                [&](Array& cell, const ops::View& view) { view.write(cell, std::move(result)); });
  return nb::borrow(self.h);
}

nb::object get_item(Variable& self, nb::handle subscript) {
  const std::vector<ops::Index> key = to_key(subscript);
  const bool is_basic = ops::is_basic(key);
  if (is_basic && !ops::is_element(key, static_cast<int>(self.shape().size()))) {
    nb::object view = wrap(self, index(self.view(), key));
    note_view(self, key, view);
    return view;
  }
  const Array x = self.value();
  return wrap([&] {
    const Unlocked unlocked(!is_basic);
    return ops::index(x, key);
  }());
}

void set_item(Variable& self, nb::handle subscript, nb::handle object) {
  const std::vector<ops::Index> key = to_key(subscript);
  // NumPy checks the range of Python's numbers, in lists too.
  Array value = PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())
                    ? from_numpy(object, self.type())
                    : ops::Operand(HeldOperand(object)).as(self.type());
  if (std::optional<Array> row = swapped_row(self, key, object)) value = std::move(*row);
  const bool is_basic = ops::is_basic(key);
  self.write(!is_basic || is_large(value), [&](Array& cell, const ops::View& view) {
    if (is_basic) {
      index(view, key).write(cell, std::move(value));
    } else {
      view.modify(cell, [&](Array& shown) { ops::assign(shown, key, std::move(value)); });
    }
  });
}

nb::object reshape(Variable& self, nb::handle extents, bool needs_view) {
  const Shape shape = from_python<Shape>(extents);
  if (self.view().reshapes_without_copy(shape)) return wrap(self, ops::reshape(self.view(), shape));
  if (needs_view) {
    fail(ErrorKind::Value, "this view of shape {} cannot be reshaped to {} without a copy",
         to_string(self.shape()), to_string(shape));
  }
  return wrap(run([&](const Array& x) { return ops::reshape(x, shape); }, self.value()));
}

/// `rows` has, for each axis of the array, the factor of each axis of the view and then an offset.
nb::object mapped(Variable& self, nb::handle extents, const nb::list& rows, bool is_read_only) {
  const Shape shape = from_python<Shape>(extents);
  IndexMap map(static_cast<int>(shape.size()), static_cast<int>(rows.size()));
  for (const int axis : all_axes(rows.size())) {
    for (const int loop : all_axes(shape.size() + 1))
      map.coefficient(axis, loop) = nb::cast<int64_t>(rows[axis][loop]);
  }
  return wrap(self, ops::mapped(self.view(), shape, std::move(map), is_read_only));
}

/// As `bind`, for a function that gives a view of its first argument, a `tempe.Array`.
template <class... Args>
void bind_view(nb::module_& module, const char* name, ops::View (*function)(ops::View, Args...)) {
  module.def(
      name,
      [function](Variable& self, Handle<Args>... objects) {
        return [&](const auto&... arguments) {
          return wrap(self, function(self.view(), arguments...));
        }(from_python<std::decay_t<Args>>(objects)...);
      },
      nb::arg(), kAnyArgument<Args>...);
}

void bind_operators(nb::class_<Variable>& type) {
  const auto other = nb::arg().none();
  const auto define = [&](const std::string& name, Binary function, bool reflected) {
    type.def(
        fmt::format("__{}__", name).c_str(),
        [function, reflected](nb::handle self, nb::handle other) {
          return reflected ? apply(function, other, self) : apply(function, self, other);
        },
        other);
  };
  for (const auto& [name, function] : kComparisons) define(name, function, false);
  for (const auto& [name, function] : kArithmetic) {
    define(name, function, false);
    define(std::string("r") + name, function, true);
    type.def(
        fmt::format("__i{}__", name).c_str(),
        [function](nb::pointer_and_handle<Variable> self, nb::handle other) {
          return apply_in_place(function, self, other);
        },
        other);
  }
  for (const auto& [name, function] : kUnary) {
    type.def(name, [function](Variable& self) { return wrap(run(function, self.value())); });
  }
}

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Variable> type(module, "Variable");
  type.def_prop_ro(
          "shape", [](const Variable& self) { return to_python(self.shape()); }, "The extent of each axis.")
      .def_prop_ro(
          "ndim", [](const Variable& self) { return self.shape().size(); }, "The number of axes.")
      .def_prop_ro(
          "size", [](const Variable& self) { return element_count(self.shape()); }, "The number of elements.")
      .def_prop_ro(
          "dtype", [](const Variable& self) { return to_numpy(self.type()); }, "The type of the elements.")
      .def("__getitem__", get_item, nb::arg().none())
      .def("__setitem__", set_item, nb::arg().none(), nb::arg().none());
  bind_operators(type);

  module.def("set_array_type", set_array_type);
  module.def("is_contiguous", [](Variable& self) { return self.view().is_contiguous(); });
  module.def("reshape", reshape);
  module.def("mapped", mapped);
  bind_view(module, "permute_dims", ops::permute_dims);
  bind_view(module, "matrix_transpose", ops::matrix_transpose);
  bind_view(module, "moveaxis", ops::moveaxis);
  bind_view(module, "expand_dims", ops::expand_dims);
  bind_view(module, "squeeze", ops::squeeze);
  bind_view(module, "part", ops::part);
  bind_view(module, "flip", ops::flip);
}

}  // namespace tempe::python
