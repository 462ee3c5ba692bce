// What a current GCC expects of libstdc++ beyond version 12, so that Tempe runs on the system's. A wheel
// cannot bring its own: NumPy loads the system's, and two copies in one process mix up their locales.
// `./dev package` fails if something is missing here.

#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

// NOLINTBEGIN: the names are the library's.
template void std::string::_M_replace_cold(char*, size_t, const char*, size_t, size_t);

extern "C" void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

/// <iostream> names this to demand a library that sets up `std::cout` by itself. `streams` does that instead.
extern "C" void _ZSt21ios_base_library_initv() {}

[[gnu::init_priority(101)]] static const std::ios_base::Init streams;
// NOLINTEND
