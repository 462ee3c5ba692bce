#pragma once

#include <complex>

namespace tempe::catalog {

/// As the element-wise product, without the standard library's search for infinities.
template <class T>
std::complex<T> times(std::complex<T> z, std::complex<T> w) {
  return {(z.real() * w.real()) - (z.imag() * w.imag()), (z.real() * w.imag()) + (z.imag() * w.real())};
}

}  // namespace tempe::catalog
