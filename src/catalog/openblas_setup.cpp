// What our private copy of OpenBLAS sees of the world.

#include <string>
#include <string_view>

#include "base/mutex.h"

namespace {

/// OpenBLAS has a lock of its own for its working memory, which a forked child could inherit locked.
tempe::ForkSafeMutex& working_memory_mutex() {
  static auto* const mutex = new tempe::ForkSafeMutex;
  return *mutex;
}

}  // namespace

extern "C" {

const char* __real_getenv(const char* name);
void* __real_blas_memory_alloc(int position);
void __real_blas_memory_free(void* memory);

/// The linker sends every `getenv` in the core library here. OpenBLAS reads its variables while the library
/// loads, and would start its threads then; those that the user has set are meant for another copy, such as
/// NumPy's.
const char* __wrap_getenv(const char* name) {
  const std::string_view variable = name;
  if (variable == "OPENBLAS_NUM_THREADS") return "1";
  if (variable.starts_with("OPENBLAS_") || variable.starts_with("GOTO")) return nullptr;
  return __real_getenv(name);
}

void* __wrap_blas_memory_alloc(int position) {
  const std::scoped_lock lock(working_memory_mutex());
  return __real_blas_memory_alloc(position);
}

void __wrap_blas_memory_free(void* memory) {
  const std::scoped_lock lock(working_memory_mutex());
  __real_blas_memory_free(memory);
}

/// Fortran's `left // right`, padded with blanks. It is all that our LAPACK routines need of the Fortran
/// run-time library, which would take longer to load than they take to run.
void _gfortran_concat_string(size_t size, char* out, size_t left_size, const char* left, size_t right_size,
                             const char* right) {
  (std::string(left, left_size).append(right, right_size).append(size, ' ')).copy(out, size);
}

}  // extern "C"
