#include "drivers/cuda_libraries.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <ranges>
#include <vector>

#include "drivers/symbols.h"
#include "tempe/base/environment.h"
#include "tempe/jit/disk_cache.h"
#include "tempe/runtime/accelerator.h"

namespace tempe::device::cuda {
namespace {

using std::filesystem::path;

constexpr int kOldestToolkit = 12;
constexpr int kOldestAfterCuda12 = 75;  // Later toolkits have no code for a V100, whose capability is 70.

std::vector<path> folders_of(std::string_view package, int newest) {
  std::vector<path> folders;
  for (const auto part : std::views::split(environment_variable("LD_LIBRARY_PATH"), ':'))
    folders.emplace_back(part.begin(), part.end());
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&folders_of), &own);
  std::vector<path> packages = runtime::accelerators().package_folders;
  packages.push_back(path(own.dli_fname).parent_path().parent_path());
  for (const path& folder : packages) {
    for (int toolkit = newest; toolkit > kOldestToolkit; --toolkit)
      folders.push_back(folder / "nvidia" / fmt::format("cu{}", toolkit) / "lib");
    folders.push_back(folder / "nvidia" / package / "lib");
  }
  for (const path root : {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"),
                          environment_variable("CONDA_PREFIX"), std::string_view("/usr/local/cuda")}) {
    folders.push_back(root / "lib64");
    folders.push_back(root / "lib");
  }
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});
  std::erase_if(folders, [](const path& folder) { return !folder.is_absolute(); });
  return folders;
}

/// The newest toolkit that the driver and all its devices support.
int newest_toolkit() {
  int version = 0;
  int devices = 0;
  driver().cuDriverGetVersion(&version);
  driver().cuDeviceGetCount(&devices);
  int newest = version / 1000;
  for (int number = 0; number < devices; ++number) {
    int device = 0;
    driver().cuDeviceGet(&device, number);
    if (capability_of(device) < kOldestAfterCuda12) newest = std::min(newest, kOldestToolkit);
  }
  return newest;
}

/// Empty if there is none. Its version lags its toolkit's by `behind`. The order of the folders counts for
/// more than the version, so that Tempe shares the libraries of the other packages in the process.
path find(std::string_view name, std::string_view package, int behind = 0) {
  const int newest = newest_toolkit();
  for (const path& folder : folders_of(package, newest)) {
    for (int toolkit = newest; toolkit >= kOldestToolkit; --toolkit) {
      std::error_code ignored;
      path file = folder / fmt::format("lib{}.so.{}", name, toolkit - behind);
      if (std::filesystem::exists(file, ignored)) return file;
    }
  }
  return {};
}

void* open(const path& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::File, "one of NVIDIA's libraries cannot be loaded: {}", dlerror());
  return library;
}

path blas_file() { return find("cublas", "cublas"); }
path solver_file() { return find("cusolver", "cusolver", 1); }

void check(int status, std::string_view doing) {
  if (status != 0) fail(ErrorKind::Value, "NVRTC failed to {}: error {}", doing, status);
}

std::string take(void* program, int (*size_of)(void*, size_t*), int (*get)(void*, char*)) {
  size_t size = 0;
  check(size_of(program, &size), "give its output");
  std::string text(size, '\0');
  check(get(program, text.data()), "give its output");
  return text;
}

std::string compile_anew(const std::string& source, int capability) {
  const NvrtcApi& api = nvrtc();
  // A device that is newer than NVRTC gets PTX, which its driver compiles further.
  for (const std::string& target : {fmt::format("sm_{}", capability), std::string("compute_80")}) {
    void* program = nullptr;
    check(api.nvrtcCreateProgram(&program, source.c_str(), "tempe.cu", 0, nullptr, nullptr), "start");
    const std::unique_ptr<void*, int (*)(void**)> owner(&program, api.nvrtcDestroyProgram);
    const std::string architecture = "--gpu-architecture=" + target;
    const std::array options = {architecture.c_str(), "--fmad=false", "-w"};
    const int status = api.nvrtcCompileProgram(program, options.size(), options.data());
    const bool is_machine_code = target.starts_with("sm");
    if (status == 0 && is_machine_code) return take(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
    if (status == 0) return take(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX);
    if (status != kNvrtcInvalidOption || capability < 80 || !is_machine_code) {
      fail(ErrorKind::Value, "NVRTC cannot compile a kernel for sm_{}: {}", capability,
           take(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).c_str());
    }
  }
  throw InternalError("no target was left");
}

}  // namespace

#define TEMPE_BIND(name, ...) bind_symbol(api.name, library, #name);

const DriverApi& driver() {
  static const DriverApi functions = [] {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      throw Error(ErrorKind::Value,
                  "there is no cuda device: NVIDIA's driver (libcuda.so.1) is not installed",
                  "leave the device out to use the CPU, or choose auto");
    }
    DriverApi api;
    TEMPE_CUDA_DRIVER(TEMPE_BIND)
    return api;
  }();
  return functions;
}

const NvrtcApi& nvrtc() {
  static const NvrtcApi functions = [] {
    const path file = find("nvrtc", "cuda_nvrtc");
    if (file.empty()) {
      throw Error(
          ErrorKind::Value,
          "the cuda device needs NVRTC, of CUDA 12 or a later one that the driver and the GPU support",
          "run `pip install nvidia-cuda-nvrtc-cu12`, or set CUDA_HOME to a toolkit");
    }
    // It asks for this one by name alone.
    for (const auto& entry : std::filesystem::directory_iterator(file.parent_path())) {
      if (entry.path().filename().string().starts_with("libnvrtc-builtins.so" + file.extension().string()))
        open(entry.path());
    }
    void* library = open(file);
    NvrtcApi api;
    TEMPE_CUDA_NVRTC(TEMPE_BIND)
    return api;
  }();
  return functions;
}

const BlasApi& blas() {
  static const BlasApi functions = [] {
    void* library = open(blas_file());
    BlasApi api;
    TEMPE_CUDA_BLAS(TEMPE_BIND)
    return api;
  }();
  return functions;
}

const SolverApi& solver() {
  static const SolverApi functions = [] {
    // Python's packages of CUDA 12 have a folder for each library, where the loader may not look.
    const path file = solver_file();
    for (const char* needed : {"nvjitlink/lib/libnvJitLink.so.12", "cublas/lib/libcublas.so.12",
                               "cusparse/lib/libcusparse.so.12"}) {
      if (file.extension() == ".11")
        dlopen((file.parent_path() / "../.." / needed).c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    void* library = open(file);
    SolverApi api;
    TEMPE_CUDA_SOLVER(TEMPE_BIND)
    return api;
  }();
  return functions;
}

int capability_of(int device) {
  int major = 0;
  int minor = 0;
  driver().cuDeviceGetAttribute(&major, kCapabilityMajor, device);
  driver().cuDeviceGetAttribute(&minor, kCapabilityMinor, device);
  return (10 * major) + minor;
}

bool has_blas() { return !blas_file().empty(); }

bool has_solver() { return has_blas() && !solver_file().empty(); }

std::string compile(const std::string& source, int capability) {
  int major = 0;
  int minor = 0;
  check(nvrtc().nvrtcVersion(&major, &minor), "give its version");
  const std::string name =
      jit::entry_name(fmt::format("nvrtc {}.{} sm_{}\n{}", major, minor, capability, source));
  if (std::optional<std::string> known = jit::read_entry(name)) return std::move(*known);
  std::string code = compile_anew(source, capability);
  jit::write_entry(name, code);
  return code;
}

}  // namespace tempe::device::cuda
