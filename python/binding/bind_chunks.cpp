#include "array/read.h"
#include "array/travel.h"
#include "base/error.h"
#include "base/parallel.h"
#include "bind.h"
#include "convert.h"
#include "prim/box.h"

namespace tempe::python {
namespace {

/// Another library's lazy array. A Python function gives the part of it for a tuple of slices.
class ChunkSource final : public BlockSource {
 public:
  ChunkSource(nb::object function, ArrayType type, Shape chunk)
      : function_(function),
        owner_(keep_alive(std::move(function))),
        type_(std::move(type)),
        chunk_(std::move(chunk)) {}

  ArrayType type() const override { return type_; }
  Shape chunk() const override { return chunk_; }

  Dense read(std::span<const Range> ranges) const override {
    const Locked locked;
    nb::list slices;
    for (const auto& [start, count, step] : ranges)
      slices.append(nb::slice(start, start + ((count - 1) * step) + 1, step));
    try {
      const Array part = from_numpy(function_(nb::tuple(slices)), type_.type);
      const Shape shape = shape_of({ranges.begin(), ranges.end()});
      if (part.shape() != shape) {
        fail(ErrorKind::Shape, "part of a Dask array has the shape {}, where its chunks promise {}",
             to_string(part.shape()), to_string(shape));
      }
      return part.elements();
    } catch (const nb::python_error&) {
      abandon_loops();  // It may be Ctrl-C, and the other threads' chunks may be slow.
      throw;
    }
  }

 private:
  nb::handle function_;
  std::shared_ptr<void> owner_;
  ArrayType type_;
  Shape chunk_;
};

}  // namespace

void bind_chunks(nb::module_& module) {
  module.def("pack_formula", [](nb::handle x, nb::handle starts, nb::handle counts) -> nb::object {
    Box box = whole_box(from_python<Shape>(counts));
    const auto firsts = from_python<Shape>(starts);
    for (size_t axis = 0; axis < box.size(); ++axis) box[axis].start = firsts.at(axis);
    const std::optional<std::string> packed = run(pack_formula, to_array(x), box);
    return packed ? nb::bytes(packed->data(), packed->size()) : nb::none();
  });
  module.def("unpack_formula", [](const nb::bytes& packed) {
    const std::string_view text(packed.c_str(), packed.size());
    return wrap([&] {
      const Unlocked unlocked;
      return unpack_formula(text);
    }());
  });
  module.def("from_chunks", [](nb::object function, nb::handle type, nb::handle shape, nb::handle chunk) {
    const ArrayType whole = {to_dtype(type), from_python<Shape>(shape)};
    check_shape(whole.shape);
    return wrap(
        read_array(std::make_shared<ChunkSource>(std::move(function), whole, from_python<Shape>(chunk))));
  });
}

}  // namespace tempe::python
