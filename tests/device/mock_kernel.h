// What CUDA gives a kernel, for mock_cuda.cpp. It includes nothing, so that a kernel compiles quickly.
#pragma once

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() mock_yield(1 + __COUNTER__)
#define __shfl_xor_sync(all, x, mask) shuffle(-1 - __COUNTER__, x, mask)
#define threadIdx mock_position[0]
#define blockIdx mock_position[1]

extern "C" {
struct {
  unsigned x;
} mock_position[2];
void (*mock_yield)(int site);
}

namespace mock {

// clang-format off
#define UNARY(name) \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name) \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(round) UNARY(sqrt) UNARY(exp) UNARY(expm1)
UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos)
UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf)
BINARY(fmod) BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(copysign) BINARY(nextafter)
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
// clang-format on

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

template <class T>
T shuffle(int site, T x, int mask) {
  static T all[256];
  if (mask >= 32) __builtin_trap();
  all[threadIdx.x] = x;
  mock_yield(site);
  x = all[threadIdx.x ^ mask];
  mock_yield(site);
  return x;
}

template <class T>
T atomicCAS(T* at, T old, T next) {
  return __sync_val_compare_and_swap(at, old, next);
}

template <class T>
void atomicAdd(T* at, T x) {
  *at += x;
}

template <class Kernel>
struct Entry;

template <class... Parameters>
struct Entry<void(Parameters...)> {
  static constexpr unsigned long kSizes[] = {sizeof(Parameters)..., 0};

  template <int... kAll>
  static void call(void (*kernel)(Parameters...), void** given) {
    if constexpr (sizeof...(kAll) < sizeof...(Parameters)) {
      call<kAll..., sizeof...(kAll)>(kernel, given);
    } else {
      kernel(*static_cast<Parameters*>(given[kAll])...);
    }
  }
};

#define ENTRY(kernel)                                                             \
  extern "C" {                                                                    \
  const unsigned long* mock_sizes = Entry<decltype(kernel)>::kSizes;              \
  void mock_run(void** given) { Entry<decltype(kernel)>::call<>(kernel, given); } \
  }

}  // namespace mock
