#pragma once

#include <cstddef>

/// The few functions of NVIDIA's libraries that Tempe calls, as X(name, parameters...), so that building it
/// needs no toolkit. Handles are `void*` and enumerations `int`. All return a status, which is 0 for success.
namespace tempe::device::cuda {

using Pointer = unsigned long long;  // NOLINT(google-runtime-int)
using Count = long long;             // NOLINT(google-runtime-int)

inline constexpr int kOutOfMemory = 2;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr int kNvrtcInvalidOption = 5;
inline constexpr int kSolverNoMemory = 2;
inline constexpr int kBlasNoMemory = 3;
inline constexpr int kAsItIs = 0;
inline constexpr int kTransposed = 1;
inline constexpr int kUpper = 1;

// clang-format off
#define TEMPE_CUDA_DRIVER(X) \
  X(cuInit, unsigned) \
  X(cuDriverGetVersion, int*) \
  X(cuGetErrorString, int, const char**) \
  X(cuDeviceGetCount, int*) \
  X(cuDeviceGet, int*, int) \
  X(cuDeviceGetName, char*, int, int) \
  X(cuDeviceGetAttribute, int*, int, int) \
  X(cuDevicePrimaryCtxRetain, void**, int) \
  X(cuCtxPushCurrent_v2, void*) \
  X(cuCtxPopCurrent_v2, void**) \
  X(cuCtxSynchronize, void) \
  X(cuMemGetInfo_v2, size_t*, size_t*) \
  X(cuMemAlloc_v2, Pointer*, size_t) \
  X(cuMemFree_v2, Pointer) \
  X(cuMemHostAlloc, void**, size_t, unsigned) \
  X(cuMemcpyHtoDAsync_v2, Pointer, const void*, size_t, void*) \
  X(cuMemcpyDtoHAsync_v2, void*, Pointer, size_t, void*) \
  X(cuStreamCreate, void**, unsigned) \
  X(cuStreamSynchronize, void*) \
  X(cuModuleLoadData, void**, const void*) \
  X(cuModuleGetFunction, void**, void*, const char*) \
  X(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**)

#define TEMPE_CUDA_NVRTC(X) \
  X(nvrtcVersion, int*, int*) \
  X(nvrtcCreateProgram, void**, const char*, const char*, int, const char* const*, const char* const*) \
  X(nvrtcCompileProgram, void*, int, const char* const*) \
  X(nvrtcGetProgramLogSize, void*, size_t*) \
  X(nvrtcGetProgramLog, void*, char*) \
  X(nvrtcGetCUBINSize, void*, size_t*) \
  X(nvrtcGetCUBIN, void*, char*) \
  X(nvrtcGetPTXSize, void*, size_t*) \
  X(nvrtcGetPTX, void*, char*) \
  X(nvrtcDestroyProgram, void**)

#define TEMPE_CUDA_GEMM(X, name, T) \
  X(name, void*, int, int, int, int, int, const T*, const T*, int, Count, const T*, int, Count, const T*, T*, int, Count, int)

#define TEMPE_CUDA_BLAS(X) \
  X(cublasCreate_v2, void**) \
  TEMPE_CUDA_GEMM(X, cublasSgemmStridedBatched, float) \
  TEMPE_CUDA_GEMM(X, cublasDgemmStridedBatched, double)

#define TEMPE_CUDA_FACTORS(X, letter, T) \
  X(cusolverDn##letter##potrf_bufferSize, void*, int, int, T*, int, int*) \
  X(cusolverDn##letter##potrf, void*, int, int, T*, int, T*, int, int*) \
  X(cusolverDn##letter##getrf_bufferSize, void*, int, int, T*, int, int*) \
  X(cusolverDn##letter##getrf, void*, int, int, T*, int, T*, int*, int*) \
  X(cusolverDn##letter##getrs, void*, int, int, int, const T*, int, const int*, T*, int, int*)

#define TEMPE_CUDA_SOLVER(X) \
  X(cusolverDnCreate, void**) \
  TEMPE_CUDA_FACTORS(X, S, float) \
  TEMPE_CUDA_FACTORS(X, D, double)
// clang-format on

}  // namespace tempe::device::cuda
