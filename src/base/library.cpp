#include "base/library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace tempe {

void* library_symbol(const char* library, const std::string& symbol) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  void* address = handle != nullptr ? dlsym(handle, symbol.c_str()) : nullptr;
  if (address == nullptr) fail(ErrorKind::File, "a library that Tempe needs cannot be loaded: {}", dlerror());
  return address;
}

}  // namespace tempe
