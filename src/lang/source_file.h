#pragma once

#include <memory>
#include <string>

#include "base/location.h"

namespace tempe::lang {

inline constexpr size_t kMaxSourceBytes = size_t{16} << 20;

/// Reads a program, from a pipe too. Raises an error if it cannot, or if there are more than
/// `kMaxSourceBytes`.
std::shared_ptr<const Source> read_source(const std::string& path);

}  // namespace tempe::lang
