#pragma once

#include <algorithm>

#include "base/parallel.h"
#include "catalog/operation.h"

/// The operations that come with Tempe.
namespace tempe::catalog {

// Linear algebra takes batches of matrices, [batch..., rows, columns], of floats or complex numbers, and
// computes in double precision. A matrix that is not finite gives NaN, unless noted.

/// "solve": X with A X = B, for equal batches; and "inv". A matrix that is singular to the precision of its
/// type, however its rows and columns are scaled, is an error. "inv_or_nan" gives NaN instead, and only for a
/// zero pivot.
std::vector<Operation> solve_operations();

/// "det"; and "slogdet": the determinant's sign and the logarithm of its absolute value.
std::vector<Operation> determinant_operations();

/// "cholesky": the lower factor, from the lower triangle. A matrix that is not positive definite is an error.
Operation cholesky_operation();

/// "qr" and "qr_complete": Q and R, with a square Q for the second; and "qr_r": the first one's R.
std::vector<Operation> qr_operations();

/// "eigh": the ascending eigenvalues and the eigenvectors, in columns, of Hermitian matrices, from the lower
/// triangle. "eig": the complex ones of any finite matrices. "eigvalsh" and "eigvals": the values alone.
std::vector<Operation> eigen_operations();

/// "svd" and "svd_full": the descending singular values, U and Vh, which are square for the second; and
/// "svdvals". "lstsq": for one A, one B and a float64 relative cutoff, the solution, the int32 rank and the
/// singular values. A matrix that is not finite is an error.
std::vector<Operation> svd_operations();

/// "cumsum", "cumprod", "cummin" and "cummax": inclusive scans along axis 1 of [outer, n, inner], in any type
/// that is real and not bool; "cumprod" in complex types too. Integers wrap, NaN spreads, and sums of float32
/// accumulate in float64.
std::vector<Operation> scan_operations();

/// "fourier": the discrete Fourier transform along axis 1 of [outer, n, inner]. The second operand only gives
/// the result's type and shape. If one of the two is real, the other holds the `n / 2 + 1` first frequencies.
/// Then come a bool, which is true for the forward direction, and a float64 factor.
Operation fourier_operation();

/// "nonzero_positions": where a 1-D mask is true, as int64. The second operand is 1-D and only gives their
/// number.
Operation nonzero_operation();

/// "bincount": adds each int64 or float64 term to the element that its int64 bin names. The third
/// operand is 1-D and only gives the length; bins past it are left out.
Operation bincount_operation();

/// "sort" and "argsort" along the last axis of [rows, n], in any type. Both are stable, and put NaN last.
std::vector<Operation> sort_operations();

/// "select": from each row of [rows, n], the elements that sorting would put at the int64 positions of that
/// row of [rows, k], which are clamped. Zeros lose their sign.
Operation select_operation();

/// "search_left" and "search_right": how many elements of a sorted vector are less than, or not greater than,
/// each element of a second vector of its type, as int64. NaN counts as the greatest value.
std::vector<Operation> search_operations();

/// "draw_gamma", "draw_poisson" and "draw_binomial": one float64 variate for each element of the float64
/// vectors of parameters, which are valid. The first operand is a uint64 key with no axes.
std::vector<Operation> draw_operations();

}  // namespace tempe::catalog
