#include "shortcuts.h"

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "convert.h"

namespace tempe::python {
namespace {

constexpr size_t kMostArguments = 16;

std::span<PyObject* const> items_of(nb::handle sequence) {
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}

/// One form of call, and the `Shortcut` of `_numpy_functions.py` for it, or None.
struct Form {
  nb::object function;
  size_t count;
  nb::object keywords;
  nb::object shortcut;
};

/// Guarded by the GIL. Its entries are never freed, so they hold while a call lets other threads run.
nb::handle find_shortcut(nb::handle function, size_t count, nb::handle keywords) {
  constexpr size_t kMostForms = 4096;
  static auto& forms = *new std::unordered_multimap<PyObject*, Form>;
  const auto [first, last] = forms.equal_range(function.ptr());
  for (auto entry = first; entry != last; ++entry) {
    const Form& form = entry->second;
    if (form.count == count && (form.keywords.is(keywords) || form.keywords.equal(keywords)))
      return form.shortcut;
  }
  if (forms.size() >= kMostForms) return Py_None;
  nb::object shortcut =
      nb::module_::import_("tempe._numpy_functions").attr("shortcut")(function, count, keywords);
  return forms
      .emplace(function.ptr(), Form{nb::borrow(function), count, nb::borrow(keywords), std::move(shortcut)})
      ->second.shortcut;
}

/// Whether it means the same to Tempe as to NumPy.
bool is_plain(PyObject* object, bool& has_ours, bool is_nested = false) {
  if (as_variable(object) != nullptr) return has_ours = true;
  if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
    return !is_nested && std::ranges::all_of(items_of(object),
                                             [&](PyObject* item) { return is_plain(item, has_ours, true); });
  }
  return is_bare_number(object) || object == Py_None || PyType_Check(object) || is_plain_numpy(object);
}

nb::object general(nb::handle self, const char* name, std::span<PyObject* const> arguments,
                   PyObject* keywords) {
  const size_t named = keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords);
  PyObject* result =
      PyObject_Vectorcall(self.attr(name).ptr(), arguments.data(), arguments.size() - named, keywords);
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// (ufunc, method, inputs...).
PyObject* array_ufunc(PyObject* self, PyObject* const* given, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    const std::span arguments(given, count + (keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords)));
    const bool is_call = count > 2 && arguments.size() == static_cast<size_t>(count) &&
                         PyUnicode_Check(given[1]) &&
                         PyUnicode_CompareWithASCIIString(given[1], "__call__") == 0;
    nb::object result = is_call ? try_shortcut(given[0], arguments.subspan(2), nb::tuple()) : nb::object();
    return result ? result : general(self, "_array_ufunc", arguments, keywords);
  });
}

nb::object array_function(nb::handle self, nb::handle function, nb::handle types, const nb::tuple& arguments,
                          const nb::dict& options) {
  std::vector<PyObject*> all(items_of(arguments).begin(), items_of(arguments).end());
  for (const auto& [name, value] : options) all.push_back(value.ptr());
  const nb::object result =
      try_shortcut(function, all, options.empty() ? nb::tuple() : nb::tuple(nb::handle(options)));
  return result ? result : self.attr("_array_function")(function, types, arguments, options);
}

}  // namespace

nb::object try_shortcut(nb::handle function, std::span<PyObject* const> arguments, nb::handle keywords) {
  bool has_ours = false;
  if (!std::ranges::all_of(arguments, [&](PyObject* x) { return is_plain(x, has_ours); }) || !has_ours)
    return {};
  const nb::handle shortcut = find_shortcut(function, arguments.size(), keywords);
  if (shortcut.is_none()) return {};
  // Only an array's own methods are known.
  if (PyFunction_Check(function.ptr()) && as_variable(arguments[0]) == nullptr) return {};
  const std::span fields = items_of(shortcut);
  const std::span constants = items_of(fields[2]);
  const std::span defaults = items_of(fields[3]);
  const size_t count = arguments.size() + constants.size();
  if (count > kMostArguments ||
      std::ranges::mismatch(defaults, arguments, std::not_equal_to()).in1 != defaults.end())
    return {};
  std::array<PyObject*, kMostArguments> all;
  std::ranges::copy(constants, std::ranges::copy(arguments, all.begin()).out);
  const size_t named = items_of(fields[1]).size();
  PyObject* result =
      PyObject_Vectorcall(fields[0], all.data(), count - named, named > 0 ? fields[1] : nullptr);
  if (result != nullptr) return nb::steal(result);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0 && PyErr_ExceptionMatches(PyExc_NotImplementedError) == 0)
    throw nb::python_error();
  PyErr_Clear();
  return {};
}

void bind_numpy_protocols(nb::handle type) {
  static PyMethodDef ufunc = {"__array_ufunc__", _PyCFunction_CAST(array_ufunc),
                              METH_FASTCALL | METH_KEYWORDS, nullptr};
  type.attr(ufunc.ml_name) =
      nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &ufunc));
  nb::cpp_function_def(array_function, nb::scope(type), nb::name("__array_function__"), nb::is_method());
}

}  // namespace tempe::python
