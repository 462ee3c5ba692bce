#include "store/file/draft.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "io/leftover.h"
#include "store/file/disk.h"

namespace tempe::stores {

Draft::Draft(std::filesystem::path target, uint64_t tag, mode_t mode)
    : target_(std::move(target)),
      descriptor_(open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode)) {
  path_ = fmt::format("/proc/self/fd/{}", descriptor_);
  if (descriptor_ >= 0 && access(path_.c_str(), F_OK) == 0) return;
  if (descriptor_ >= 0) close(descriptor_);
  is_named_ = true;
  path_ = io::mark_leftover(target_.parent_path() / fmt::format(".tempe-{:016x}", tag));
  descriptor_ = open(path_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  if (descriptor_ >= 0) return;
  const int cause = errno;
  io::remove_leftover(path_);
  errno = cause;
  fail_to("create", target_);
}

Draft::~Draft() {
  close(descriptor_);
  io::remove_leftover(path_);
}

void Draft::publish() const {
  // Some file systems have no links, and NFS cannot rename without replacing.
  const bool has_name =
      linkat(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), AT_SYMLINK_FOLLOW) == 0 ||
      (is_named_ && renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) == 0);
  if (!has_name) fail_to("create", target_);
  if (fsync(descriptor_) != 0) fail_to("write", target_);  // Its count of links.
  sync_folder_of(target_);
}

}  // namespace tempe::stores
