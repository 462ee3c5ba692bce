// NVIDIA's driver, NVRTC, cuBLAS and cuSOLVER for two devices that do not exist. The host's compiler compiles
// each kernel behind mock_kernel.h, and a group's threads take turns at each barrier. Work waits in its
// stream until that is synchronised, new memory holds rubbish, and a page that cannot be touched follows it.
// Kernels and handles take memory too, and like streams they belong to one context.

#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "cuda_api.h"
#include "mock_algebra.h"

using tempe::device::cuda::Count;
using tempe::device::cuda::Pointer;

// A definition whose parameters differ from Tempe's does not compile.
#define DECLARE(name, ...) extern "C" int name(__VA_ARGS__);
TEMPE_CUDA_DRIVER(DECLARE)
TEMPE_CUDA_NVRTC(DECLARE)
TEMPE_CUDA_BLAS(DECLARE)
TEMPE_CUDA_SOLVER(DECLARE)

/// Bytes up, bytes down, launches on each device, products and factorisations.
extern "C" {
std::array<Count, 6> mock_counts;
Count mock_waiting;  // In any stream.
}

namespace {

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

constexpr unsigned kWarp = 32;
constexpr size_t kPage = 4096;
constexpr size_t kModuleBytes = 4096;
constexpr size_t kHandleBytes = 8 << 20;
const size_t kMemory = static_cast<size_t>(setting("MOCK_CUDA_MEBIBYTES", 1024)) << 20;

using Stream = std::deque<std::function<void()>>;

struct Device {
  Stream kernels;
  std::deque<Stream> streams;
  std::map<Pointer, size_t> memory;
  size_t used = 0;
};

struct Kernel {
  void (*run)(void**);
  const size_t* sizes;  // Of its parameters, and then 0.
  std::array<unsigned, 2>* position;
  Device* device;
  int most_threads;
};

std::recursive_mutex mutex;
std::array<Device, 2> devices;
thread_local std::vector<Device*> contexts;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "mock cuda: expected %s\n", what);
  std::abort();
}

Device& current() {
  require(!contexts.empty(), "a current context");
  return *contexts.back();
}

void* checked(Pointer pointer, size_t bytes) {
  const std::scoped_lock lock(mutex);
  auto after = current().memory.upper_bound(pointer);
  require(after-- != current().memory.begin() && pointer + bytes <= after->first + after->second,
          "memory of this device");
  return reinterpret_cast<void*>(pointer);
}

bool takes(size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (current().used + bytes > kMemory) return false;
  current().used += bytes;
  return true;
}

Stream& stream_of(void* stream) {
  if (stream == nullptr) return current().kernels;
  require(std::ranges::any_of(current().streams, [&](Stream& own) { return &own == stream; }),
          "a stream of the current context");
  return *static_cast<Stream*>(stream);
}

int enqueue(void* stream, int counter, Count count, std::function<void()> work) {
  const std::scoped_lock lock(mutex);
  mock_counts[counter] += count;
  ++mock_waiting;
  stream_of(stream).push_back(std::move(work));
  return 0;
}

// Threads.

struct Fiber {
  std::jmp_buf place;
  std::vector<char> stack;
  int site = 0;  // Where it waits: above 0 for a barrier, below for a shuffle, and 0 at its end.
};

std::array<Fiber, 256> fibers;
Fiber* running = nullptr;
std::jmp_buf scheduler;
std::function<void()> body;

void yield(int site) {
  running->site = site;
  if (_setjmp(running->place) == 0) _longjmp(scheduler, 1);
}

void serve() {
  for (;; yield(0)) body();
}

void resume(Fiber& fiber) {
  running = &fiber;
  if (_setjmp(scheduler) != 0) return;
  if (!fiber.stack.empty()) _longjmp(fiber.place, 1);
  fiber.stack.resize(128 << 10);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  makecontext(&context, serve, 0);
  setcontext(&context);
}

