#include "jit/disk_cache.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/shape.h"

namespace tempe::jit {
namespace {

namespace fs = std::filesystem;

/// A hash of the GNU build id among a segment's notes, or 0.
uint64_t hash_build_id(const char* notes, size_t bytes) {
  for (const char* at = notes; at < notes + bytes;) {
    const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(at);
    const char* contents = at + sizeof *note + round_up(note->n_namesz, 4);
    if (note->n_type == NT_GNU_BUILD_ID) return XXH3_64bits(contents, note->n_descsz);
    at = contents + round_up(note->n_descsz, 4);
  }
  return 0;
}

uint64_t find_build_id() {
  uint64_t id = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        const uintptr_t here = reinterpret_cast<uintptr_t>(&find_build_id) - library->dlpi_addr;
        const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
        if (std::ranges::none_of(segments, [&](const auto& s) { return here - s.p_vaddr < s.p_memsz; }))
          return 0;
        for (const auto& segment : segments) {
          if (segment.p_type != PT_NOTE) continue;
          const auto* notes = reinterpret_cast<const char*>(library->dlpi_addr + segment.p_vaddr);
          *static_cast<uint64_t*>(found) ^= hash_build_id(notes, segment.p_memsz);
        }
        return 1;
      },
      &id);
  expect(id != 0, "a library linked with --build-id");
  return id;
}

/// None if the user has no home. A relative path is ignored, as the XDG specification asks.
std::optional<fs::path> cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "tempe/kernels"}, std::pair{"HOME", ".cache/tempe/kernels"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && root[0] == '/') return fs::path(root) / below;
  }
  return std::nullopt;
}

void make_private_folders(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  make_private_folders(folder.parent_path());
  mkdir(folder.c_str(), S_IRWXU);
}

/// It ends each file. It covers the name too, so one entry cannot pass for another.
constexpr size_t kChecksumBytes = sizeof(uint64_t);
std::string checksum(const std::string& name, std::string_view object) {
  const uint64_t hash =
      XXH3_64bits_withSeed(object.data(), object.size(), XXH3_64bits(name.data(), name.size()));
  return {reinterpret_cast<const char*>(&hash), kChecksumBytes};
}

void evict(const fs::path& folder) {
  struct File {
    time_t used;
    int64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    struct stat status{};
    if (lstat(it->path().c_str(), &status) != 0) continue;
    files.push_back({std::max(status.st_atime, status.st_mtime), round_up(status.st_size, 4096), it->path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  int64_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > kDiskCacheBytes) unlink(file.path.c_str());
  }
}

}  // namespace

std::string entry_name(std::string_view key) {
  static const uint64_t build = find_build_id();
  const XXH128_hash_t hash = XXH3_128bits_withSeed(key.data(), key.size(), build);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::string> read_entry(const std::string& name) {
  const auto folder = cache_folder();
  const int file = folder ? open((*folder / name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (file < 0) return std::nullopt;
  std::string contents;
  struct stat status{};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && status.st_size <= kDiskCacheBytes) {
    contents.resize(status.st_size);
    if (read(file, contents.data(), contents.size()) != status.st_size) contents.clear();
  }
  close(file);

  if (contents.size() <= kChecksumBytes) return std::nullopt;
  std::string object = contents.substr(0, contents.size() - kChecksumBytes);
  if (!contents.ends_with(checksum(name, object))) return std::nullopt;
  return object;
}

void write_entry(const std::string& name, std::string_view object) {
  const auto folder = cache_folder();
  if (!folder) return;
  make_private_folders(*folder);
  const fs::path target = *folder / name;
  std::string draft = target.string() + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return;
  const std::string contents = std::string(object) + checksum(name, object);
  const bool written = write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (close(file) != 0 || !written || rename(draft.c_str(), target.c_str()) != 0) unlink(draft.c_str());

  // Listing the folder costs as much as a few compilations, so one write in 256 does it.
  if (name.starts_with("00")) evict(*folder);
}

}  // namespace tempe::jit
