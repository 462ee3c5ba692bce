#include "lent_memory.h"

#include <algorithm>
#include <functional>
#include <list>
#include <utility>

#include "numpy.h"

namespace tempe::python {
namespace {

struct Loan {
  Dense elements;
  std::list<Loan>::iterator place;

  bool holds(const std::byte* address) const {
    const std::byte* first = elements.data;
    const std::byte* last = elements.data + size_of(elements.type) - 1;
    for (int axis = 0; axis < elements.rank(); ++axis) {
      const int64_t reach = (elements.shape[axis] - 1) * elements.strides[axis] * size_of(elements.type);
      (reach < 0 ? first : last) += reach;
    }
    return elements.size() > 0 && std::less_equal()(first, address) && std::less_equal()(address, last);
  }
};

/// The GIL guards it. Arrays may outlive any static object.
std::list<Loan>& loans = *new std::list<Loan>;

/// Where the first element of a read-only NumPy array lies. Null for any other object.
const std::byte* read_only_address(nb::handle object) {
  Py_buffer view{};
  if (!is_numpy(object) || PyObject_GetBuffer(object.ptr(), &view, PyBUF_STRIDES) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  const auto* address = static_cast<const std::byte*>(view.readonly != 0 ? view.buf : nullptr);
  PyBuffer_Release(&view);
  return address;
}

PyCFunction unguarded_at = nullptr;

PyObject* guarded_at(PyObject* ufunc, PyObject* arguments) {
  const std::byte* address =
      PyTuple_Size(arguments) > 0 ? read_only_address(PyTuple_GetItem(arguments, 0)) : nullptr;
  if (address == nullptr ||
      std::ranges::none_of(loans, [&](const Loan& loan) { return loan.holds(address); }))
    return unguarded_at(ufunc, arguments);
  PyErr_SetString(PyExc_ValueError,
                  "this is a read-only view of a Tempe array (pass the Tempe array itself to change it, or "
                  "np.array(x) for a copy)");
  return nullptr;
}

}  // namespace

nb::capsule lend(const Dense& elements) {
  Loan& loan = loans.emplace_front(elements);
  loan.place = loans.begin();
  return {&loan, [](void* held) noexcept {
            // Freed after the list is whole again, since borrowed memory calls its owner.
            const Dense last = std::move(static_cast<Loan*>(held)->elements);
            loans.erase(static_cast<Loan*>(held)->place);
          }};
}

void guard_lent_memory() {
  const nb::object type = nb::module_::import_("numpy").attr("ufunc");
  for (PyMethodDef* method = reinterpret_cast<PyTypeObject*>(type.ptr())->tp_methods;
       method->ml_name != nullptr; ++method) {
    if (std::string_view(method->ml_name) == "at" && method->ml_flags == METH_VARARGS &&
        unguarded_at == nullptr)
      unguarded_at = std::exchange(method->ml_meth, guarded_at);
  }
}

}  // namespace tempe::python
