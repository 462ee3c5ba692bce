#pragma once

#include <filesystem>

#include "array/array.h"

namespace tempe {

/// The array in a `.npy` file. Only the header is read now; the elements, or just the slices that are used,
/// are read when they are needed. The file stays open until then, and it is an error if it was written to.
Array read_array(const std::filesystem::path& path);

}  // namespace tempe
