#pragma once

#include <string>

namespace tempe {

/// A symbol of a shared library, which is loaded on first use and stays. For libraries that most programs
/// never call: each one that is linked adds to every start. Raises an error if the library or the symbol is
/// missing.
void* library_symbol(const char* library, const std::string& symbol);

}  // namespace tempe