/// Runs a warp to its next barrier or its end, and gives that site.
int run_warp(const Kernel& kernel, unsigned group, unsigned first, unsigned threads) {
  const unsigned count = std::min(kWarp, threads - first);
  do {
    for (unsigned i = 0; i < count; ++i) {
      const unsigned thread = first + (group % 2 == 0 ? i : count - 1 - i);
      *kernel.position = {thread, group};
      resume(fibers[thread]);
    }
    for (unsigned i = 0; i < count; ++i)
      require(fibers[first + i].site == fibers[first].site, "a warp's threads at one shuffle or barrier");
    require(fibers[first].site >= 0 || count == kWarp, "a whole warp at a shuffle");
  } while (fibers[first].site < 0);
  return fibers[first].site;
}

/// A shuffle holds only its own warp, and every other group runs backwards, so that a missing barrier shows.
void run_groups(const Kernel& kernel, unsigned groups, unsigned threads, void** parameters) {
  body = [&] { kernel.run(parameters); };
  const unsigned warps = (threads + kWarp - 1) / kWarp;
  for (unsigned group = groups; group-- > 0;) {
    const auto run = [&](unsigned i) {
      return run_warp(kernel, group, kWarp * (group % 2 == 0 ? i : warps - 1 - i), threads);
    };
    for (int site = 1; site != 0;) {
      site = run(0);
      for (unsigned i = 1; i < warps; ++i) require(run(i) == site, "a group's threads at one barrier");
    }
  }
}

// Libraries.

void check_handle(void* handle) { require(handle == &current(), "a handle of the current context"); }

template <class T>
void check_elements(const T* first, Count count) {
  const auto pointer = reinterpret_cast<Pointer>(first);
  require(pointer % sizeof(T) == 0, "aligned elements");
  checked(pointer, count * sizeof(T));
}

template <class T>
mock::Matrices<T> valid(mock::Matrices<T> x, int batch) {
  require(x.pitch >= (x.is_transposed ? x.columns : x.rows), "a leading dimension that suits");
  check_elements(x.data, &x.at(batch - 1, x.rows - 1, x.columns - 1) - x.data + 1);
  return x;
}

template <class T>
int factor(void* handle, int n, T* a, int pitch, T* room, int* status, const std::function<int()>& work) {
  check_handle(handle);
  require(pitch == n && reinterpret_cast<Pointer>(room) % 256 == 0, "a dense matrix, and aligned room");
  check_elements(a, Count{n} * n);
  check_elements(room, Count{n} * n);
  check_elements(status, 1);
  return enqueue(nullptr, 5, 1, [=] {
    *status = work();
    std::fill_n(room, n * n, 123);
  });
}

template <class T, class U>
int give(T* to, U value) {
  *to = value;
  return 0;
}

const std::string& text_of(void* program) { return *static_cast<std::string*>(program); }

int give_text(char* to, const std::string& text) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return std::getenv("MOCK_CUDA_HAS_NO_DEVICE") != nullptr ? 100 : 0; }
int cuDriverGetVersion(int* version) { return give(version, setting("MOCK_CUDA_VERSION", 12090)); }
int cuGetErrorString(int status, const char** text) {
  if (status == 209) return give(text, "the mock runs no machine code");
  return give(text, status == 100 ? "no CUDA-capable device is detected" : "a fault");
}

/// The real NVRTC asks for functions of the driver's own, and makes do with a table of none.
int cuGetExportTable(const void** table, const void*) {
  static const size_t size = 0;
  return give(table, &size);
}

int cuDeviceGetCount(int* count) { return give(count, 2); }
int cuDeviceGet(int* device, int number) { return give(device, number); }
int cuDeviceGetName(char* name, int, int) { return give_text(name, "Mock GPU"); }
int cuDeviceGetAttribute(int* value, int which, int) {
  if (which == 16) return give(value, setting("MOCK_CUDA_UNITS", 3));
  return give(value, which == 75 ? setting("MOCK_CUDA_MAJOR", 9) : 0);
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  return device == setting("MOCK_CUDA_TAKEN", -1) ? 46 : give(context, &devices.at(device));
}

int cuCtxPushCurrent_v2(void* context) {
  contexts.push_back(static_cast<Device*>(context));
  return 0;
}

int cuCtxPopCurrent_v2(void** context) {
  *context = &current();
  contexts.pop_back();
  return 0;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return give(free, kMemory - current().used) + give(total, kMemory);
}

