#pragma once

#include <nanobind/stl/string.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "numpy.h"
#include "ops/key.h"
#include "ops/linalg.h"
#include "ops/operand.h"
#include "variable.h"

/// Arguments from Python and results to it. nanobind's own casters cannot say what is wrong with an argument.
namespace tempe::python {

/// A Python number as a bare number, or anything else as an array, which it holds.
class HeldOperand {
 public:
  explicit HeldOperand(nb::handle object);

  operator ops::Operand() const { return array_ ? ops::Operand(*array_) : number_; }
  bool is_large() const { return array_ && python::is_large(*array_); }

 private:
  std::optional<Array> array_;
  ops::Operand number_ = 0;
};

/// Whether it is exactly a bool, an int or a float: NumPy's scalars keep their types.
bool is_bare_number(nb::handle object);

Array to_array(nb::handle object);
Scalar to_scalar(nb::handle object);
int64_t to_integer(nb::handle object);
int to_axis(nb::handle object);
double to_double(nb::handle object);
bool to_bool(nb::handle object);
std::vector<ops::Index> to_key(nb::handle object);

template <class T, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIsA<Template<Args...>, Template> = true;

/// Something that holds a `T` or converts to one.
template <class T>
auto from_python(nb::handle object) {
  if constexpr (std::is_same_v<T, Array>) {
    return to_array(object);
  } else if constexpr (std::is_same_v<T, ops::Operand>) {
    return HeldOperand(object);
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return to_scalar(object);
  } else if constexpr (std::is_same_v<T, DType>) {
    return to_dtype(object);
  } else if constexpr (std::is_same_v<T, bool>) {
    return to_bool(object);
  } else if constexpr (std::is_same_v<T, int>) {
    return to_axis(object);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return to_integer(object);
  } else if constexpr (std::is_same_v<T, double>) {
    return to_double(object);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return std::string(nb::str(object).c_str());
  } else if constexpr (kIsA<T, std::optional>) {
    using Held = decltype(from_python<typename T::value_type>(object));
    return object.is_none() ? std::optional<Held>() : from_python<typename T::value_type>(object);
  } else {
    using Item = typename T::value_type;
    std::vector<decltype(from_python<Item>(object))> items;
    if constexpr (std::is_integral_v<Item>) {
      // One axis or extent may stand alone.
      if (PyLong_CheckExact(object.ptr()) || PyObject_Length(object.ptr()) < 0) {
        PyErr_Clear();
        items.push_back(from_python<Item>(object));
        return items;
      }
    }
    for (const nb::handle item : object) items.push_back(from_python<Item>(item));
    return items;
  }
}

inline nb::object to_python(Array value) { return wrap(std::move(value)); }
inline nb::object to_python(const std::string& text) { return nb::cast(text); }
nb::object to_python(const Shape& shape);
nb::object to_python(Scalar value);
nb::object to_python(const std::vector<Array>& values);

template <class T>
bool has_large(const T& argument) {
  if constexpr (std::is_same_v<T, Array>) {
    return is_large(argument);
  } else if constexpr (std::is_same_v<T, HeldOperand>) {
    return argument.is_large();
  } else if constexpr (std::is_same_v<T, std::vector<Array>>) {
    return std::ranges::any_of(argument, is_large);
  } else if constexpr (kIsA<T, std::optional>) {
    return argument && has_large(*argument);
  } else {
    return false;
  }
}

/// Calls `function`, without the GIL if an argument is large.
template <class Function, class... Args>
auto run(Function function, const Args&... arguments) {
  const Unlocked unlocked((has_large(arguments) || ...));
  return function(arguments...);
}

/// One Python object for each C++ parameter.
template <class>
using Handle = nb::handle;

/// For nanobind, which refuses None unless told otherwise.
template <class>
inline const auto kAnyArgument = nb::arg().none();

/// Binds a function by its C++ signature. Every argument is positional and required.
template <class Result, class... Args>
void bind(nb::module_& module, const char* name, Result (*function)(Args...)) {
  module.def(
      name,
      [function](Handle<Args>... objects) {
        // Braces convert from left to right.
        const std::tuple<decltype(from_python<std::decay_t<Args>>(objects))...> arguments{
            from_python<std::decay_t<Args>>(objects)...};
        return to_python(std::apply([&](const auto&... held) { return run(function, held...); }, arguments));
      },
      kAnyArgument<Args>...);
}

}  // namespace tempe::python
