#include "io/file.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <random>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/spans.h"
#include "base/text.h"
#include "io/leftover.h"

namespace tempe::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_system(std::string_view verb, const std::string& name, int code = errno) {
  fail(ErrorKind::File, "cannot {} {}: {}", verb, name, std::generic_category().message(code));
}

void require_regular(std::string_view verb, const std::string& name, mode_t mode) {
  if (S_ISREG(mode)) return;
  fail(ErrorKind::File, "cannot {} {}: it is {}, not a regular file", verb, name,
       S_ISDIR(mode) ? "a folder" : "a pipe or a device");
}

/// The system would end the name at a NUL, and so take another file.
std::string checked_name(const fs::path& path) {
  if (path.native().find('\0') != std::string::npos) {
    fail(ErrorKind::File, "the file name {} holds a NUL character", excerpt(path.native()));
  }
  return path.string();
}

/// The file that writing to `name` replaces or creates. Unlike `fs::canonical`, this follows a dangling link.
fs::path writable_target(const std::string& name) {
  struct stat status{};
  if (::stat(name.c_str(), &status) == 0) {
    require_regular("write", name, status.st_mode);
    // A rename asks only the folder's permissions, and would replace a read-only file.
    if (::access(name.c_str(), W_OK) != 0) fail_system("write", name);
  } else if (errno != ENOENT) {
    fail_system("write", name);
  }
  fs::path target = name;
  for (std::error_code not_a_link;;) {
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
}

fs::path hidden_beside(const fs::path& target) {
  std::random_device random;
  return mark_leftover(target.parent_path() / fmt::format(".tempe-{:08x}{:08x}", random(), random()));
}

fs::path path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// Where the file system allows it, a draft has no name until it is whole, so that even a process that is
/// killed leaves nothing. `draft` gets a path that opens it.
int open_draft(const fs::path& target, fs::path& draft) {
  const mode_t mode = ::access(target.c_str(), F_OK) == 0 ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  const int nameless = ::open((target.parent_path() / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  draft = path_of(nameless);
  if (nameless >= 0 && ::access(draft.c_str(), F_OK) == 0) return nameless;
  if (nameless >= 0) ::close(nameless);
  draft = hidden_beside(target);
  return ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/// Opens the draft to nobody who could not read the file that it replaces. Only some users may give a file
/// away, and only some file systems have modes and access lists.
void copy_permissions(const fs::path& from, int to) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  struct stat old{};
  if (::stat(from.c_str(), &old) != 0) return;
  const bool keeps_group = ::fchown(to, ::geteuid() == 0 ? old.st_uid : ::geteuid(), old.st_gid) == 0;
  std::string list(std::max<ssize_t>(::getxattr(from.c_str(), kAccessList, nullptr, 0), 0), '\0');
  if (keeps_group && ::getxattr(from.c_str(), kAccessList, list.data(), list.size()) > 0) {
    ::fsetxattr(to, kAccessList, list.data(), list.size(), 0);
  } else {
    ::fremovexattr(to, kAccessList);  // The folder's default.
  }
  const mode_t as_others = (old.st_mode & ~S_IRWXG) | ((old.st_mode & S_IRWXO) << 3);
  std::ignore = ::fchmod(to, (keeps_group ? old.st_mode : as_others) & ACCESSPERMS);
}

bool same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/// The system copies the bytes to or from its cache.
void count_transfer(int64_t count) {
  const auto bytes = static_cast<double>(count);
  count_work({.read = bytes, .written = bytes, .file = bytes});
}

/// False, with `errno` set, on an error; and with `errno` 0 at the end of the file.
bool read_all(const Descriptor& file, int64_t offset, int64_t bytes, void* target) {
  count_transfer(bytes);
  for (int64_t done = 0; done < bytes;) {
    errno = 0;
    const ssize_t got =
        ::pread(file.number(), static_cast<char*>(target) + done, bytes - done, offset + done);
    if (got <= 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(got, 0);
  }
  return true;
}

bool write_all(const Descriptor& file, int64_t offset, int64_t bytes, const void* source) {
  count_transfer(bytes);
  for (int64_t done = 0; done < bytes;) {
    const ssize_t written =
        ::pwrite(file.number(), static_cast<const char*>(source) + done, bytes - done, offset + done);
    if (written < 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(written, 0);
  }
  return true;
}

/// False only for lack of space: not every file system can set it aside.
bool claim(const Descriptor& file, int64_t bytes) {
  // A request that is too large would fill the disk, for every other program too, before it failed.
  struct statvfs disk{};
  struct stat status{};
  if (::fstatvfs(file.number(), &disk) == 0 && disk.f_blocks > 0 && ::fstat(file.number(), &status) == 0 &&
      S_ISREG(status.st_mode) && std::cmp_greater(bytes - status.st_size, disk.f_bavail * disk.f_frsize)) {
    errno = ENOSPC;
    return false;
  }
  return ::fallocate(file.number(), 0, 0, bytes) == 0 ||
         (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

void fetch(const Descriptor& file, int64_t offset, int64_t bytes) {
  constexpr int64_t kStep = 1 << 20;  // The system cuts one request down to the device's window.
  for (int64_t done = 0; done < bytes; done += kStep)
    ::posix_fadvise(file.number(), offset + done, std::min(kStep, bytes - done), POSIX_FADV_WILLNEED);
}

int open_nameless(const std::string& folder) {
  std::string name = folder + "/tempe-XXXXXX";
  const int number = ::mkostemp(name.data(), O_CLOEXEC);
  if (number >= 0) ::unlink(name.c_str());
  return number;
}

}  // namespace

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const fs::path& path)
    : name_(checked_name(path)), descriptor_(::open(name_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_.number() < 0 || ::fstat(descriptor_.number(), &opened_) != 0) fail_system("read", name_);
  require_regular("read", name_, opened_.st_mode);
}

void InputFile::read(int64_t offset, int64_t bytes, void* target) const {
  if (read_all(descriptor_, offset, bytes, target)) return;
  errno == 0 ? fail_changed() : fail_system("read", name_);
}

void InputFile::read_ahead(int64_t offset, int64_t bytes) const { fetch(descriptor_, offset, bytes); }

std::string InputFile::read(int64_t offset, int64_t bytes) const {
  bytes = std::max<int64_t>(std::min(bytes, size() - offset), 0);
  std::string text(bytes, '\0');
  read(offset, bytes, text.data());
  return text;
}

void InputFile::check_unchanged() const {
  struct stat now{};
  if (::fstat(descriptor_.number(), &now) != 0) fail_system("read", name_);
  // The change time catches a writer that puts the modification time back, but it also moves when a name
  // goes.
  const bool touched = now.st_nlink > 0 && !same_time(now.st_ctim, opened_.st_ctim);
  if (touched || now.st_size != opened_.st_size || !same_time(now.st_mtim, opened_.st_mtim)) fail_changed();
}

void InputFile::wait_until_changes_show() const {
  constexpr int kLongestTickInMilliseconds = 10;
  const auto pair = [](const timespec& time) { return std::pair(time.tv_sec, time.tv_nsec); };
  for (int waited = 0; waited <= kLongestTickInMilliseconds; ++waited) {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (pair(now) > pair(opened_.st_ctim)) return;
    ::usleep(1000);
  }
}

void InputFile::fail_changed() const { fail(ErrorKind::File, "{} changed while it was being read", name_); }

OutputFile::OutputFile(const fs::path& path)
    : name_(checked_name(path)), target_(writable_target(name_)), descriptor_(open_draft(target_, draft_)) {
  if (descriptor_.number() < 0) {
    const int cause = errno;
    remove_leftover(draft_);
    fail_system("write", name_, cause);
  }
  copy_permissions(target_, descriptor_.number());
}

OutputFile::~OutputFile() { remove_leftover(draft_); }

void OutputFile::append(std::string_view bytes) {
  count_transfer(std::ssize(bytes));
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_system("write", name_);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void OutputFile::write(int64_t offset, int64_t bytes, const void* source) {
  if (!write_all(descriptor_, offset, bytes, source)) fail_system("write", name_);
}

void OutputFile::reserve(int64_t bytes) {
  if (!claim(descriptor_, bytes)) fail_system("write", name_);
}

void OutputFile::close() {
  if (draft_ == path_of(descriptor_.number())) {
    // A link cannot replace the target, and a rename needs a name.
    const fs::path nameless = std::exchange(draft_, hidden_beside(target_));
    if (::linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_system("write", name_);
  }
  if (!descriptor_.close()) fail_system("write", name_);
}

void OutputFile::commit() {
  close();
  if (::rename(draft_.c_str(), target_.c_str()) != 0) fail_system("write", name_);
  remove_leftover(std::exchange(draft_, {}));
}

// `/tmp` often lies in memory, which spilling is to spare.
std::string scratch_folder() {
  if (const std::string_view chosen = environment_variable("TMPDIR"); !chosen.empty())
    return std::string(chosen);
  return ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

ScratchFile::ScratchFile() : folder_(scratch_folder()), descriptor_(open_nameless(folder_)) {
  if (descriptor_.number() < 0) fail_to("create");
}

void ScratchFile::read(int64_t offset, int64_t bytes, void* target) const {
  if (!read_all(descriptor_, offset, bytes, target)) fail_to("read");
}

void ScratchFile::read_ahead(int64_t offset, int64_t bytes) const { fetch(descriptor_, offset, bytes); }

void ScratchFile::write(int64_t offset, int64_t bytes, const void* source) {
  if (!write_all(descriptor_, offset, bytes, source)) fail_to("write");
}

void ScratchFile::reserve(int64_t bytes) {
  if (!claim(descriptor_, bytes)) fail_to("write");
}

void ScratchFile::fail_to(std::string_view verb) const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorKind::File, fmt::format("cannot {} a scratch file in {}: {}", verb, folder_, cause),
              "what does not fit in memory goes there; set TMPDIR to a folder with more room");
}

std::vector<fs::path> matching_files(const fs::path& pattern) {
  const std::string name = checked_name(pattern);
  if (name.find_first_of("*?[") == std::string::npos || ::access(name.c_str(), F_OK) == 0) return {pattern};
  glob_t found{};
  ::glob(name.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe)
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  if (files.empty()) fail(ErrorKind::File, "no file matches {:?}", name);
  std::ranges::sort(files);
  return files;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kShown = 40;
  if (text.size() <= kShown) return fmt::format("{:?}", text);
  size_t end = kShown;
  while (end > kShown - 3 && !starts_character(text[end])) --end;
  return fmt::format("{:?}...", text.substr(0, end));
}

}  // namespace tempe::io
