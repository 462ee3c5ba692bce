#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>

#include "base/error.h"
#include "bind.h"
#include "convert.h"
#include "store/dots.h"
#include "store/train.h"

namespace tempe::python {
namespace {

using stores::Matrix;
using stores::Store;
using Unlocking = nb::call_guard<Unlocked>;

/// Nothing waits for a store while it holds the GIL, since the thread at work needs that to see Ctrl-C.
template <class Work>
auto unlocked(const Work& work) {
  const Unlocked released;
  return work();
}

/// A matrix, or the width and the three arrays of one by compressed rows.
Matrix to_matrix(nb::handle object) {
  if (!nb::isinstance<nb::tuple>(object)) {
    const Array x = to_array(object);
    return unlocked([&] { return Matrix::of(x); });
  }
  const auto vector = [&](int i) { return stores::Vector(to_array(object[i])); };
  Matrix x{to_integer(object[0]), vector(1), vector(2), vector(3)};
  if (x.offsets.size() == 0 || x.values.size() != x.columns.size())
    fail(ErrorKind::Value, "the arrays of the sparse matrix do not have matching lengths");
  return x;
}

stores::Gradient to_gradient(nb::handle function) {
  if (function.is_none()) return {};
  return [function](const Array& p, const Array& y) {
    const Locked locked;
    return to_array(function(nb::make_tuple(wrap(p), wrap(y))));
  };
}

nb::list train(Store& self, nb::handle examples, nb::handle labels, const nb::dict& options) {
  const stores::Training training{
      .loss = stores::loss_named(from_python<std::string>(options["loss"])),
      .gradient = to_gradient(options["gradient"]),
      .rate = to_double(options["rate"]),
      .batch = from_python<std::optional<int64_t>>(options["batch"]),
      .epochs = to_integer(options["epochs"]),
      .l2 = to_double(options["l2"]),
      .commit_every = from_python<std::optional<int64_t>>(options["commit_every"]),
      .reorder = stores::reorder_named(from_python<std::string>(options["reorder"])),
      .workers = to_integer(options["workers"]),
      .is_async = to_bool(options["is_async"]),
      .resumes = to_bool(options["resume"])};
  const Matrix x = to_matrix(examples);
  const auto y = from_python<std::optional<Array>>(labels);
  nb::list losses;
  for (const double loss : unlocked([&] { return stores::train(self, x, y, training); })) losses.append(loss);
  return losses;
}

void bind_dots(nb::module_& module) {
  nb::class_<stores::Dots>(module, "Dots")
      .def("__init__",
           [](stores::Dots* self, nb::handle examples, const std::shared_ptr<Store>& w, nb::handle batch,
              const std::string& reorder) {
             const Matrix x = to_matrix(examples);
             const int64_t size = to_integer(batch);
             const Unlocked released;
             new (self) stores::Dots(x, w, size, stores::reorder_named(reorder));
           })
      .def("next", [](stores::Dots& self) -> nb::object {
        const auto next = unlocked([&] { return self.next(); });
        if (!next) return nb::none();
        return nb::make_tuple(to_numpy(next->examples.elements(), true), wrap(next->products));
      });
}

}  // namespace

void bind_store(nb::module_& module) {
  nb::class_<Store>(module, "Store")
      .def_static("create",
                  [](const std::filesystem::path& path, nb::handle shape, nb::handle type, double scale,
                     uint64_t seed) {
                    const stores::Creation creation{from_python<Shape>(shape), to_dtype(type), scale, seed};
                    return unlocked([&] { return Store::create(path, creation); });
                  })
      .def_static(
          "open",
          [](const std::filesystem::path& path, bool writes) {
            return Store::open(path, writes ? Store::Mode::Write : Store::Mode::Read);
          },
          Unlocking())
      .def("name", [](const Store& self) { return std::filesystem::path(self.name()); })
      .def("shape", [](const Store& self) { return to_python(self.shape()); })
      .def("dtype", [](const Store& self) { return to_numpy(self.type()); })
      .def("version", &Store::version)
      .def("is_closed", &Store::is_closed)
      .def("stats",
           [](const Store& self) {
             const auto [read, written, requests, seconds] = self.stats();
             return nb::make_tuple(read, written, requests, seconds);
           })
      .def("pull",
           [](Store& self, nb::handle object) {
             const Array index = to_array(object);
             return wrap(unlocked([&] { return self.pull(index); }));
           })
      .def("push",
           [](Store& self, nb::handle dimensions, nb::handle delta, bool adds) {
             const Array index = to_array(dimensions);
             const Array values = to_array(delta);
             unlocked([&] { self.push(index, values, adds); });
           })
      .def("dot",
           [](Store& self, nb::handle examples) {
             const Matrix x = to_matrix(examples);
             return wrap(unlocked([&] { return stores::dot(x, self); }));
           })
      .def("train", train, nb::arg(), nb::arg().none(), nb::arg())
      .def("array", [](Store& self) { return wrap(unlocked([&] { return self.array(); })); })
      .def(
          "table", [](Store& self) { return self.table(); }, Unlocking())
      .def("load", &Store::load, Unlocking())
      .def("commit", &Store::commit, Unlocking())
      .def("rollback", &Store::rollback, Unlocking())
      .def("checkpoint", &Store::checkpoint, Unlocking())
      .def("close", &Store::close, Unlocking());
  bind_dots(module);
}

}  // namespace tempe::python
