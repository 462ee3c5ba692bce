#include "variable.h"

#include <chrono>
#include <map>
#include <stdexcept>
#include <thread>
#include <utility>

#include "shuffles.h"

namespace tempe::python {
namespace {

nb::handle array_type;

/// The writes in progress, on all threads and on this one.
int writes = 0;
thread_local int own_writes = 0;

/// The threads that are about to fork. No other starts a write meanwhile.
int forks = 0;
thread_local int own_forks = 0;

/// Lets the other threads run for a moment.
void yield_to_others() {
  const Unlocked unlocked;
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

template <class... Args>
nb::object make(Args&&... args) {
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<Variable>(object)) Variable(std::forward<Args>(args)...);
  nb::inst_mark_ready(object);
  return object;
}

}  // namespace

struct Variable::Cell {
  Array value;
  std::map<const Variable*, Array>
      shown;  ///< What each view has read since the last write, so it is computed once.
  std::thread::id writer;
};

Variable::Variable(Variable& parent, ops::View view)
    : type_(view.type_for(parent.type_)),
      link_(std::make_unique<Link>(parent.link_->cell, std::move(view))) {}

Variable::~Variable() {
  if (!link_) return;
  link_->cell->shown.erase(this);
  forget_view(*this);
}

Variable::Cell& Variable::cell() {
  if (own_) {
    link_ = std::make_unique<Link>(std::make_shared<Cell>(*own_), ops::View(own_->shape()));
    own_.reset();
  }
  Cell& cell = *link_->cell;
  while (cell.writer != std::thread::id()) {
    if (cell.writer == std::this_thread::get_id()) {
      throw std::runtime_error("a signal handler used an array that is being written to");
    }
    if (Py_IsInitialized() == 0) {
      throw std::runtime_error("a daemon thread was writing to this array when the interpreter ended");
    }
    yield_to_others();
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return cell;
}

Array Variable::value() {
  if (own_) return *own_;
  Cell& cell = this->cell();
  auto shown = cell.shown.find(this);
  if (shown == cell.shown.end()) shown = cell.shown.emplace(this, link_->view.read(cell.value)).first;
  if (!is_shared() && shown->second.node() != cell.value.node()) {
    // Nobody can see the rest of the cell any more, and holding it would tell the engine that it is still
    // wanted.
    cell.value = shown->second;
    link_->view = link_->view.rebased();
  }
  return shown->second;
}

const ops::View& Variable::view() {
  // Reading a lone view rebases it, so that views of views do not pile up.
  if (link_ && !is_shared()) value();
  cell();
  return link_->view;
}

void Variable::write(bool is_large, const std::function<void(Array&, const ops::View&)>& change) {
  // A fork waits for the writes in progress, so one that is nested in them cannot wait for the fork.
  for (cell(); forks > 0 && own_forks == 0 && own_writes == 0; cell()) yield_to_others();
  struct Writing {
    Cell& cell;
    ~Writing() {
      cell.writer = {};
      --writes;
      --own_writes;
    }
  } const writing{cell()};
  Cell& cell = writing.cell;
  ++writes;
  ++own_writes;
  cell.writer = std::this_thread::get_id();
  cell.shown.clear();
  const Unlocked unlocked(is_large || python::is_large(cell.value));
  std::shared_ptr<const Labels> labels = cell.value.labels();
  change(cell.value, link_->view);
  cell.value.set_labels(std::move(labels));
}

Variable* as_variable(nb::handle object) {
  if (PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(array_type.ptr())) == 0)
    return nullptr;
  return nb::inst_ready(object) ? nb::inst_ptr<Variable>(object) : nullptr;
}

nb::object wrap(Array value) { return make(std::move(value)); }
nb::object wrap(Variable& parent, ops::View view) { return make(parent, std::move(view)); }

void set_array_type(nb::handle type) { array_type = type.inc_ref(); }

void order_forks_and_writes() {
  const auto before = [] {
    ++forks;
    ++own_forks;
    while (writes > own_writes) yield_to_others();
  };
  const auto in_parent = [] {
    --forks;
    --own_forks;
  };
  const auto in_child = [] { forks = own_forks = 0; };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before), nb::arg("after_in_parent") = nb::cpp_function(in_parent),
      nb::arg("after_in_child") = nb::cpp_function(in_child));
}

}  // namespace tempe::python
