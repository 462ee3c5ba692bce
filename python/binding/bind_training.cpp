#include <unordered_set>

#include "array/tape.h"
#include "bind.h"
#include "convert.h"
#include "ops/batches.h"
#include "ops/gradients.h"
#include "ops/optimisers.h"
#include "trees.h"

namespace tempe::python {
namespace {

std::vector<Array> arrays_of(nb::handle objects) { return from_python<std::vector<Array>>(objects); }

nb::tuple value_and_grad(nb::handle function, nb::handle objects) {
  const std::vector<Array> arguments = arrays_of(objects);
  const auto call = [function](std::span<const Array> watched) {
    const Locked locked;
    return to_array(function(to_python(std::vector(watched.begin(), watched.end()))));
  };
  const ops::ValueAndGradients result = [&] {
    const Unlocked unlocked;
    return ops::value_and_grad(call, arguments);
  }();
  return nb::make_tuple(wrap(result.value), to_python(result.gradients));
}

nb::object step(ops::Optimiser& self, const std::variant<ops::Sgd, ops::Adam>& method, nb::handle weights,
                nb::handle gradients, nb::handle also) {
  const std::array lists = {arrays_of(weights), arrays_of(gradients), arrays_of(also)};
  ops::Optimiser next = self;  // Other threads may read the state meanwhile.
  const std::vector<Array> results = [&] {
    const Unlocked unlocked;
    return next.step(method, lists[0], lists[1], lists[2]);
  }();
  self = std::move(next);
  return to_python(results);
}

void bind_optimiser(nb::module_& module) {
  using Self = ops::Optimiser;
  using Arrays = nb::handle;
  nb::class_<Self>(module, "Optimiser")
      .def("__init__",
           [](Self* self, Arrays weights, int slots) { new (self) Self(arrays_of(weights), slots); })
      .def_prop_ro("steps", &Self::steps)
      .def("state", [](const Self& self, int slot) { return to_python(self.state(slot)); })
      .def("restore",
           [](Self& self, int64_t steps, nb::handle slots) {
             self.restore(steps, from_python<std::vector<std::vector<Array>>>(slots));
           })
      .def("sgd",
           [](Self& self, Arrays weights, Arrays gradients, Arrays also, double rate, double momentum,
              double decay, bool nesterov) {
             return step(self, ops::Sgd{rate, momentum, decay, nesterov}, weights, gradients, also);
           })
      .def("adam", [](Self& self, Arrays weights, Arrays gradients, Arrays also, double rate, double beta1,
                      double beta2, double eps, double decay) {
        return step(self, ops::Adam{rate, beta1, beta2, eps, decay}, weights, gradients, also);
      });
}

/// It looks into lists, tuples and dicts too.
bool any_is_traced(const nb::tuple& objects) {
  if (tape::open_count == 0) return false;
  std::vector<nb::object> waiting = {objects};
  std::unordered_set<PyObject*> seen;
  while (!waiting.empty()) {
    const nb::object object = std::move(waiting.back());
    waiting.pop_back();
    if (Variable* x = as_variable(object); x != nullptr && tape::is_traced(x->value())) return true;
    const bool is_dict = nb::isinstance<nb::dict>(object);
    if (!is_dict && !nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) continue;
    if (!seen.insert(object.ptr()).second) continue;
    for (const nb::handle item : is_dict ? nb::borrow<nb::dict>(object).values() : object)
      waiting.push_back(nb::borrow(item));
  }
  return false;
}

void bind_batches(nb::module_& module) {
  nb::class_<ops::Batches>(module, "Batches")
      .def("__init__",
           [](ops::Batches* self, nb::handle objects, int64_t size, bool shuffle, uint64_t seed,
              bool drop_last) {
             const std::vector<Array> arrays = arrays_of(objects);
             const Unlocked unlocked;
             new (self) ops::Batches(arrays, {size, shuffle, seed, drop_last});
           })
      .def_prop_ro("per_epoch", &ops::Batches::per_epoch)
      .def("at", [](const ops::Batches& self, int64_t step) {
        return to_python([&] {
          const Unlocked unlocked;
          return self.at(step);
        }());
      });
}

}  // namespace

void bind_training(nb::module_& module) {
  module.def("value_and_grad", value_and_grad);
  bind(module, "stop_gradient", ops::stop_gradient);
  module.def("check_untraced",
             [](Variable& x, const std::string& operation) { tape::check_untraced(x.value(), operation); });
  module.def("any_is_traced", any_is_traced);
  bind_optimiser(module);
  bind_batches(module);
  bind_trees(module);
}

}  // namespace tempe::python
