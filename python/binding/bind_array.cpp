#include <array>
#include <utility>

#include "base/error.h"
#include "bind.h"
#include "convert.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/manipulation.h"
#include "shortcuts.h"
#include "shuffles.h"

namespace tempe::python {
namespace {

using Binary = Array (*)(const ops::Operand&, const ops::Operand&);

Array matmul(const ops::Operand& x, const ops::Operand& y) {
  return ops::matmul(x.as(x.type()), y.as(y.type()));
}

/// Other objects get to run their own reflected operators. So do masked arrays, to keep their masks.
bool is_operand(nb::handle object) {
  PyObject* const raw = object.ptr();
  return as_variable(object) != nullptr || PyFloat_Check(raw) || PyLong_Check(raw) || PyComplex_Check(raw) ||
         PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw) || is_plain_numpy(object) ||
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

bool has_large_array(ops::Key key) {
  // Small arrays of indices may broadcast to a large one.
  const auto is_array = [](const ops::Index& entry) { return std::holds_alternative<Array>(entry); };
  const auto first = std::ranges::find_if(key, is_array);
  return first != key.end() &&
         (is_large(std::get<Array>(*first)) || std::any_of(first + 1, key.end(), is_array));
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
    const Unlocked unlocked(!is_basic && (is_large(x) || has_large_array(key)));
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
  self.write(has_large_array(key) || is_large(value), [&](Array& cell, const ops::View& view) {
    if (is_basic) {
      index(view, key).write(cell, std::move(value));
    } else {
      view.modify(cell, [&](Array& shown) { ops::assign(shown, key, std::move(value)); });
    }
  });
}

void fold_at(Variable& self, nb::handle subscript, const char* reduction, nb::handle object) {
  const std::vector<ops::Index> key = to_key(subscript);
  const Array value = from_python<Array>(object);
  const Reduction kind = reduction_named(reduction).value();
  self.write(has_large_array(key) || is_large(value), [&](Array& cell, const ops::View& view) {
    view.modify(cell, [&](Array& shown) { ops::fold_at(shown, key, kind, value); });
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

// Operators and subscripts are slots of the type, since looking up a method and matching its arguments takes
// as long as small work does.

Variable& variable_of(PyObject* self) {
  Variable* variable = as_variable(self);
  if (variable == nullptr) throw nb::type_error("this is not an array: make one with tempe.asarray");
  return *variable;
}

template <Binary kFunction>
PyObject* binary_slot(PyObject* left, PyObject* right) {
  return guarded([&] { return apply(kFunction, left, right); });
}

template <Binary kFunction>
PyObject* in_place_slot(PyObject* self, PyObject* other) {
  return guarded([&] { return apply_in_place(kFunction, {&variable_of(self), self}, other); });
}

template <binaryfunc kSlot>
PyObject* power_slot(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? kSlot(base, exponent) : Py_NewRef(Py_NotImplemented);
}

template <Array (*kFunction)(const Array&)>
PyObject* unary_slot(PyObject* self) {
  return guarded([&] { return wrap(run(kFunction, variable_of(self).value())); });
}

PyObject* compare_slot(PyObject* self, PyObject* other, int comparison) {
  // In the order of `Py_LT` to `Py_GE`.
  constexpr std::array<Binary, 6> kComparisons = {ops::less,      ops::less_equal, ops::equal,
                                                  ops::not_equal, ops::greater,    ops::greater_equal};
  return guarded([&] { return apply(kComparisons[comparison], self, other); });
}

PyObject* subscript_slot(PyObject* self, PyObject* key) {
  return guarded([&] { return get_item(variable_of(self), key); });
}

PyObject* item_slot(PyObject* self, Py_ssize_t position) {
  return subscript_slot(self, nb::int_(position).ptr());
}

int assign_slot(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(guarded([&] {
    if (value == nullptr) fail(ErrorKind::Value, "the elements of an array cannot be deleted");
    set_item(variable_of(self), key, value);
    return nb::none();
  }));
  return done ? 0 : -1;
}

int truth_slot(PyObject* self) {
  const nb::object truth = nb::steal(guarded([&] {
    const Array x = variable_of(self).value();
    if (x.size() != 1) {
      fail(ErrorKind::Value, "the truth of an array of shape {} is ambiguous: use any() or all()",
           nb::str(to_python(x.shape())).c_str());
    }
    // A bool has no gradient, so reading it loses none.
    return nb::bool_(
        run([](const Array& number) { return ops::astype(number, DType::Bool).item().as<bool>(); }, x));
  }));
  return truth ? static_cast<int>(truth.is(Py_True)) : -1;
}

template <class Function>
PyType_Slot slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

#define ARITHMETIC(name, function) \
  slot(Py_nb_##name, binary_slot<function>), slot(Py_nb_inplace_##name, in_place_slot<function>)

const auto kSlots = std::to_array<PyType_Slot>({
    ARITHMETIC(add, ops::add),
    ARITHMETIC(subtract, ops::subtract),
    ARITHMETIC(multiply, ops::multiply),
    ARITHMETIC(true_divide, ops::divide),
    ARITHMETIC(floor_divide, ops::floor_divide),
    ARITHMETIC(remainder, ops::remainder),
    ARITHMETIC(matrix_multiply, matmul),
    ARITHMETIC(and, ops::bitwise_and),
    ARITHMETIC(or, ops::bitwise_or),
    ARITHMETIC(xor, ops::bitwise_xor),
    ARITHMETIC(lshift, ops::bitwise_left_shift),
    ARITHMETIC(rshift, ops::bitwise_right_shift),
    slot(Py_nb_power, power_slot<binary_slot<ops::pow>>),
    slot(Py_nb_inplace_power, power_slot<in_place_slot<ops::pow>>),
    slot(Py_nb_negative, unary_slot<ops::negative>),
    slot(Py_nb_positive, unary_slot<ops::positive>),
    slot(Py_nb_absolute, unary_slot<ops::abs>),
    slot(Py_nb_invert, unary_slot<ops::bitwise_invert>),
    slot(Py_nb_bool, truth_slot),
    slot(Py_tp_richcompare, compare_slot),
    slot(Py_mp_subscript, subscript_slot),
    slot(Py_sq_item, item_slot),
    slot(Py_mp_ass_subscript, assign_slot),
    {0, nullptr},
});

#undef ARITHMETIC

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Variable> type(module, "Variable", nb::type_slots(kSlots.data()));
  type.def_prop_ro(
          "shape", [](const Variable& self) { return to_python(self.shape()); }, "The extent of each axis.")
      .def_prop_ro(
          "ndim", [](const Variable& self) { return self.shape().size(); }, "The number of axes.")
      .def_prop_ro(
          "size", [](const Variable& self) { return element_count(self.shape()); }, "The number of elements.")
      .def_prop_ro(
          "dtype", [](const Variable& self) { return to_numpy(self.type()); }, "The type of the elements.")
      .def("__len__", [](const Variable& self) {
        if (self.shape().empty()) fail(ErrorKind::Type, "an array with no axes has no length");
        return self.shape()[0];
      });
  bind_numpy_protocols(type);

  module.def("set_array_type", set_array_type);
  module.def("is_contiguous", [](Variable& self) { return self.view().is_contiguous(); });
  module.def("reshape", reshape);
  module.def("mapped", mapped);
  module.def("fold_at", fold_at, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  bind_view(module, "permute_dims", ops::permute_dims);
  bind_view(module, "matrix_transpose", ops::matrix_transpose);
  bind_view(module, "moveaxis", ops::moveaxis);
  bind_view(module, "expand_dims", ops::expand_dims);
  bind_view(module, "squeeze", ops::squeeze);
  bind_view(module, "part", ops::part);
  bind_view(module, "flip", ops::flip);
}

}  // namespace tempe::python