int cuMemAlloc_v2(Pointer* pointer, size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (bytes == 0) return 1;
  if (!takes(bytes)) return 2;
  const size_t whole = (bytes + kPage - 1) / kPage * kPage;
  auto* pages =
      static_cast<char*>(mmap(nullptr, whole + (2 * kPage), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
      kPage;
  mprotect(pages, whole, PROT_READ | PROT_WRITE);
  std::memset(pages, 0x7b, whole);
  *pointer = reinterpret_cast<Pointer>(pages + ((whole - bytes) / 256 * 256));
  current().memory[*pointer] = bytes;
  return 0;
}

int cuMemFree_v2(Pointer pointer) {
  const std::scoped_lock lock(mutex);
  const size_t bytes = current().memory.at(pointer);
  current().memory.erase(pointer);
  current().used -= bytes;
  return munmap(reinterpret_cast<void*>(pointer / kPage * kPage), bytes);
}

int cuMemHostAlloc(void** data, size_t bytes, unsigned) { return give(data, std::malloc(bytes)); }

int cuStreamCreate(void** stream, unsigned) {
  const std::scoped_lock lock(mutex);
  return give(stream, &current().streams.emplace_back());
}

int cuMemcpyHtoDAsync_v2(Pointer to, const void* from, size_t bytes, void* stream) {
  return enqueue(stream, 0, static_cast<Count>(bytes), [=] { std::memcpy(checked(to, bytes), from, bytes); });
}

int cuMemcpyDtoHAsync_v2(void* to, Pointer from, size_t bytes, void* stream) {
  return enqueue(stream, 1, static_cast<Count>(bytes), [=] { std::memcpy(to, checked(from, bytes), bytes); });
}

int cuStreamSynchronize(void* stream) {
  const std::scoped_lock lock(mutex);
  for (Stream& waiting = stream_of(stream); !waiting.empty(); waiting.pop_front(), --mock_waiting)
    waiting.front()();
  return 0;
}

int cuCtxSynchronize() {
  const std::scoped_lock lock(mutex);
  for (Stream& stream : current().streams) cuStreamSynchronize(&stream);
  return cuStreamSynchronize(nullptr);
}

int cuModuleLoadData(void** module, const void* code) {
  if (std::memcmp(code, "\177ELF", 4) == 0) return 209;
  if (!takes(kModuleBytes)) return 2;
  return give(module, new std::string(static_cast<const char*>(code)));
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  const std::scoped_lock lock(mutex);
  const std::string file =
      std::string(MOCK_FOLDER "/") + name + "-" + std::to_string(std::hash<std::string>()(text_of(module)));
  if (access((file + ".so").c_str(), R_OK) != 0) {
    std::ofstream(file + ".cpp") << "#include \"mock_kernel.h\"\nnamespace mock {\n"
                                 << text_of(module) << "ENTRY(" << name << ")\n}\n";
    require(std::system((MOCK_COMPILE " " + file + ".cpp -o " + file + ".so").c_str()) == 0,
            "a kernel that compiles");
  }
  void* library = dlopen((file + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  *static_cast<void (**)(int)>(dlsym(library, "mock_yield")) = yield;
  return give(function,
              new Kernel{reinterpret_cast<void (*)(void**)>(dlsym(library, "mock_run")),
                         *static_cast<const size_t**>(dlsym(library, "mock_sizes")),
                         static_cast<std::array<unsigned, 2>*>(dlsym(library, "mock_position")), &current(),
                         std::stoi(text_of(module).substr(text_of(module).rfind("KERNEL(") + 7))});
}

int cuLaunchKernel(void* function, unsigned groups, unsigned rows, unsigned planes, unsigned threads,
                   unsigned height, unsigned depth, unsigned, void* stream, void** parameters, void**) {
  const std::scoped_lock lock(mutex);
  const Kernel& kernel = *static_cast<Kernel*>(function);
  require(kernel.device == &current(), "a kernel of the current context");
  require(groups > 0 && groups < 1U << 31 && rows * planes * height * depth == 1, "a grid that is possible");
  require(threads > 0 && std::cmp_less_equal(threads, kernel.most_threads),
          "threads within the kernel's bounds");
  std::vector<std::string> copies;
  for (size_t i = 0; kernel.sizes[i] != 0; ++i) {
    if (kernel.sizes[i + 1] != 0) checked(*static_cast<Pointer*>(parameters[i]), 1);
    copies.emplace_back(static_cast<const char*>(parameters[i]), kernel.sizes[i]);
  }
  return enqueue(stream, 2 + static_cast<int>(&current() - devices.data()), 1, [=]() mutable {
    std::vector<void*> pointers;
    for (std::string& copy : copies) pointers.push_back(copy.data());
    run_groups(kernel, groups, threads, pointers.data());
  });
}

int nvrtcVersion(int* major, int* minor) { return give(major, 0) + give(minor, 0); }
int nvrtcCreateProgram(void** program, const char* source, const char*, int, const char* const*,
                       const char* const*) {
  return give(program, new std::string(source));
}
int nvrtcCompileProgram(void*, int, const char* const*) { return 0; }
int nvrtcGetProgramLogSize(void*, size_t* size) { return give(size, 1); }
int nvrtcGetProgramLog(void*, char* log) { return give_text(log, ""); }
int nvrtcGetCUBINSize(void* program, size_t* size) { return give(size, text_of(program).size() + 1); }
int nvrtcGetCUBIN(void* program, char* code) { return give_text(code, text_of(program)); }
int nvrtcGetPTXSize(void* program, size_t* size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetPTX(void* program, char* code) { return nvrtcGetCUBIN(program, code); }

int nvrtcDestroyProgram(void** program) {
  delete static_cast<std::string*>(*program);
  return 0;
}

int cublasCreate_v2(void** handle) { return takes(kHandleBytes) ? give(handle, &current()) : 1; }
int cusolverDnCreate(void** handle) { return takes(kHandleBytes) ? give(handle, &current()) : 7; }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIBRARIES(letter, T)                                                                                \
  int cublas##letter##gemmStridedBatched(void* handle, int ta, int tb, int m, int n, int k, const T* alpha, \
                                         const T* a, int lda, Count sa, const T* b, int ldb, Count sb,      \
                                         const T* beta, T* c, int ldc, Count sc, int batch) {               \
    check_handle(handle);                                                                                   \
    require(batch == 1 || sc >= Count{ldc} * (n - 1) + m, "results that lie apart");                        \
    return enqueue(                                                                                         \
        nullptr, 4, 1,                                                                                      \
        std::bind_front(mock::multiply<T>, *alpha, valid<const T>({a, m, k, lda, sa, ta != 0}, batch),      \
                        valid<const T>({b, k, n, ldb, sb, tb != 0}, batch), *beta,                          \
                        valid<T>({c, m, n, ldc, sc}, batch), batch));                                       \
  }                                                                                                         \
  int cusolverDn##letter##potrf_bufferSize(void*, int, int n, T*, int, int* size) {                         \
    return give(size, setting("MOCK_CUDA_ROOM", n * n));                                                    \
  }                                                                                                         \
  int cusolverDn##letter##getrf_bufferSize(void*, int, int n, T*, int, int* size) {                         \
    return give(size, setting("MOCK_CUDA_ROOM", n * n));                                                    \
  }                                                                                                         \
  int cusolverDn##letter##potrf(void* handle, int upper, int n, T* a, int lda, T* room, int size,           \
                                int* status) {                                                              \
    require(upper == 1 && size == n * n, "the upper triangle, and the room that was asked for");            \
    return factor(handle, n, a, lda, room, status, [=] { return mock::cholesky(n, a); });                   \
  }                                                                                                         \
  int cusolverDn##letter##getrf(void* handle, int, int n, T* a, int lda, T* room, int* pivots,              \
                                int* status) {                                                              \
    check_elements(pivots, n);                                                                              \
    return factor(handle, n, a, lda, room, status, [=] { return mock::decompose(n, a, pivots); });          \
  }                                                                                                         \
  int cusolverDn##letter##getrs(void* handle, int way, int n, int sides, const T* a, int lda,               \
                                const int* pivots, T* b, int ldb, int* status) {                            \
    check_handle(handle);                                                                                   \
    require(way == 0 && lda == n && ldb == n, "dense matrices as they are");                                \
    check_elements(b, Count{n} * sides);                                                                    \
    return enqueue(nullptr, 5, 0, [=] {                                                                     \
      mock::substitute(n, sides, a, pivots, b);                                                             \
      *status = 0;                                                                                          \
    });                                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)
LIBRARIES(S, float)
LIBRARIES(D, double)
}
