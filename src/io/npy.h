#pragma once

#include "io/file.h"
#include "io/matrix_file.h"

namespace tempe::io::npy {

/// Reads NumPy's format, versions 1 to 3, in either byte order. A file in Fortran order gives column-major
/// strides.
Dense read(const InputFile& file, const ReadOptions& options);

/// As `read`, but only the header is read now.
std::shared_ptr<const BlockSource> open(const std::filesystem::path& path);

/// Writes version 1, in row-major order.
void write(const Dense& array, const std::filesystem::path& path);

}  // namespace tempe::io::npy
