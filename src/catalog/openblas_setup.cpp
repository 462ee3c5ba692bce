// What our private copy of OpenBLAS sees of the world.

#include <string_view>

extern "C" {

const char* __real_getenv(const char* name);

/// The linker sends every `getenv` in the core library here. OpenBLAS reads its variables while the library
/// loads, and would start its threads then; those that the user has set are meant for another copy, such as
/// NumPy's.
const char* __wrap_getenv(const char* name) {
  const std::string_view variable = name;
  if (variable == "OPENBLAS_NUM_THREADS") return "1";
  if (variable.starts_with("OPENBLAS_") || variable.starts_with("GOTO")) return nullptr;
  return __real_getenv(name);
}

}  // extern "C"
