#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <memory>
#include <string_view>

/// Living with the Python interpreter: its lock, its signals, its references and its exceptions.
namespace tempe::python {

namespace nb = nanobind;

/// Releases the GIL while it lives, if asked to.
class Unlocked {
 public:
  explicit Unlocked(bool release = true);
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  bool released_;
};

/// Holds the GIL while it lives, on any thread.
class Locked {
 public:
  Locked() noexcept;
  ~Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  bool was_suspended_;
  PyGILState_STATE state_{};
};

/// Holds a Python object. It may be dropped on any thread, under any lock, and after the interpreter has
/// ended.
std::shared_ptr<void> keep_alive(nb::object object);

/// Bytes that are not UTF-8 become escapes.
nb::object decode(std::string_view text);

/// Writes to `sys.stdout` or `sys.stderr`, whether or not this thread has released the GIL.
void write_to_stream(std::string_view text, bool is_error);

/// Raises the exception in flight in Python.
void restore_error() noexcept;

/// For a function that Python calls directly: gives the result of `call` as a new reference, or null.
template <class Call>
PyObject* guarded(const Call& call) {
  try {
    return call().release().ptr();
  } catch (const std::exception&) {
    restore_error();
    return nullptr;
  }
}

/// Makes Ctrl-C stop computations, shows their progress, and turns errors into the exceptions that NumPy
/// raises.
void connect_interpreter();

}  // namespace tempe::python
