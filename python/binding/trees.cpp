#include "trees.h"

#include "variable.h"

namespace tempe::python {
namespace {

/// One level of nesting. A tree that holds itself ends in a `RecursionError`.
struct Level {
  Level() {
    if (Py_EnterRecursiveCall(" in nested arrays") != 0) throw nb::python_error();
  }
  ~Level() { Py_LeaveRecursiveCall(); }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
};

bool is_dict(nb::handle tree) { return PyDict_Check(tree.ptr()); }
bool is_sequence(nb::handle tree) { return PyList_Check(tree.ptr()) || PyTuple_Check(tree.ptr()); }

/// A subclass may have an order of its own.
nb::dict plain_dict(nb::handle tree) {
  return PyDict_CheckExact(tree.ptr()) ? nb::borrow<nb::dict>(tree)
                                       : nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(tree.attr("items")()));
}

void add_leaves(nb::handle tree, nb::list& found) {
  const Level level;
  if (is_dict(tree)) {
    for (const auto [key, item] : plain_dict(tree)) add_leaves(nb::borrow(item), found);
  } else if (is_sequence(tree)) {
    for (const nb::handle item : tree) add_leaves(item, found);
  } else if (!tree.is_none()) {
    found.append(tree);
  }
}

void add_layout(nb::handle tree, nb::list& layout) {
  const Level level;
  if (const Variable* x = as_variable(tree)) {
    layout.append(x->shape().size());
    for (const int64_t extent : x->shape()) layout.append(extent);
    return;
  }
  layout.append(is_dict(tree) ? nb::handle(&PyDict_Type) : tree.type());
  if (is_dict(tree) || is_sequence(tree)) layout.append(nb::len(tree));
  if (is_dict(tree)) {
    for (const auto [key, item] : plain_dict(tree)) {
      layout.append(key);
      add_layout(nb::borrow(item), layout);
    }
  } else if (is_sequence(tree)) {
    for (const nb::handle item : tree) add_layout(item, layout);
  }
}

nb::object rebuilt(nb::handle tree, nb::handle items) {
  const Level level;
  if (is_dict(tree)) {
    nb::dict result;
    for (const auto [key, item] : plain_dict(tree)) {
      const nb::object held = nb::borrow(key);
      result[held] = rebuilt(nb::borrow(item), items);
    }
    return result;
  }
  if (is_sequence(tree)) {
    nb::list parts;
    for (const nb::handle item : tree) parts.append(rebuilt(item, items));
    if (PyList_Check(tree.ptr())) return parts;
    const bool is_named = !PyTuple_CheckExact(tree.ptr()) && nb::hasattr(tree, "_fields");
    return is_named ? tree.type()(*parts) : nb::tuple(parts);
  }
  if (tree.is_none()) return nb::none();
  nb::object item = nb::steal(PyIter_Next(items.ptr()));
  if (item) return item;
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  throw nb::value_error("a dict or list of arrays has grown while it was in use");
}

template <auto kAdd>
nb::list listed(nb::handle tree) {
  nb::list found;
  kAdd(tree, found);
  return found;
}

}  // namespace

void bind_trees(nb::module_& module) {
  module.def("tree_leaves", listed<add_leaves>, nb::arg().none());
  module.def("tree_layout", listed<add_layout>, nb::arg().none());
  module.def(
      "rebuilt_tree", [](nb::handle tree, nb::handle items) { return rebuilt(tree, nb::iter(items)); },
      nb::arg().none(), nb::arg());
}

}  // namespace tempe::python
