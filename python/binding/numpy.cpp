#include "numpy.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "array/primitives.h"
#include "base/error.h"
#include "base/parallel.h"
#include "lent_memory.h"
#include "ops/operand.h"
#include "variable.h"

namespace tempe::python {
namespace {

/// In the order of `DType`.
constexpr std::array kTypeNumbers = {NPY_BOOL,    NPY_INT8,      NPY_INT16,     NPY_INT32,  NPY_INT64,
                                     NPY_UINT8,   NPY_UINT16,    NPY_UINT32,    NPY_UINT64, NPY_FLOAT32,
                                     NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};

PyArray_Descr* new_descriptor(DType type) {
  return PyArray_DescrFromType(kTypeNumbers[static_cast<size_t>(type)]);
}

DType element_type(PyArray_Descr* descriptor) {
  const int number = descriptor->type_num;
  const auto* found = std::ranges::find(kTypeNumbers, number);
  if (found == kTypeNumbers.end() && PyTypeNum_ISINTEGER(number)) {
    // `long` and `long long` are one type under two numbers.
    found = std::ranges::find_if(kTypeNumbers,
                                 [&](int known) { return PyArray_EquivTypenums(known, number) != 0; });
  }
  if (found == kTypeNumbers.end()) {
    fail(ErrorKind::Type,
         "the type {} is not supported: use bool, an integer type, float32, float64, complex64 or complex128",
         nb::str(nb::handle(reinterpret_cast<PyObject*>(descriptor))).c_str());
  }
  return static_cast<DType>(found - kTypeNumbers.begin());
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// NumPy aligns a complex number only as its parts.
bool has_whole_strides(PyArrayObject* array) {
  return !PyArray_ISCOMPLEX(array) ||
         std::all_of(PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array),
                     [&](npy_intp stride) { return stride % PyArray_ITEMSIZE(array) == 0; });
}

/// Of an array that is aligned and in this machine's byte order.
Dense elements_of(PyArrayObject* array) {
  const int rank = PyArray_NDIM(array);
  Dense dense{.data = static_cast<std::byte*>(PyArray_DATA(array)),
              .type = element_type(PyArray_DESCR(array)),
              .shape = {PyArray_DIMS(array), PyArray_DIMS(array) + rank},
              .strides = {PyArray_STRIDES(array), PyArray_STRIDES(array) + rank}};
  check_shape(dense.shape);
  for (int64_t& stride : dense.strides) stride /= size_of(dense.type);
  return dense;
}

/// The source needs no owner: nothing refers to it afterwards.
Dense copied(Dense source) {
  if (source.type == DType::Bool || !source.is_row_major()) {
    const DType type = source.type;
    // NumPy takes any byte but 0 for true.
    if (type == DType::Bool) source.type = DType::U8;
    source.buffer = Buffer::borrow(source.data, nullptr);
    return prim::cast(Array(std::move(source)), type).row_major();
  }
  constexpr int64_t kChunk = int64_t{2} << 20;
  Dense copy = Dense::allocate(source.type, source.shape);
  const int64_t bytes = copy.size() * size_of(copy.type);
  parallel_for(ceil_div(bytes, kChunk), [&](int64_t chunk) {
    const int64_t start = chunk * kChunk;
    std::memcpy(copy.data + start, source.data + start, std::min(kChunk, bytes - start));
  });
  return copy;
}

bool is_dask(nb::handle object) {
  if (!PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE)) return false;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "dask.array");
  return module && nb::hasattr(module, "Array") && nb::isinstance(object, module.attr("Array"));
}

}  // namespace

void connect_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

DType to_dtype(nb::handle object) {
  PyArray_Descr* descriptor = nullptr;
  if (PyArray_DescrConverter(object.ptr(), &descriptor) == NPY_FAIL) throw nb::python_error();
  const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(descriptor));
  return element_type(descriptor);
}

nb::object to_numpy(DType type) { return nb::steal(reinterpret_cast<PyObject*>(new_descriptor(type))); }

bool is_numpy(nb::handle object) {
  return PyArray_Check(object.ptr()) || PyArray_IsScalar(object.ptr(), Generic);
}

bool is_scipy(nb::handle object) {
  // All of them are written in Python, and none exists before their module is loaded.
  if (!PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE)) return false;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "scipy.sparse");
  return module && nb::hasattr(module, "issparse") && nb::cast<bool>(module.attr("issparse")(object));
}

