#pragma once

#include <cstdint>

#include "catalog/linalg/lapack.h"

namespace tempe::catalog::lapack {

/// Adds to `y` the part of A x that comes of the first `columns` columns of the lower triangle of a Hermitian
/// matrix, and of their mirror image. Each element is read once, where two calls of `gemv` would read it
/// twice.
void add_hermitian_strip(int order, int columns, const double* a, int64_t stride, const double* x, double* y);
void add_hermitian_strip(int order, int columns, const Complex* a, int64_t stride, const Complex* x,
                         Complex* y);

}  // namespace tempe::catalog::lapack
