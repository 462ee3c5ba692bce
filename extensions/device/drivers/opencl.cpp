#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <utility>

#include "drivers/driver.h"
#include "drivers/symbols.h"
#include "tempe/base/once.h"

namespace tempe::device {
namespace {

// clang-format off
#define TEMPE_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) X(clCreateCommandQueue) \
  X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMapBuffer) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramBuildInfo) \
  X(clCreateKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clFlush) \
  X(clFinish) X(clEnqueueMigrateMemObjects) X(clWaitForEvents) X(clReleaseEvent)
// clang-format on

struct Api {
  Api() {
    void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail(ErrorKind::Value, "there is no opencl device: {}", dlerror());
#define TEMPE_BIND(name) bind_symbol(name, library, #name);
    TEMPE_OPENCL_FUNCTIONS(TEMPE_BIND)
  }

#define TEMPE_DECLARE(name) decltype(::name)* name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TEMPE_OPENCL_FUNCTIONS(TEMPE_DECLARE)
};

const Api& api() {
  static const Api functions;
  return functions;
}

bool is_full(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

void check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const std::string message = fmt::format("the opencl device failed to {}: error {}", doing, status);
  if (is_full(status)) throw Full(message);
  throw Error(ErrorKind::Value, message);
}

/// For the functions that give an object, and their status through their last parameter.
template <class Function, class... Args>
auto make(std::string_view what, Function* function, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto made = function(args..., &status);
  check(status, fmt::format("make {}", what));
  return made;
}

/// All channels share a queue for each direction. The result is undefined if two queues change one buffer at
/// once, even in different parts.
class OpenClChannel : public Channel {
 public:
  OpenClChannel(cl_context context, cl_command_queue up, cl_command_queue down) : up_(up), down_(down) {
    cl_mem pinned =
        make("pinned memory", api().clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, kBytes, nullptr);
    data_ = make("pinned memory", api().clEnqueueMapBuffer, up_, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                 0, kBytes, 0, nullptr, nullptr);
  }

  std::byte* data() override { return static_cast<std::byte*>(data_); }

  void copy(Address there, int64_t bytes, bool to_device) override {
    cl_command_queue queue = to_device ? up_ : down_;
    const auto start = [&](auto* function) {
      return function(queue, std::bit_cast<cl_mem>(there.memory), CL_FALSE, there.offset, bytes, data_, 0,
                      nullptr, &copying_);
    };
    check(to_device ? start(api().clEnqueueWriteBuffer) : start(api().clEnqueueReadBuffer), "copy an array");
    check(api().clFlush(queue), "copy an array");
  }

  void wait() override {
    if (copying_ == nullptr) return;
    const cl_int status = api().clWaitForEvents(1, &copying_);
    api().clReleaseEvent(std::exchange(copying_, nullptr));
    check(status, "copy an array");
  }

 private:
  cl_command_queue up_;
  cl_command_queue down_;
  cl_event copying_ = nullptr;
  void* data_ = nullptr;
};

