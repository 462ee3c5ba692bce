// The arithmetic of cuBLAS and cuSOLVER, for mock_cuda.cpp. Matrices lie by columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "cuda_api.h"

namespace mock {

using tempe::device::cuda::Count;

template <class T>
struct Matrices {
  T* data;
  int rows;
  int columns;
  int pitch;
  Count stride;
  bool is_transposed = false;

  T& at(Count matrix, Count i, Count j) const {
    return data[(matrix * stride) + (is_transposed ? j + (i * pitch) : i + (j * pitch))];
  }
};

template <class T>
void multiply(T alpha, Matrices<const T> a, Matrices<const T> b, T beta, Matrices<T> c, int batch) {
  for (Count all = 0; all < Count{batch} * c.rows * c.columns; ++all) {
    const Count i = all % c.rows;
    const Count j = all / c.rows % c.columns;
    const Count s = all / c.rows / c.columns;
    double sum = 0;
    for (Count l = 0; l < a.columns; ++l) sum += a.at(s, i, l) * b.at(s, l, j);
    c.at(s, i, j) = static_cast<T>((alpha * sum) + (beta == 0 ? 0 : beta * c.at(s, i, j)));
  }
}

/// Of the upper triangle. It spoils the other.
template <class T>
int cholesky(int n, T* a) {
  for (int j = 0; j < n; ++j) {
    std::fill(a + (j * n) + j + 1, a + (j * n) + n, 123);
    for (int i = 0; i <= j; ++i) {
      T rest = a[i + (j * n)];
      for (int l = 0; l < i; ++l) rest -= a[l + (i * n)] * a[l + (j * n)];
      if (i == j && rest <= 0) return j + 1;
      a[i + (j * n)] = i == j ? std::sqrt(rest) : rest / a[i + (i * n)];
    }
  }
  return 0;
}

template <class T>
int decompose(int n, T* a, int* pivots) {
  int status = 0;
  for (int j = 0; j < n; ++j) {
    T* column = a + (j * n);
    pivots[j] = static_cast<int>(
        std::ranges::max_element(column + j, column + n, {}, [](T x) { return std::abs(x); }) - column);
    for (int l = 0; l < n; ++l) std::swap(a[j + (l * n)], a[pivots[j] + (l * n)]);
    if (column[j] == 0) status = j + 1;
    for (int i = j + 1; i < n; ++i) column[i] /= column[j];
    for (int l = j + 1; l < n; ++l) {
      for (int i = j + 1; i < n; ++i) a[i + (l * n)] -= column[i] * a[j + (l * n)];
    }
  }
  return status;
}

template <class T>
void substitute(int n, int sides, const T* a, const int* pivots, T* b) {
  for (T* x = b; x < b + (sides * n); x += n) {
    for (int j = 0; j < n; ++j) std::swap(x[j], x[pivots[j]]);
    for (int j = 0; j < n; ++j) {
      for (int i = j + 1; i < n; ++i) x[i] -= a[i + (j * n)] * x[j];
    }
    for (int j = n; j-- > 0;) {
      x[j] /= a[j + (j * n)];
      for (int i = 0; i < j; ++i) x[i] -= a[i + (j * n)] * x[j];
    }
  }
}

}  // namespace mock
