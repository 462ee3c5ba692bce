#include "numpy.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "array/primitives.h"
#include "base/error.h"
#include "base/parallel.h"
#include "variable.h"

namespace tempe::python {
namespace {

struct NumPy {
  NumPy() {
    for (const DType type : kDTypes) dtypes.push_back(dtype(std::string(name_of(type)).c_str()).release());
  }

  nb::handle asarray = from_numpy_module("asarray");
  nb::handle dtype = from_numpy_module("dtype");
  nb::handle ndarray = from_numpy_module("ndarray");
  nb::handle generic = from_numpy_module("generic");
  std::vector<nb::handle> dtypes;
};

/// First used while the module is imported.
const NumPy& numpy() {
  static const auto* const names = new NumPy;
  return *names;
}

/// A NumPy array's memory, if its elements are aligned and in this machine's byte order.
std::optional<Dense> borrowed(nb::handle array, DType type) {
  const nb::object memory = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!memory) throw nb::python_error();
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(memory.ptr());
  Dense dense{.data = static_cast<std::byte*>(buffer.buf), .type = type};
  bool usable = reinterpret_cast<uintptr_t>(buffer.buf) % size_of(type) == 0;
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    dense.shape.push_back(buffer.shape[axis]);
    dense.strides.push_back(buffer.strides[axis] / size_of(type));
    usable &= buffer.shape[axis] <= 1 || buffer.strides[axis] % size_of(type) == 0;
  }
  check_shape(dense.shape);
  if (dense.size() == 0) return Dense::allocate(type, dense.shape);
  if (!usable || !nb::cast<bool>(array.attr("dtype").attr("isnative"))) return std::nullopt;
  dense.buffer = Buffer::borrow(dense.data, keep_alive(memory));
  return dense;
}

Array copied(Dense source) {
  if (source.type == DType::Bool) {
    // NumPy takes any byte but 0 for true.
    source.type = DType::U8;
    return Array(prim::cast(Array(std::move(source)), DType::Bool).row_major());
  }
  if (source.rank() == 0) return Array(Scalar::load(source.type, source.data));
  if (!source.is_row_major()) return Array(Array(std::move(source)).row_major());
  constexpr int64_t kChunk = int64_t{2} << 20;
  Dense copy = Dense::allocate(source.type, source.shape);
  const int64_t bytes = copy.size() * size_of(copy.type);
  parallel_for(ceil_div(bytes, kChunk), [&](int64_t chunk) {
    const int64_t start = chunk * kChunk;
    std::memcpy(copy.data + start, source.data + start, std::min(kChunk, bytes - start));
  });
  return Array(std::move(copy));
}

}  // namespace

DType to_dtype(nb::handle object) {
  const std::vector<nb::handle>& dtypes = numpy().dtypes;
  auto found = std::ranges::find_if(dtypes, [&](nb::handle known) { return known.is(object); });
  if (found == dtypes.end()) {
    const nb::object given = numpy().dtype(object);
    const nb::object native = nb::cast<bool>(given.attr("isnative")) ? given : given.attr("newbyteorder")();
    found = std::ranges::find_if(dtypes, [&](nb::handle known) { return known.equal(native); });
    if (found == dtypes.end()) {
      fail(ErrorKind::Type, "the type {} is not supported: use bool, an integer type, float32 or float64",
           nb::str(given).c_str());
    }
  }
  return kDTypes[found - dtypes.begin()];
}

nb::object to_numpy(DType type) { return nb::borrow(numpy().dtypes[static_cast<size_t>(type)]); }

bool is_numpy(nb::handle object) {
  return nb::isinstance(object, numpy().ndarray) || nb::isinstance(object, numpy().generic);
}

Array import_array(nb::handle object, nb::handle type, bool borrow) {
  using namespace nb::literals;
  const nb::object array =
      borrow ? numpy().asarray(object, type, "copy"_a = false) : numpy().asarray(object, type);
  const DType element = to_dtype(array.attr("dtype"));
  std::optional<Dense> dense = borrowed(array, element);
  if (borrow) {
    if (dense) return Array(std::move(*dense));
    fail(ErrorKind::Value,
         "an array that is unaligned or in another byte order cannot be used without a copy");
  }
  if (!dense) dense = borrowed(array.attr("astype")(to_numpy(element)), element);
  const Unlocked unlocked(dense.value().size() > kSmallSize);
  return copied(std::move(*dense));
}

nb::object to_numpy(const Dense& elements) {
  const nb::capsule owner(new std::shared_ptr(elements.buffer), [](void* buffer) noexcept {
    delete static_cast<std::shared_ptr<Buffer>*>(buffer);
  });
  const std::vector<size_t> shape(elements.shape.begin(), elements.shape.end());
  return nb::ndarray<nb::numpy, nb::ro>(elements.data, shape.size(), shape.data(), owner,
                                        elements.strides.data(),
                                        visit(elements.type, []<class T>(T) { return nb::dtype<T>(); }))
      .cast(nb::rv_policy::reference);
}

}  // namespace tempe::python
