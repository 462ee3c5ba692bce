#include "values.h"

#include <algorithm>

#include "array/in_place.h"
#include "array/resident.h"
#include "loans.h"
#include "number_list.h"
#include "numpy.h"

namespace tempe::python::jit {
namespace {

Value marked(Value value) {
  value.marked = true;
  return value;
}

bool is_numpy_constant(nb::handle object) {
  // Never freed. No lock guards it, since the import may let other threads run.
  static PyObject* kinds = nullptr;
  if (kinds == nullptr)
    kinds = nb::object(nb::module_::import_("tempe._jit.callables").attr("CONSTANT_KINDS")).release().ptr();
  return PyObject_IsInstance(object.ptr(), kinds) == 1;
}

Value of_rank_0(Array x) { return is_complex(x.type()) ? share(std::move(x)) : Value(std::move(x)); }

}  // namespace

Host::Host(nb::object object) : object(std::move(object)) {
  PyObject* held = this->object.ptr();
  is_constant_ = PyUnicode_CheckExact(held) || held == Py_Ellipsis || PyType_Check(held) ||
                 PyFunction_Check(held) || PyModule_Check(held) || is_numpy_constant(this->object);
}

bool PythonArray::make_writable(std::span<const SharedArray* const> arrays) const {
  const Buffer* buffer = nullptr;
  variable().write(false, [&](Array& cell, const ops::View& view) {
    view.check_writable();
    buffer = prim::make_exclusive(cell).buffer.get();
  });
  return std::ranges::all_of(arrays, [&](const SharedArray* array) {
    const auto* other = dynamic_cast<const PythonArray*>(array);
    if (other == nullptr || !other->variable().shares_cell(variable())) return true;
    const Array x = other->value();
    return x.size() == 0 || placed_elements(x).buffer.get() == buffer;
  });
}

bool PythonArray::is_exclusive() const {
  return weak_from_this().use_count() == 1 && Py_REFCNT(object.ptr()) == 1 && !variable().is_shared();
}

Value share(Array array) { return Value(std::make_shared<PythonArray>(wrap(std::move(array)))); }

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Value to_value(nb::handle object) {
  PyObject* held = object.ptr();
  if (held == Py_None) return {};
  if (PyFloat_CheckExact(held)) return marked(Scalar(PyFloat_AS_DOUBLE(held)));
  if (PyBool_Check(held)) return marked(Scalar(held == Py_True));
  if (PyLong_CheckExact(held)) {
    int overflows = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(held, &overflows);
    if (overflows == 0) return marked(Scalar(number));
  }
  if (Variable* array = as_variable(object))
    return array->shape().empty() ? of_rank_0(array->value())
                                  : Value(std::make_shared<PythonArray>(nb::borrow(object)));
  if (PyTuple_CheckExact(held)) {
    if (Py_EnterRecursiveCall(" in a tuple") != 0) throw nb::python_error();
    const std::unique_ptr<PyObject, void (*)(PyObject*)> leave(held,
                                                               [](PyObject*) { Py_LeaveRecursiveCall(); });
    std::vector<Value> items;
    for (const nb::handle item : object) items.push_back(to_value(item));
    return Value(std::move(items));
  }
  if (PySlice_Check(held)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(held);
    return marked(Value(std::vector{to_value(slice->start), to_value(slice->stop), to_value(slice->step)}));
  }
  if (PyComplex_CheckExact(held)) return marked(share(from_numpy(object)));
  if (is_plain_numpy(object)) {
    if (rank_of(object) > 0) return to_value(Loans::current().lend(object));
    // An array of no axes can change under all its names, which a number cannot. NumPy keeps it.
    if (PySequence_Check(held) == 0) return of_rank_0(from_numpy(object));
  }
  return Value(std::make_shared<Host>(nb::borrow(object)));
}

bool is_array(const Value& value) {
  return value.array() != nullptr || value.object<PythonArray>() != nullptr;
}

nb::object to_object(const Value& value, bool as_array) {
  if (const Scalar* number = value.number()) {
    if (!value.marked) return as_array ? wrap(Array(*number)) : to_numpy_scalar(*number);
    if (number->type() == DType::Bool) return nb::bool_(number->as<bool>());
    return number->type() == DType::F64 ? nb::object(nb::float_(number->as<double>()))
                                        : nb::int_(number->as<int64_t>());
  }
  if (const auto* array = value.object<PythonArray>()) {
    if (!array->variable().shape().empty()) return array->object;
    const Array z = array->value();
    if (!z.is_computed() || (as_array && !value.marked)) return wrap(z);
    const nb::object number = to_numpy(z.elements())[nb::tuple()];
    return value.marked ? number.attr("item")() : number;
  }
  if (value.array() != nullptr) return wrap(*value.array());
  if (const auto* host = value.object<Host>()) return host->object;
  if (value.is_nothing()) return nb::none();
  if (value.items() == nullptr) {
    if (const auto* numbers = value.object<NumberList>()) return numbers->list();
    PyErr_SetString(PyExc_UnboundLocalError, "a local variable is used before it has a value");
    throw nb::python_error();
  }
  const std::vector<Value>& items = *value.items();
  if (value.marked)
    return checked(
        PySlice_New(to_object(items[0]).ptr(), to_object(items[1]).ptr(), to_object(items[2]).ptr()));
  nb::object tuple = checked(PyTuple_New(std::ssize(items)));
  for (int64_t i = 0; i < std::ssize(items); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, to_object(items[i]).release().ptr());
  return tuple;
}

}  // namespace tempe::python::jit
