#include "emit/source.h"

namespace tempe::device {
namespace {

constexpr std::string_view kCuda = R"(typedef long long i64;
typedef unsigned long long u64;
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define THREAD ((int)threadIdx.x)
#define GROUP blockIdx.x
#define BARRIER __syncthreads()
#define SHUFFLE(x, mask) __shfl_xor_sync(0xffffffffu, x, mask)
#define F32_BITS(x) __float_as_uint(x)
#define F64_BITS(x) ((u64)__double_as_longlong(x))
#define F32_OF(bits) __uint_as_float((unsigned)(bits))
#define F64_OF(bits) __longlong_as_double((i64)(bits))
#define SWAP_IF_32(at, old, next) atomicCAS((unsigned*)(at), old, next)
#define SWAP_IF_64(at, old, next) atomicCAS((u64*)(at), old, next)
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
FUNCTION void atomicAdd(double* at, double x) {
  for (u64 old = F64_BITS(*at), seen; (seen = SWAP_IF_64(at, old, F64_BITS(F64_OF(old) + x))) != old;) old = seen;
}
#endif
#if __CUDA_ARCH__ >= 800
FUNCTION float lesser(float x, float y) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y)); return x; }
FUNCTION float greater(float x, float y) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y)); return x; }
#define F32_MIN lesser
#define F32_MAX greater
#endif
)";

// PoCL 7.1 gives wrong results for unrolled rounds of barriers, unless their memory is volatile.
constexpr std::string_view kOpenCl = R"(#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
typedef long i64;
typedef ulong u64;
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#ifdef POCL_DEVICE_ADDRESS_BITS
#define SHARED __local volatile
#else
#define SHARED __local
#endif
#define RESTRICT restrict
#define THREAD ((int)get_local_id(0))
#define GROUP ((uint)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define F32_BITS(x) as_uint(x)
#define F64_BITS(x) as_ulong(x)
#define F32_OF(bits) as_float((uint)(bits))
#define F64_OF(bits) as_double((ulong)(bits))
#define SWAP_IF_32(at, old, next) atomic_cmpxchg((volatile __global uint*)(at), old, next)
#define SWAP_IF_64(at, old, next) atom_cmpxchg((volatile __global ulong*)(at), old, next)
)";

constexpr std::string_view kCommon = R"(typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define LESSER(x, y) (y < x || y != y ? y : x)
#define GREATER(x, y) (y > x || y != y ? y : x)
#ifndef F32_MIN
#define F32_MIN LESSER
#define F32_MAX GREATER
#endif
FUNCTION int at_most(i64 count, int limit) { return count < limit ? (int)count : limit; }
FUNCTION u64 scramble(u64 x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
  return x ^ (x >> 31);
}
)";

std::string guarded(std::string_view own) {
  return fmt::format("#ifndef TEMPE_PRELUDE\n#define TEMPE_PRELUDE\n{}{}#endif\n", own, kCommon);
}

}  // namespace

std::string_view prelude(Language language) {
  static const auto* const cuda = new std::string(guarded(kCuda));
  static const auto* const opencl = new std::string(guarded(kOpenCl));
  return language == Language::Cuda ? *cuda : *opencl;
}

}  // namespace tempe::device
