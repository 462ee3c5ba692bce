#include <array>
#include <bit>

#include "drivers/cuda_libraries.h"
#include "drivers/driver.h"
#include "tempe/base/error.h"
#include "tempe/base/once.h"
#include "tempe/base/shape.h"

namespace tempe::device {
namespace {

using cuda::driver;

constexpr int64_t kAlignment = 256;

std::string error_text(int status) {
  const char* text = nullptr;
  driver().cuGetErrorString(status, &text);
  return text != nullptr ? text : fmt::format("error {}", status);
}

void check(int status, std::string_view doing) {
  if (status == 0) return;
  const std::string message = fmt::format("the cuda device failed to {}: {}", doing, error_text(status));
  if (status == cuda::kOutOfMemory) throw Full(message);
  throw Error(ErrorKind::Value, message);
}

void check_library(int status, std::string_view library, bool is_full) {
  if (status == 0) return;
  const std::string message = fmt::format("{} failed: error {}", library, status);
  if (is_full) throw Full(message);
  throw Error(ErrorKind::Value, message);
}

void check_blas(int status) { check_library(status, "cuBLAS", status == cuda::kBlasNoMemory); }
void check_solver(int status) { check_library(status, "cuSOLVER", status == cuda::kSolverNoMemory); }

/// A handle takes memory of the device. For want of that the libraries give all sorts of errors.
void* open_handle(int (*create)(void**), std::string_view library) {
  constexpr size_t kAmple = size_t{1} << 30;
  void* handle = nullptr;
  const int status = create(&handle);
  size_t free = 0;
  size_t total = 0;
  check(driver().cuMemGetInfo_v2(&free, &total), "describe itself");
  check_library(status, library, free < kAmple);
  return handle;
}

template <class T>
T* pointer_to(Address address, int64_t elements = 0) {
  return std::bit_cast<T*>(address.memory + address.offset + (elements * sizeof(T)));
}

/// While it lives, this thread works on a device. Another library's choice comes back afterwards.
class Current {
 public:
  explicit Current(void* context) { check(driver().cuCtxPushCurrent_v2(context), "start"); }
  ~Current() {
    void* popped = nullptr;
    driver().cuCtxPopCurrent_v2(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
};

class CudaChannel : public Channel {
 public:
  explicit CudaChannel(void* context) : context_(context) {
    const Current current(context_);
    check(driver().cuMemHostAlloc(&data_, kBytes, 0), "pin memory");
    check(driver().cuStreamCreate(&stream_, cuda::kStreamNonBlocking), "make a stream");
  }

  std::byte* data() override { return static_cast<std::byte*>(data_); }

  void copy(Address there, int64_t bytes, bool to_device) override {
    const Current current(context_);
    const cuda::Pointer pointer = there.memory + there.offset;
    check(to_device ? driver().cuMemcpyHtoDAsync_v2(pointer, data_, bytes, stream_)
                    : driver().cuMemcpyDtoHAsync_v2(data_, pointer, bytes, stream_),
          "copy an array");
  }

  void wait() override {
    const Current current(context_);
    check(driver().cuStreamSynchronize(stream_), "copy an array");
  }

 private:
  void* context_;
  void* stream_ = nullptr;
  void* data_ = nullptr;
};

/// It shares the primary context and the default stream with other libraries, so their arrays need no more
/// than DLPack says.
class Cuda : public Driver, public Libraries {
 public:
  explicit Cuda(int number) {
    check(driver().cuDeviceGet(&device_, number), "start");
    std::array<char, 256> letters{};
    check(driver().cuDeviceGetName(letters.data(), letters.size() - 1, device_), "describe itself");
    ordinal = number;
    rank = 2;
    name = fmt::format("cuda:{}", number);
    description = letters.data();
    capability_ = cuda::capability_of(device_);
    int units = 0;
    check(driver().cuDeviceGetAttribute(&units, cuda::kMultiprocessorCount, device_), "describe itself");
    traits_ = {.language = Language::Cuda,
               .warp = 32,
               .units = units,
               .shared_bytes = 48 << 10,
               .argument_bytes = 4096,
               .has_blas = cuda::has_blas(),
               .has_lapack = cuda::has_solver()};
  }

  const Traits& traits() override { return traits_; }

  std::pair<int64_t, int64_t> memory() override {
    const Current current(context());
    size_t free = 0;
    size_t total = 0;
    check(driver().cuMemGetInfo_v2(&free, &total), "describe itself");
    return {free, total};
  }

  Memory allocate(int64_t bytes) override {
    const Current current(context());
    cuda::Pointer pointer = 0;
    const int status = driver().cuMemAlloc_v2(&pointer, bytes);
    if (status == cuda::kOutOfMemory) return 0;
    check(status, "allocate memory");
    return pointer;
  }

  void release(Memory memory) override {
    const Current current(context());
    check(driver().cuMemFree_v2(memory), "free memory");
  }

  std::unique_ptr<Channel> open_channel() override { return std::make_unique<CudaChannel>(context()); }

  void* load(const Launch& launch, const std::string& source) override {
    const std::string code = cuda::compile(source, capability_);
    const Current current(context());
    void* module = nullptr;
    void* kernel = nullptr;
    check(driver().cuModuleLoadData(&module, code.c_str()), "load a kernel");
    check(driver().cuModuleGetFunction(&kernel, module, launch.name.c_str()), "load a kernel");
    return kernel;
  }

  void launch(void* kernel, int64_t groups, int threads, std::span<Memory> buffers,
              std::span<int64_t> numbers) override {
    std::vector<void*> parameters;
    for (Memory& memory : buffers) parameters.push_back(&memory);
    parameters.push_back(numbers.data());
    const Current current(context());
    check(
        driver().cuLaunchKernel(kernel, groups, 1, 1, threads, 1, 1, 0, nullptr, parameters.data(), nullptr),
        "start a kernel");
  }

  void finish() override {
    const Current current(context());
    check(driver().cuStreamSynchronize(nullptr), "run a kernel");
  }

  void finish_others() override {
    const Current current(context());
    check(driver().cuCtxSynchronize(), "run a kernel");
  }

  /// cuBLAS counts by columns, so it is asked for the transpose: `c' = b' a'`.
  void multiply(const Product& p, Address a, Address b, Address c) override {
    const Current current(context());
    if (blas_ == nullptr) blas_ = open_handle(cuda::blas().cublasCreate_v2, "cuBLAS");
    const auto narrow = [](int64_t count) { return static_cast<int>(count); };
    const auto way = [](const Matrices& x) { return x.by_columns ? cuda::kTransposed : cuda::kAsItIs; };
    const auto call = [&]<class T>(auto* gemm, T one) {
      const T zero = 0;
      return gemm(blas_, way(p.b), way(p.a), narrow(p.n), narrow(p.m), narrow(p.k), &one,
                  pointer_to<T>(b, p.b.offset), narrow(p.b.pitch), p.b.batch_stride,
                  pointer_to<T>(a, p.a.offset), narrow(p.a.pitch), p.a.batch_stride, &zero,
                  pointer_to<T>(c, p.c.offset), narrow(p.c.pitch), p.c.batch_stride, narrow(p.batch));
    };
    check_blas(p.type == DType::F32 ? call(cuda::blas().cublasSgemmStridedBatched, 1.0F)
                                    : call(cuda::blas().cublasDgemmStridedBatched, 1.0));
  }

  /// It holds two statuses, the pivots, and cuSOLVER's own room.
  int64_t factor_room(const Factorisation& work, Address matrix) override {
    const int64_t elements = room_elements(work, matrix);
    return elements < 0 ? 0 : room_start(work) + (elements * size_of(work.type));
  }

  void factor(const Factorisation& work, Address matrix, Address solutions, Address room) override {
    const int elements = room_elements(work, matrix);
    const Current current(context());
    const auto n = static_cast<int>(work.order);
    int* status = pointer_to<int>(room);
    int* pivots = pointer_to<int>(room, 2);
    const auto call = [&]<class T>(T, auto* potrf, auto* getrf, auto* getrs) {
      T* a = pointer_to<T>(matrix);
      T* own = pointer_to<T>({room.memory, room.offset + room_start(work)});
      if (work.sides == 0) return check_solver(potrf(solver_, cuda::kUpper, n, a, n, own, elements, status));
      check_solver(getrf(solver_, n, n, a, n, own, pivots, status));
      check_solver(getrs(solver_, cuda::kAsItIs, n, static_cast<int>(work.sides), a, n, pivots,
                         pointer_to<T>(solutions), n, pointer_to<int>(room, 1)));
    };
    const cuda::SolverApi& api = cuda::solver();
    work.type == DType::F32 ? call(0.0F, api.cusolverDnSpotrf, api.cusolverDnSgetrf, api.cusolverDnSgetrs)
                            : call(0.0, api.cusolverDnDpotrf, api.cusolverDnDgetrf, api.cusolverDnDgetrs);
  }

 private:
  void* context() {
    started_([&] { check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "start"); });
    return context_;
  }

  static int64_t room_start(const Factorisation& work) { return round_up(4 * (2 + work.order), kAlignment); }

  /// Negative if they outgrow an int, as those of an LU decomposition can: they are at least as many as the
  /// matrix has.
  int room_elements(const Factorisation& work, Address matrix) {
    const Current current(context());
    const cuda::SolverApi& api = cuda::solver();
    if (solver_ == nullptr) solver_ = open_handle(api.cusolverDnCreate, "cuSOLVER");
    const auto n = static_cast<int>(work.order);
    int elements = 0;
    const auto ask = [&]<class T>(T, auto* potrf, auto* getrf) {
      return work.sides == 0 ? potrf(solver_, cuda::kUpper, n, pointer_to<T>(matrix), n, &elements)
                             : getrf(solver_, n, n, pointer_to<T>(matrix), n, &elements);
    };
    const int status = work.type == DType::F32
                           ? ask(0.0F, api.cusolverDnSpotrf_bufferSize, api.cusolverDnSgetrf_bufferSize)
                           : ask(0.0, api.cusolverDnDpotrf_bufferSize, api.cusolverDnDgetrf_bufferSize);
    return status == 0 ? elements : -1;
  }

  int device_ = 0;
  int capability_ = 0;
  Traits traits_;
  Once started_;
  void* context_ = nullptr;
  void* blas_ = nullptr;
  void* solver_ = nullptr;
};

}  // namespace

std::vector<Driver*> open_cuda() {
  int count = 0;
  int status = driver().cuInit(0);
  if (status == 0) status = driver().cuDeviceGetCount(&count);
  if (status != 0 || count == 0)
    fail(ErrorKind::Value, "there is no cuda device: {}",
         status != 0 ? error_text(status) : "the driver has none");
  cuda::nvrtc();
  std::vector<Driver*> drivers;
  drivers.reserve(count);
  for (int number = 0; number < count; ++number) drivers.push_back(new Cuda(number));
  return drivers;
}

}  // namespace tempe::device