class OpenCl : public Driver {
 public:
  OpenCl(cl_device_id device, int number) : device_(device) {
    ordinal = number;
    name = fmt::format("opencl:{}", number);
    description = text(CL_DEVICE_NAME);
    const auto type = fact<cl_device_type>(CL_DEVICE_TYPE);
    rank = (type & CL_DEVICE_TYPE_GPU) != 0 ? 2 : static_cast<int>((type & CL_DEVICE_TYPE_CPU) == 0);
    const std::string extensions = text(CL_DEVICE_EXTENSIONS);
    traits_.units = static_cast<int>(fact<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
    const size_t widest = fact<std::array<size_t, 16>>(CL_DEVICE_MAX_WORK_ITEM_SIZES)[0];
    traits_.threads = static_cast<int>(std::bit_floor(std::min(
        {static_cast<size_t>(traits_.threads), widest, fact<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)})));
    traits_.shared_bytes = std::min<int64_t>(traits_.shared_bytes,
                                             static_cast<int64_t>(fact<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE)));
    traits_.argument_bytes = static_cast<int64_t>(fact<size_t>(CL_DEVICE_MAX_PARAMETER_SIZE));
    traits_.has_f64 = extensions.find("cl_khr_fp64") != std::string::npos;
    traits_.has_wide_atomics = extensions.find("cl_khr_int64_base_atomics") != std::string::npos;
  }

  const Traits& traits() override { return traits_; }

  std::pair<int64_t, int64_t> memory() override {
    context();  // A device that cannot start still tells its size.
    return {fact<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE), fact<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
  }

  Memory allocate(int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem memory = api().clCreateBuffer(context(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
    // A GPU's driver finds the room only at the first use, when it would be too late to make any.
    if (status == CL_SUCCESS) {
      status = api().clEnqueueMigrateMemObjects(placing_, 1, &memory, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                                0, nullptr, nullptr);
    }
    if (status == CL_SUCCESS) status = api().clFinish(placing_);
    if (status == CL_SUCCESS) return std::bit_cast<Memory>(memory);
    if (memory != nullptr) api().clReleaseMemObject(memory);
    if (!is_full(status) && status != CL_OUT_OF_RESOURCES) check(status, "allocate memory");
    return 0;
  }

  void release(Memory memory) override {
    check(api().clReleaseMemObject(std::bit_cast<cl_mem>(memory)), "free memory");
  }

  std::unique_ptr<Channel> open_channel() override {
    context();
    return std::make_unique<OpenClChannel>(context_, up_, down_);
  }

  void* load(const Launch& launch, const std::string& source) override {
    cl_kernel kernel = find_in_binaries(launch.name);
    if (kernel == nullptr)
      kernel = make("a kernel", api().clCreateKernel, compile(source), launch.name.c_str());
    size_t most = 0;
    check(api().clGetKernelWorkGroupInfo(kernel, device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most,
                                         nullptr),
          "describe a kernel");
    if (std::cmp_less(most, launch.threads)) throw Declined("it has too few registers for the kernel");
    return kernel;
  }

  void launch(void* function, int64_t groups, int threads, std::span<Memory> buffers,
              std::span<int64_t> numbers) override {
    auto* kernel = static_cast<cl_kernel>(function);
    cl_uint position = 0;
    for (const Memory& memory : buffers)
      check(api().clSetKernelArg(kernel, position++, sizeof memory, &memory), "take an array");
    check(api().clSetKernelArg(kernel, position, numbers.size_bytes(), numbers.data()), "take its numbers");
    const auto local = static_cast<size_t>(threads);
    const size_t global = local * groups;
    check(api().clEnqueueNDRangeKernel(queue(), kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
          "start a kernel");
    check(api().clFlush(queue()), "start a kernel");
  }

  void finish() override { check(api().clFinish(queue()), "run a kernel"); }

 private:
  template <class T>
  T fact(cl_device_info which) const {
    T value{};
    check(api().clGetDeviceInfo(device_, which, sizeof value, &value, nullptr), "describe itself");
    return value;
  }

  template <class Ask>
  static std::string text_of(const Ask& ask) {
    size_t size = 0;
    check(ask(0, nullptr, &size), "describe itself");
    std::vector<char> letters(size + 1);
    check(ask(size, letters.data(), nullptr), "describe itself");
    return letters.data();
  }

  std::string text(cl_device_info which) const {
    return text_of([&](size_t room, char* to, size_t* size) {
      return api().clGetDeviceInfo(device_, which, room, to, size);
    });
  }

  cl_context context() {
    started_([&] {
      context_ = make("a context", api().clCreateContext, nullptr, 1, &device_, nullptr, nullptr);
      for (cl_command_queue* queue : {&queue_, &up_, &down_, &placing_})
        *queue = make("a queue", api().clCreateCommandQueue, context_, device_, 0);
    });
    return context_;
  }

  cl_command_queue queue() {
    context();
    return queue_;
  }

  cl_program compile(const std::string& source) {
    if (fact<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE)
      throw Declined("it has no compiler, and no binary of the kernel");
    const char* letters = source.c_str();
    cl_program program = make("a program", api().clCreateProgramWithSource, context(), 1, &letters, nullptr);
    const bool is_exact =
        (fact<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    const char* options = is_exact ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
    if (api().clBuildProgram(program, 1, &device_, options, nullptr, nullptr) == CL_SUCCESS) return program;
    fail(ErrorKind::Value, "the opencl device cannot compile a kernel:\n{}",
         text_of([&](size_t room, char* to, size_t* size) {
           return api().clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, room, to, size);
         }));
  }

  cl_program load_binary(const std::filesystem::path& file) {
    std::ifstream stream(file, std::ios::binary);
    const std::vector<unsigned char> bytes{std::istreambuf_iterator<char>(stream), {}};
    const size_t size = bytes.size();
    const unsigned char* data = bytes.data();
    cl_int status = CL_SUCCESS;
    cl_program program =
        api().clCreateProgramWithBinary(context(), 1, &device_, &size, &data, nullptr, &status);
    if (status == CL_SUCCESS) status = api().clBuildProgram(program, 1, &device_, nullptr, nullptr, nullptr);
    if (status != CL_SUCCESS)
      fail(ErrorKind::File, "{:?} is no binary for {} ({}): error {}", file.string(), name, description,
           status);
    return program;
  }

  cl_kernel find_in_binaries(const std::string& kernel) {
    listed_([&] {
      binaries_.clear();
      const std::optional<std::filesystem::path> folder = kernel_folder();
      for (const auto& entry :
           folder ? std::filesystem::directory_iterator(*folder) : std::filesystem::directory_iterator()) {
        const std::filesystem::path kind = entry.path().extension();
        if (kind == ".bin" || kind == ".aocx" || kind == ".xclbin")
          binaries_.push_back(load_binary(entry.path()));
      }
    });
    for (cl_program program : binaries_) {
      if (cl_kernel found = api().clCreateKernel(program, kernel.c_str(), nullptr)) return found;
    }
    return nullptr;
  }

  cl_device_id device_;
  Traits traits_;
  Once started_;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_command_queue up_ = nullptr;
  cl_command_queue down_ = nullptr;
  cl_command_queue placing_ = nullptr;  ///< For new memory, which need not wait for kernels.
  Once listed_;
  std::vector<cl_program> binaries_;
};

}  // namespace

std::vector<Driver*> open_opencl() {
  constexpr cl_uint kMost = 64;
  std::vector<cl_platform_id> platforms(kMost);
  cl_uint count = 0;
  platforms.resize(
      api().clGetPlatformIDs(kMost, platforms.data(), &count) == CL_SUCCESS ? std::min(count, kMost) : 0);
  std::vector<Driver*> drivers;
  for (cl_platform_id platform : platforms) {
    std::vector<cl_device_id> devices(kMost);
    devices.resize(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, devices.data(), &count) ==
                           CL_SUCCESS
                       ? std::min(count, kMost)
                       : 0);
    for (cl_device_id device : devices)
      drivers.push_back(new OpenCl(device, static_cast<int>(drivers.size())));
  }
  if (drivers.empty()) {
    throw Error(ErrorKind::Value, "there is no opencl device: no OpenCL driver offers one",
                "install the driver of your device, or set OCL_ICD_VENDORS to the folder of its .icd file");
  }
  return drivers;
}

}  // namespace tempe::device