Array from_numpy(nb::handle object, std::optional<DType> type, bool borrow) {
  if (!type && !borrow && PyArray_IsScalar(object.ptr(), Double))
    return Array(Scalar(PyFloat_AS_DOUBLE(object.ptr())));
  if (is_scipy(object)) {
    const nb::object convert = nb::module_::import_("tempe.sparse").attr("_from_scipy");
    return as_variable(convert(object, type ? to_numpy(*type) : nb::none(), borrow))->value();
  }
  if (PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE) &&
      nb::hasattr(object.type(), "__tempe_array__")) {
    // A frame or one of its columns.
    const Array x = as_variable(object.attr("__tempe_array__")())->value();
    return type ? ops::astype(x, *type) : x;
  }
  if (is_dask(object)) {
    const Array x =
        as_variable(nb::module_::import_("tempe._dask_arrays").attr("from_dask")(object))->value();
    return type ? ops::astype(x, *type) : x;
  }
  const int needs =
      NPY_ARRAY_ALIGNED | NPY_ARRAY_NOTSWAPPED | NPY_ARRAY_FORCECAST | (borrow ? NPY_ARRAY_ENSURENOCOPY : 0);
  nb::object array = checked(
      PyArray_CheckFromAny(object.ptr(), type ? new_descriptor(*type) : nullptr, 0, 0, needs, nullptr));
  if (!has_whole_strides(reinterpret_cast<PyArrayObject*>(array.ptr()))) {
    if (borrow)
      fail(ErrorKind::Value,
           "cannot borrow complex numbers that do not lie a whole number of elements apart");
    array = checked(PyArray_NewCopy(reinterpret_cast<PyArrayObject*>(array.ptr()), NPY_CORDER));
  }
  Dense dense = elements_of(reinterpret_cast<PyArrayObject*>(array.ptr()));
  if (borrow) {
    dense.buffer = Buffer::borrow(dense.data, keep_alive(std::move(array)));
    return Array(std::move(dense));
  }
  const Unlocked unlocked(dense.size() > kSmallSize);
  return Array(copied(std::move(dense)));
}

bool is_plain_numpy(nb::handle object) {
  const auto is_supported = [](int type) {
    return PyTypeNum_ISBOOL(type) || PyTypeNum_ISINTEGER(type) || std::ranges::count(kTypeNumbers, type) > 0;
  };
  if (PyArray_IsScalar(object.ptr(), Generic)) {
    const nb::object descriptor =
        nb::steal(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(object.ptr())));
    return is_supported(reinterpret_cast<PyArray_Descr*>(descriptor.ptr())->type_num);
  }
  return PyArray_Check(object.ptr()) &&
         is_supported(PyArray_TYPE(reinterpret_cast<PyArrayObject*>(object.ptr()))) &&
         (PyArray_CheckExact(object.ptr()) || object.type().is(nb::module_::import_("numpy").attr("memmap")));
}

int rank_of(nb::handle object) {
  return PyArray_Check(object.ptr()) ? PyArray_NDIM(reinterpret_cast<PyArrayObject*>(object.ptr())) : 0;
}

std::optional<Dense> memory_of(nb::handle array, bool& is_writable) {
  if (!PyArray_Check(array.ptr())) return std::nullopt;
  auto* held = reinterpret_cast<PyArrayObject*>(array.ptr());
  is_writable = PyArray_ISWRITEABLE(held);
  if (!PyArray_ISALIGNED(held) || !PyArray_ISNOTSWAPPED(held) || !has_whole_strides(held))
    return std::nullopt;
  return elements_of(held);
}

nb::object to_numpy_scalar(Scalar number) {
  uint64_t bits = number.bits();
  return checked(
      PyArray_Scalar(&bits, reinterpret_cast<PyArray_Descr*>(to_numpy(number.type()).ptr()), nullptr));
}

nb::object to_numpy(const Dense& elements, bool is_writable) {
  nb::capsule owner = lend(elements);
  std::array<npy_intp, kMaxRank> strides{};
  std::ranges::transform(elements.strides, strides.begin(),
                         [&](int64_t stride) { return stride * size_of(elements.type); });
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(elements.type), elements.rank(), elements.shape.data(), strides.data(),
      elements.data, is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), owner.release().ptr()) < 0) {
    throw nb::python_error();
  }
  return array;
}

}  // namespace tempe::python
