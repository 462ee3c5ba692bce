#include "catalog/extension.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <ranges>

#include "base/environment.h"
#include "base/spans.h"
#include "base/text.h"
#include "catalog/kernel_choice.h"
#include "catalog/kernel_list.h"
#include "catalog/names.h"

namespace tempe::catalog {
namespace {

/// `dlopen` would map the missing part, and the process would die when it was touched.
bool is_cut_short(const std::filesystem::path& library, uintmax_t size) {
  ElfW(Ehdr) header{};
  std::ifstream(library).read(reinterpret_cast<char*>(&header), sizeof header);
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_shoff + (uintmax_t{header.e_shnum} * header.e_shentsize) > size;
}

/// Returns the kernels that it has added.
std::vector<const KernelRow*> load_library(const std::filesystem::path& library) {
  const auto refuse = [&](std::string_view cause) {
    fail(ErrorKind::File, "cannot load the extension {:?}: {}", library.string(), cause);
  };
  std::error_code problem;
  const uintmax_t size = std::filesystem::file_size(library, problem);
  if (problem) refuse(problem.message());
  if (is_cut_short(library, size)) refuse("the file is cut short");
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) refuse(dlerror());

  const auto* version = static_cast<const int*>(dlsym(handle, "tempe_interface_version"));
  auto* add = reinterpret_cast<void (*)()>(dlsym(handle, "tempe_register_extension"));
  if (version == nullptr || add == nullptr)
    fail(ErrorKind::File, "{:?} is not a Tempe extension: it has no TEMPE_EXTENSION", library.string());
  if (*version != kInterfaceVersion) {
    throw Error(ErrorKind::File,
                fmt::format("the extension {:?} was built for interface version {}, and this Tempe has {}",
                            library.string(), *version, kInterfaceVersion),
                "build it again against this Tempe's headers");
  }

  // Recursive, since one extension may load another.
  static auto* const mutex = new std::recursive_mutex;
  static auto* const loaded = new std::map<void*, std::vector<const KernelRow*>>;
  const std::lock_guard lock(*mutex);
  if (!loaded->contains(handle)) {
    const size_t earlier = kernels().size();
    add();
    std::vector<const KernelRow*> own = kernels();
    own.resize(own.size() - earlier);
    loaded->emplace(handle, std::move(own));
  }
  return loaded->at(handle);
}

void load_catalog(const std::filesystem::path& file, int priority) {
  for (const auto& [name, library] : read_kernel_list(file)) {
    std::vector<const KernelRow*> rows = load_library(library);
    std::erase_if(rows, [&](const KernelRow* row) { return row->name != name; });
    if (rows.empty()) {
      fail(ErrorKind::Name, "{:?} lists the kernel `{}`, which {:?} does not add", file.string(), name,
           library.string());
    }
    for (const KernelRow* row : rows) *row->priority = priority;
  }
}

}  // namespace

void load_extension(const std::filesystem::path& file, int priority) {
  if (lower_case(file.extension().string()) == ".json") return load_catalog(file, priority);
  for (const KernelRow* row : load_library(file)) *row->priority = priority;
}

void load_extensions(std::string_view list) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(list, ':')) {
    if (!word.empty()) words.emplace_back(word.begin(), word.end());
  }
  for (size_t i = 0; i < words.size();) {
    const std::optional<int> priority = i + 1 < words.size() ? parse_all<int>(words[i + 1]) : std::nullopt;
    load_extension(words[i], priority.value_or(0));
    i += priority ? 2 : 1;
  }
}

void load_environment_extensions() { with_environment_variable("TEMPE_EXTENSIONS", load_extensions); }

void require_extension(std::string_view name) {
  const Span span(Activity::Compile, "loading extensions");
  Dl_info core{};
  dladdr(reinterpret_cast<void*>(&require_extension), &core);
  load_library(std::filesystem::path(core.dli_fname).replace_filename(fmt::format("libtempe_{}.so", name)));
}

}  // namespace tempe::catalog
