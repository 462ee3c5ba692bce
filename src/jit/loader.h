#pragma once

#include <memory>
#include <string_view>

#include "jit/kernel_cache.h"

namespace tempe::jit {

/// Links an object file into memory that is executable and no longer writable, so it may have no variables.
/// It may call the C library and SLEEF.
std::shared_ptr<const Kernel> load_object(std::string_view object);

}  // namespace tempe::jit
