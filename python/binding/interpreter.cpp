#include "interpreter.h"

#include <atomic>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/spans.h"
#include "lang/diagnostic.h"
#include "user_line.h"

namespace tempe::python {
namespace {

/// Set while this thread has released the GIL.
thread_local PyThreadState* suspended = nullptr;

void resume() noexcept { PyEval_RestoreThread(std::exchange(suspended, nullptr)); }

/// Takes the GIL back while it lives, if this thread has released it.
struct Resumed {
  bool was_suspended = suspended != nullptr;
  Resumed() {
    if (was_suspended) resume();
  }
  ~Resumed() {
    if (was_suspended) suspended = PyEval_SaveThread();
  }
};

void show_progress(std::string_view text) {
  const Resumed resumed;
  if (PyGILState_Check() == 0) return;
  const nb::error_scope pending_error;
  PyObject* const module = PyImport_ImportModule("tempe._progress");
  if (module != nullptr) Py_XDECREF(PyObject_CallMethod(module, "show", "s", std::string(text).c_str()));
  Py_XDECREF(module);
  // A broken stream must not stop the work, but Ctrl-C must.
  if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0) PyErr_SetInterrupt();
  PyErr_Clear();
}

void check_signals() {
  const Resumed resumed;
  if (PyGILState_Check() != 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// References that wait for a thread with the GIL, as a stack that needs no lock.
struct Reference {
  PyObject* object;
  Reference* next = nullptr;
};
std::atomic<Reference*> dropped = nullptr;

int release_dropped(void* /*unused*/) {
  for (Reference* next = dropped.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Reference> reference(next);
    next = reference->next;
    Py_DECREF(reference->object);
  }
  return 0;
}

void drop(Reference* reference) {
  // With the GIL, a reference that is not the last can go at once: no code runs for that.
  if (Py_IsInitialized() != 0 && PyGILState_Check() != 0 && Py_REFCNT(reference->object) > 1) {
    Py_DECREF(std::unique_ptr<Reference>(reference)->object);
    return;
  }
  Reference* top = dropped.load();
  do {
    reference->next = top;
  } while (!dropped.compare_exchange_weak(top, reference));
  if (top == nullptr && Py_IsInitialized() != 0) Py_AddPendingCall(release_dropped, nullptr);
}

nb::object exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Type: return nb::borrow(PyExc_TypeError);
    case ErrorKind::Index: return nb::borrow(PyExc_IndexError);
    case ErrorKind::Overflow: return nb::borrow(PyExc_OverflowError);
    case ErrorKind::Memory: return nb::borrow(PyExc_MemoryError);
    case ErrorKind::File: return nb::borrow(PyExc_OSError);
    case ErrorKind::Axis: return nb::module_::import_("numpy.exceptions").attr("AxisError");
    case ErrorKind::Singular: return nb::module_::import_("numpy.linalg").attr("LinAlgError");
    default: return nb::borrow(PyExc_ValueError);
  }
}

void translate(const std::exception_ptr& exception, void* /*unused*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    std::string text = error.help.empty() ? error.what() : fmt::format("{} ({})", error.what(), error.help);
    if (error.location.source) {
      text = lang::format_error(error);
      text.pop_back();
    }
    PyErr_SetObject(exception_type(error.kind).ptr(), decode(text).ptr());
  }
}

}  // namespace

Unlocked::Unlocked(bool release) : released_(release) {
  if (!released_) return;
  if (is_profiling()) remember_line();
  suspended = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
  if (released_) resume();
}

Locked::Locked() noexcept : was_suspended_(suspended != nullptr) {
  if (was_suspended_) {
    resume();
  } else {
    state_ = PyGILState_Ensure();
  }
}

Locked::~Locked() {
  if (was_suspended_) {
    suspended = PyEval_SaveThread();
  } else {
    PyGILState_Release(state_);
  }
}

std::shared_ptr<void> keep_alive(nb::object object) {
  // Only the main thread runs pending calls, and it may be waiting for this one.
  release_dropped(nullptr);
  return std::shared_ptr<Reference>(new Reference{object.release().ptr()}, drop);
}

nb::object decode(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

void write_to_stream(std::string_view text, bool is_error) {
  const Resumed resumed;
  const nb::object stream = nb::module_::import_("sys").attr(is_error ? "stderr" : "stdout");
  if (!stream.is_none()) stream.attr("write")(decode(text));
}

void restore_error() noexcept {
  // nanobind translates what a function of its own throws.
  const std::exception_ptr error = std::current_exception();
  Py_XDECREF(PyObject_CallNoArgs(nb::cpp_function([&] { std::rethrow_exception(error); }).ptr()));
}

void connect_interpreter() {
  set_interrupt_hook(check_signals);
  set_progress_hook(show_progress);
  nb::register_exception_translator(translate);
}

}  // namespace tempe::python
