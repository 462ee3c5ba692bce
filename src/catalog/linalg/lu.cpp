#include "catalog/linalg/lu.h"

#include "catalog/linalg/batch.h"

namespace tempe::catalog {

using namespace lapack;

namespace {

template <class T>
void factor_tiny(auto n, T* a, int* pivots) {
  for (int k = 0; k < n; ++k) {
    T* column = a + k * n;
    int best = k;
    for (int i = k + 1; i < n; ++i) best = magnitude(column[i]) > magnitude(column[best]) ? i : best;
    pivots[k] = best + 1;
    const T pivot = column[best];
    if (pivot == T(0)) continue;
    for (int j = 0; j < n; ++j) std::swap(a[j * n + k], a[j * n + best]);
    for (int i = k + 1; i < n; ++i) column[i] /= pivot;
    for (int j = k + 1; j < n; ++j) {
      T* other = a + j * n;
      const T top = other[k];
      for (int i = k + 1; i < n; ++i) other[i] -= column[i] * top;
    }
  }
}

template <class T>
void substitute_tiny(auto n, const T* a, const int* pivots, T* b, int count) {
  // Columns are innermost, so that their divisions overlap.
  T* const end = b + count * n;
  for (int j = 0; j < n; ++j) {
    for (T* x = b; x < end; x += n) std::swap(x[j], x[pivots[j] - 1]);
  }
  for (int j = 0; j < n; ++j) {
    const T* column = a + j * n;
    for (T* x = b; x < end; x += n) {
      const T known = x[j];
      for (int i = j + 1; i < n; ++i) x[i] -= column[i] * known;
    }
  }
  for (int j = n - 1; j >= 0; --j) {
    const T* column = a + j * n;
    for (T* x = b; x < end; x += n) {
      const T known = x[j] /= column[j];
      for (int i = 0; i < j; ++i) x[i] -= column[i] * known;
    }
  }
}

}  // namespace

template <class T>
bool Lu<T>::factor() {
  const int n = a.rows;
  if (n <= kTinyOrder) {
    with_order(n, [&](auto order) { factor_tiny(order, a.data(), pivots.data()); });
  } else {
    factor_panel(0);
  }
  for (int first = 0; first < n && n > kPanel; first += kPanel) apply_panel(first);
  for (int i = 0; i < n; ++i) {
    if (a(i, i) == T(0)) return false;
  }
  return true;
}

template <class T>
void Lu<T>::substitute(T* b, int count) const {
  const int n = a.rows;
  if (n > kTinyOrder) {
    call(pick<T>(dgetrs_, zgetrs_), 'N', n, count, a.data(), n, pivots.data(), b, n);
    return;
  }
  with_order(n, [&](auto order) { substitute_tiny(order, a.data(), pivots.data(), b, count); });
}

template <class T>
void Lu<T>::factor_panel(int first) {
  const int n = a.rows;
  const int width = std::min(kPanel, n - first);
  call(pick<T>(dgetrf_, zgetrf_), n - first, width, a.at(first, first), n, &pivots[first]);
  for (int i = first; i < first + width; ++i) pivots[i] += first;
}

/// Brings every other panel up to date with a factored one. The next panel comes first and is factored at
/// once, so that this serial step overlaps the others.
template <class T>
void Lu<T>::apply_panel(int first) {
  const int n = a.rows;
  const int panels = static_cast<int>(ceil_div(n, kPanel));
  const int width = std::min(kPanel, n - first);
  const int next = first + width;
  parallel_for(panels - 1, [&](int64_t task) {
    const int column = (first / kPanel + 1 + static_cast<int>(task)) % panels * kPanel;
    const int count = std::min(kPanel, n - column);
    call(pick<T>(dlaswp_, zlaswp_), count, a.at(0, column), n, first + 1, next, pivots.data(), 1);
    if (column < first) return;
    trsm(CblasLeft, CblasLower, 'N', CblasUnit, width, count, a.at(first, first), n, a.at(first, column), n);
    gemm<T>('N', 'N', n - next, count, width, -1, a.at(next, first), n, a.at(first, column), n, 1,
            a.at(next, column), n);
    if (column == next) factor_panel(next);
  });
}

template class Lu<double>;
template class Lu<Complex>;

}  // namespace tempe::catalog
