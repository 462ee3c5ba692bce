#pragma once

#include <cblas.h>

#include <complex>
#include <type_traits>
#include <utility>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapack.h>

/// LAPACK and column-major BLAS, for a `T` that is `double` or `Complex`. Single precision is computed in
/// double, as in NumPy, so those two types serve all four.
namespace tempe::catalog::lapack {

using Complex = std::complex<double>;

template <class T>
inline constexpr bool kIsComplex = std::is_same_v<T, Complex>;

/// The one of the two that is for `T`.
template <class T>
constexpr auto pick(auto for_real, auto for_complex) {
  if constexpr (kIsComplex<T>) {
    return for_complex;
  } else {
    return for_real;
  }
}

inline double conjugate(double x) { return x; }
inline Complex conjugate(Complex x) { return std::conj(x); }

/// Within a factor of 1.5 of the absolute value, and much cheaper for complex numbers.
inline double magnitude(double x) { return std::abs(x); }
inline double magnitude(Complex x) { return std::abs(x.real()) + std::abs(x.imag()); }

template <class T>
auto by_address(const T& argument) {
  if constexpr (std::is_pointer_v<T>) {
    return argument;
  } else {
    return &argument;
  }
}

/// Calls a routine as Fortran would: numbers by address, then the status if it has one, then the length of
/// each letter. Returns the status.
///
///     call(dgetrf_, rows, columns, a, stride, pivots)
template <class Unused, class... Parameters, class... Arguments>
int call(Unused (*routine)(Parameters...), const Arguments&... arguments) {
  constexpr size_t kLetters = (size_t{std::is_same_v<Arguments, char>} + ...);
  int status = 0;
  [&]<size_t... i>(std::index_sequence<i...>) {
    if constexpr (sizeof...(Parameters) > sizeof...(Arguments) + kLetters) {
      routine(by_address(arguments)..., &status, (void(i), 1)...);
    } else {
      routine(by_address(arguments)..., (void(i), 1)...);
    }
  }(std::make_index_sequence<kLetters>());
  return status;
}

// The routines below run on the calling thread alone. A form is 'N', 'T' or 'C'.

inline CBLAS_TRANSPOSE to_form(char letter) {
  return letter == 'N' ? CblasNoTrans : letter == 'T' ? CblasTrans : CblasConjTrans;
}

/// A factor as CBLAS takes it.
template <class T>
auto factor(const T& x) {
  return pick<T>(x, &x);
}

template <class T>
void gemm(char a_form, char b_form, int m, int n, int k, T alpha, const T* a, int a_stride, const T* b,
          int b_stride, T beta, T* c, int c_stride) {
  pick<T>(cblas_dgemm, cblas_zgemm)(CblasColMajor, to_form(a_form), to_form(b_form), m, n, k, factor(alpha),
                                    a, a_stride, b, b_stride, factor(beta), c, c_stride);
}

template <class T>
void gemv(char form, int m, int n, T alpha, const T* a, int stride, const T* x, int x_step, T beta, T* y,
          int y_step) {
  pick<T>(cblas_dgemv, cblas_zgemv)(CblasColMajor, to_form(form), m, n, factor(alpha), a, stride, x, x_step,
                                    factor(beta), y, y_step);
}

template <class T>
void trsm(CBLAS_SIDE side, CBLAS_UPLO triangle, char form, CBLAS_DIAG diagonal, int m, int n, const T* a,
          int a_stride, T* b, int b_stride) {
  const T one = 1;
  pick<T>(cblas_dtrsm, cblas_ztrsm)(CblasColMajor, side, triangle, to_form(form), diagonal, m, n, factor(one),
                                    a, a_stride, b, b_stride);
}

}  // namespace tempe::catalog::lapack
