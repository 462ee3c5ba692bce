#include "io/leftover.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include "base/mutex.h"

namespace tempe::io {
namespace {

/// With only such calls as a signal handler may make.
void remove_path(const char* path) {
  if (unlink(path) == 0 || rmdir(path) == 0) return;
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 4096> listing{};
  for (ssize_t bytes = 0; (bytes = getdents64(folder, listing.data(), listing.size())) > 0;) {
    for (ssize_t at = 0; at < bytes;) {
      const auto* file = reinterpret_cast<const dirent64*>(&listing[at]);
      unlinkat(folder, file->d_name, 0);
      at += file->d_reclen;
    }
  }
  close(folder);
  rmdir(path);
}

/// A signal handler can take no lock, so marks are used again and never freed.
struct Mark {
  static constexpr pid_t kFree = 0;
  static constexpr pid_t kRemoved = -1;

  Mark* next = nullptr;
  std::atomic<pid_t> owner = kFree;  ///< A forked child leaves its parent's files alone.
  std::array<char, PATH_MAX> path{};
};

std::atomic<Mark*> marks = nullptr;
ForkSafeMutex& markers = *new ForkSafeMutex;

void remove_all_and_end(int signal) {
  for (Mark* mark = marks; mark != nullptr; mark = mark->next) {
    if (pid_t own = getpid(); mark->owner.compare_exchange_strong(own, Mark::kRemoved))
      remove_path(mark->path.data());
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void catch_ending_signals() {
  if (getpid() == 1) return;  // They do not end the first process of a container.
  for (const int signal : {SIGTERM, SIGHUP, SIGINT}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
      std::signal(signal, remove_all_and_end);
  }
}

}  // namespace

std::filesystem::path mark_leftover(const std::filesystem::path& path) {
  std::filesystem::path absolute = std::filesystem::absolute(path);
  if (absolute.native().size() >= PATH_MAX) return absolute;  // No file can be made there.
  const std::scoped_lock lock(markers);
  Mark* mark = marks;
  while (mark != nullptr && mark->owner != Mark::kFree) mark = mark->next;
  if (mark == nullptr) marks = mark = new Mark{.next = marks};
  mark->path[absolute.native().copy(mark->path.data(), PATH_MAX)] = '\0';
  mark->owner = getpid();
  catch_ending_signals();
  return absolute;
}

void remove_leftover(const std::filesystem::path& marked) {
  std::unique_lock<std::mutex> lock(markers);
  Mark* mark = marks;
  pid_t own = getpid();
  while (mark != nullptr && (mark->owner != own || marked.native() != mark->path.data())) mark = mark->next;
  lock.unlock();
  if (mark == nullptr) return;
  remove_path(marked.c_str());
  mark->owner.compare_exchange_strong(own, Mark::kFree);
}

}  // namespace tempe::io
