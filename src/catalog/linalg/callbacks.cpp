// The BLAS routines in which LAPACK spends its time, in place of OpenBLAS's Fortran entry points. They share
// large work out on our pool, in pieces that follow from the extents alone, so the bits do not depend on the
// number of threads. They are also where Ctrl-C reaches a long decomposition: LAPACK's Fortran holds no locks
// and no memory of its own, so an exception can pass through it.

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/linalg/batch.h"
#include "catalog/linalg/hermitian.h"

namespace tempe::catalog::lapack {
namespace {

/// Multiplications that are worth a task: where the operands are reused, and where each element is read once.
constexpr double kProductTask = 1 << 20;
constexpr double kVectorTask = 1 << 16;

char capital(const char* letter) { return static_cast<char>(*letter & ~0x20); }

/// Calls `piece(first, count)` on parts of `extent`. None but the last is shorter than `least`.
void in_pieces(int extent, int least, double tasks, const auto& piece) {
  constexpr double kMostPieces = 32;
  const auto pieces =
      static_cast<int64_t>(std::min({tasks, kMostPieces, static_cast<double>(extent) / least}));
  if (pieces < 2) {
    if (tasks > 0.1) check_interrupt();
    piece(0, extent);
    return;
  }
  const int64_t length = round_up(ceil_div(extent, pieces & ~1), 16);
  parallel_for(ceil_div(extent, length), [&](int64_t i) {
    piece(i * length, static_cast<int>(std::min(length, extent - i * length)));
  });
}

template <class T>
void shared_gemm(char a_form, char b_form, int m, int n, int k, T alpha, const T* a, int a_stride, const T* b,
                 int b_stride, T beta, T* c, int c_stride) {
  in_pieces(std::max(m, n), 192, 1.0 * m * n * k / kProductTask, [&](int64_t first, int count) {
    if (m > n) {
      gemm(a_form, b_form, count, n, k, alpha, a + first * (a_form == 'N' ? 1 : a_stride), a_stride, b,
           b_stride, beta, c + first, c_stride);
    } else {
      gemm(a_form, b_form, m, count, k, alpha, a, a_stride, b + first * (b_form == 'N' ? b_stride : 1),
           b_stride, beta, c + first * c_stride, c_stride);
    }
  });
}

template <class T>
void shared_gemv(char form, int m, int n, T alpha, const T* a, int stride, const T* x, int x_step, T beta,
                 T* y, int y_step) {
  const double tasks = y_step > 0 ? 1.0 * m * n / kVectorTask : 0;
  if (form == 'N') {
    in_pieces(m, 384, tasks, [&](int64_t first, int count) {
      gemv(form, count, n, alpha, a + first, stride, x, x_step, beta, y + first * y_step, y_step);
    });
  } else {
    in_pieces(n, 16, tasks, [&](int64_t first, int count) {
      gemv(form, m, count, alpha, a + first * stride, stride, x, x_step, beta, y + first * y_step, y_step);
    });
  }
}

CBLAS_UPLO to_triangle(char letter) { return letter == 'L' ? CblasLower : CblasUpper; }

/// Only the form that the reduction to a tridiagonal matrix uses is shared out. The tasks take strips of
/// columns in turn, and sum into vectors of their own. Strips count from the right, so that each task keeps
/// its columns while the matrix shrinks.
template <class T>
void shared_hemv(char triangle, int n, T alpha, const T* a, int stride, const T* x, int x_step, T beta, T* y,
                 int y_step) {
  constexpr int kStrip = 16;
  if (triangle != 'L' || x_step != 1 || y_step != 1 || beta != T(0)) {
    return pick<T>(cblas_dsymv, cblas_zhemv)(CblasColMajor, to_triangle(triangle), n, factor(alpha), a,
                                             stride, x, x_step, factor(beta), y, y_step);
  }
  const int tasks = static_cast<int>(std::min((kIsComplex<T> ? 1 : 0.5) * n * n / kVectorTask, 16.0)) & ~1;
  if (tasks < 2) {
    std::fill_n(y, n, T(0));
    add_hermitian_strip(n, n, a, stride, x, y);
    for (int i = 0; i < n && alpha != T(1); ++i) y[i] *= alpha;
    return;
  }
  const ColumnMatrix<T> sums(n, tasks);
  parallel_for(tasks, [&](int64_t task) {
    T* sum = sums.at(0, task);
    std::fill_n(sum, n, T(0));
    for (int64_t next = n - (task * kStrip); next > 0; next -= tasks * kStrip) {
      const int64_t first = std::max<int64_t>(next - kStrip, 0);
      add_hermitian_strip(n - first, next - first, a + (first * stride) + first, stride, x + first,
                          sum + first);
    }
  });
  const std::vector<T> ones(tasks, 1);
  gemv('N', n, tasks, alpha, sums.data(), n, ones.data(), 1, beta, y, 1);
}

/// Likewise only that form: a lower triangle, and no transposes.
template <class T>
void shared_her2k(char triangle, char form, int n, int k, T alpha, const T* a, int a_stride, const T* b,
                  int b_stride, double beta, T* c, int c_stride) {
  const double tasks = triangle == 'L' && form == 'N' ? 1.0 * n * n * k / kProductTask : 0;
  in_pieces(n, 96, tasks, [&](int64_t first, int count) {
    T* corner = c + first * c_stride + first;
    pick<T>(cblas_dsyr2k, cblas_zher2k)(CblasColMajor, to_triangle(triangle), to_form(form), count, k,
                                        factor(alpha), a + first, a_stride, b + first, b_stride, beta, corner,
                                        c_stride);
    const int next = first + count;
    if (next == n) return;
    gemm<T>('N', 'C', n - next, count, k, alpha, a + next, a_stride, b + first, b_stride, beta,
            corner + count, c_stride);
    gemm<T>('N', 'C', n - next, count, k, conjugate(alpha), b + next, b_stride, a + first, a_stride, 1,
            corner + count, c_stride);
  });
}

}  // namespace

#define TEMPE_DEFINE_CALLBACKS(T, gemm, gemv, hemv, her2k)                                                   \
  void gemm(const char* a_form, const char* b_form, const int* m, const int* n, const int* k,                \
            const T* alpha, const T* a, const int* a_stride, const T* b, const int* b_stride, const T* beta, \
            T* c, const int* c_stride) {                                                                     \
    shared_gemm(capital(a_form), capital(b_form), *m, *n, *k, *alpha, a, *a_stride, b, *b_stride, *beta, c,  \
                *c_stride);                                                                                  \
  }                                                                                                          \
  void gemv(const char* form, const int* m, const int* n, const T* alpha, const T* a, const int* stride,     \
            const T* x, const int* x_step, const T* beta, T* y, const int* y_step) {                         \
    shared_gemv(capital(form), *m, *n, *alpha, a, *stride, x, *x_step, *beta, y, *y_step);                   \
  }                                                                                                          \
  void hemv(const char* triangle, const int* n, const T* alpha, const T* a, const int* stride, const T* x,   \
            const int* x_step, const T* beta, T* y, const int* y_step) {                                     \
    shared_hemv(capital(triangle), *n, *alpha, a, *stride, x, *x_step, *beta, y, *y_step);                   \
  }                                                                                                          \
  void her2k(const char* triangle, const char* form, const int* n, const int* k, const T* alpha, const T* a, \
             const int* a_stride, const T* b, const int* b_stride, const double* beta, T* c,                 \
             const int* c_stride) {                                                                          \
    shared_her2k(capital(triangle), capital(form), *n, *k, *alpha, a, *a_stride, b, *b_stride, *beta, c,     \
                 *c_stride);                                                                                 \
  }

extern "C" {

TEMPE_DEFINE_CALLBACKS(double, dgemm_, dgemv_, dsymv_, dsyr2k_)
TEMPE_DEFINE_CALLBACKS(Complex, zgemm_, zgemv_, zhemv_, zher2k_)

/// Where a routine reports a bad argument; the usual one prints. Sizes are checked beforehand, which leaves a
/// NaN that came of an overflow on the way.
void xerbla_(const char* routine, const int* position, int length) {
  fail(ErrorKind::Singular, "the decomposition broke down, most likely by overflow (argument {} of {})",
       *position, std::string_view(routine, length).substr(0, 6));
}

}  // extern "C"

}  // namespace tempe::catalog::lapack
